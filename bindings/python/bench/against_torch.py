#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Measure gpuev against PyTorch's own ways of waiting. They take turns; a figure is a median."""

import asyncio
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Awaitable, Callable

import gpuev
import torch

ROUNDS = 5
Way = Callable[[], int]  # does some work, and says how many items


def compare(title: str, ways: dict[str, Way], idle_first: bool = True) -> None:
    """The ratio is of throughput, to the first way's."""
    rates: dict[str, list[float]] = {name: [] for name in ways}
    loads: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            if idle_first:
                torch.cuda.synchronize()
            began, cpu = time.perf_counter(), time.process_time()
            items = way()
            took = time.perf_counter() - began
            rates[name].append(items / took)
            loads[name].append((time.process_time() - cpu) / took)
    print(title)
    first = statistics.median(next(iter(rates.values())))
    for name in ways:
        rate, load = statistics.median(rates[name]), statistics.median(loads[name])
        print(
            f"  {name:32} {rate:10.0f}/s {1e6 / rate:9.2f} us {rate / first:6.3f}x"
            f" {load:7.1%} of a core, {1e6 * load / rate:6.1f} us each"
        )


def repeat(call: Callable[[], object], times: int) -> int:
    for _ in range(times):
        call()
    return times


def behind_launches(call: Callable[[], object]) -> int:
    """The stream is busy at each call, and its queue never fills."""
    for _ in range(250):
        torch.cuda._sleep(40_000)
        call()
    return 250


def calls() -> None:
    stream, theirs, ours = torch.cuda.Stream(), torch.cuda.Event(), gpuev.Event()
    compare(
        "record",
        {
            "torch": partial(repeat, partial(theirs.record, stream), 20000),
            "gpuev": partial(repeat, partial(ours.record, stream), 20000),
        },
    )
    compare(
        "record with no stream",
        {
            "torch": partial(repeat, theirs.record, 20000),
            "gpuev": partial(repeat, ours.record, 20000),
        },
    )
    with torch.cuda.stream(stream):
        compare(
            "the same, on a current stream that is not the default one",
            {
                "torch": partial(repeat, theirs.record, 20000),
                "gpuev": partial(repeat, ours.record, 20000),
            },
        )
    compare(
        "wait with no stream, idle",
        {
            "torch": partial(repeat, lambda: torch.cuda.current_stream().synchronize(), 20000),
            "gpuev": partial(repeat, gpuev.wait, 20000),
            "gpuev, with a timeout": partial(repeat, partial(gpuev.wait, timeout=5), 5000),
        },
    )
    compare(
        "the whole device, idle",
        {
            "torch": partial(repeat, torch.cuda.synchronize, 5000),
            "gpuev": partial(repeat, gpuev.synchronize, 5000),
        },
    )
    compare(
        "a new event, recorded",
        {
            "torch": partial(repeat, lambda: torch.cuda.Event().record(stream), 20000),
            "gpuev": partial(repeat, lambda: gpuev.Event().record(stream), 20000),
        },
    )
    with gpuev.Watchdog(60) as watchdog:

        def step() -> None:
            with watchdog.step(0):
                pass

        ways = {"nothing": int, "torch's record": theirs.record, "a step": step}
        compare(
            "a launch of 20 us, and after it",
            {name: partial(behind_launches, call) for name, call in ways.items()},
        )
    with torch.cuda.stream(stream):
        torch.cuda._sleep(3_000_000_000)
    theirs.record(stream)
    ours.record(stream)
    compare(
        "pending query",
        {
            "torch": partial(repeat, theirs.query, 20000),
            "gpuev": partial(repeat, ours.ready, 20000),
        },
        idle_first=False,
    )
    assert not ours.ready(), "the work ended too soon"
    ours.wait()


def beside_a_busy_thread() -> None:
    """Each time that a wait takes the GIL back, the other thread keeps it for 5 ms first."""
    stop = threading.Event()

    def compute() -> None:
        while not stop.is_set():
            pass

    def job(wait: Callable[[], object]) -> None:
        torch.cuda._sleep(1_900_000)
        wait()

    threading.Thread(target=compute).start()
    waits = {"synchronize()": torch.cuda.current_stream().synchronize, "gpuev.wait()": gpuev.wait}
    compare(
        "a 1 ms job beside a busy Python thread",
        {name: partial(repeat, partial(job, wait), 40) for name, wait in waits.items()},
    )
    stop.set()


def decode() -> None:
    """A step is a captured graph of matrix-vector products, and the host reads its result."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    weights = torch.randn(26, 8192, 8192, device="cuda", dtype=torch.bfloat16) / 90
    state = torch.randn(1, 8192, device="cuda", dtype=torch.bfloat16)
    token = torch.zeros(1, dtype=torch.int64).pin_memory()
    seen = token.numpy()

    def forward() -> None:
        hidden = state
        for layer in weights:
            hidden = hidden @ layer
        token.copy_(hidden.argmax(1), non_blocking=True)

    def step(wait: Callable[[], object]) -> int:
        graph.replay()
        wait()
        return int(seen[0])

    def synchronize(event: Any) -> None:
        event.record(stream)
        event.synchronize()

    def oracle(event: Any) -> None:
        """It knows roughly how long a step takes, and so shows what any sleep costs."""
        event.record(stream)
        time.sleep(0.0007)
        event.synchronize()

    forward()
    with torch.cuda.graph(graph):
        forward()
    waits: dict[str, Callable[[], object]] = {
        "Event.synchronize(), spinning": partial(synchronize, torch.cuda.Event()),
        "Event.synchronize(), blocking": partial(synchronize, torch.cuda.Event(blocking=True)),
        "sleep 0.7 ms, then spin": partial(oracle, torch.cuda.Event()),
        "gpuev.wait()": gpuev.wait,
        "gpuev.synchronize()": gpuev.synchronize,
        "gpuev.wait(), frugal": partial(gpuev.wait, frugal=True),
    }
    with torch.cuda.stream(stream):
        compare("decode", {k: partial(repeat, partial(step, v), 500) for k, v in waits.items()})


def server(in_flight: int) -> None:
    """Each request runs a kernel of about 1 ms on a stream of its own."""
    streams = [torch.cuda.Stream() for _ in range(in_flight)]
    threads = ThreadPoolExecutor(in_flight)

    async def in_thread(stream: Any) -> None:
        await asyncio.get_running_loop().run_in_executor(threads, stream.record_event().synchronize)

    async def polling(stream: Any) -> None:
        event = stream.record_event()
        while not event.query():
            await asyncio.sleep(0.001)

    async def client(wait: Callable[[Any], Awaitable[None]], stream: Any, requests: int) -> int:
        for _ in range(requests):
            torch.cuda.set_stream(stream)
            torch.cuda._sleep(1_900_000)
            await wait(stream)
        return requests

    async def serve(wait: Callable[[Any], Awaitable[None]]) -> int:
        requests = 400 if in_flight == 1 else 150
        return sum(await asyncio.gather(*(client(wait, stream, requests) for stream in streams)))

    def way(wait: Callable[[Any], Awaitable[None]]) -> Way:
        return lambda: asyncio.run(serve(wait))

    compare(
        f"server, {in_flight} in flight",
        {
            "a thread for each wait": way(in_thread),
            "query(), with 1 ms sleeps": way(polling),
            "gpuev.finished()": way(gpuev.finished),
            "gpuev.finished(), frugal": way(partial(gpuev.finished, frugal=True)),
        },
    )


if __name__ == "__main__":
    if not gpuev.available():
        raise SystemExit(gpuev.describe())
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    calls()
    beside_a_busy_thread()
    decode()
    server(1)
    server(32)
