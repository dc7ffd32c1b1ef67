#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Await PyTorch work from asyncio, with ctypes alone and no thread.

Without PyTorch or a GPU it runs on null events. If libgpuev is not installed,
put its folder in LD_LIBRARY_PATH.
"""

import asyncio
import ctypes as c
import importlib
import itertools
from typing import Any

lib = c.CDLL("libgpuev.so.0")
lib.gpuev_last_error.restype = c.c_char_p
lib.gpuev_status_name.restype = c.c_char_p


class Completion(c.Structure):
    _fields_ = [("user", c.c_void_p), ("status", c.c_int), ("driver_code", c.c_int)]


def check(status: int) -> None:
    if status < 0:
        raise RuntimeError(lib.gpuev_last_error().decode(errors="replace"))


class Waiter:
    """Turns the completions of one gpuev queue into futures of the running loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._futures: dict[int, asyncio.Future[None]] = {}
        self._keys = itertools.count(1)
        self._queue = c.c_void_p()
        check(lib.gpuev_queue_new(c.byref(self._queue)))
        self._loop.add_reader(lib.gpuev_queue_fd(self._queue), self._drain)

    def close(self) -> None:
        """Call it once nothing is being awaited."""
        self._loop.remove_reader(lib.gpuev_queue_fd(self._queue))
        lib.gpuev_queue_free(self._queue)

    async def stream(self, stream: Any) -> None:
        """Wait for the work that is on a torch.cuda.Stream when this starts; None is the CPU."""
        event = c.c_void_p()
        if stream is not None:
            # A default stream's handle is 0 on every device, so the device must be named too.
            check(lib.gpuev_event_new(c.byref(event), stream.device.index, 0))
            with importlib.import_module("torch").cuda.device(stream.device):
                status = lib.gpuev_event_record(event, c.c_void_p(stream.cuda_stream))
            if status < 0:
                lib.gpuev_event_free(event)
            check(status)
        await self._wait(event)

    async def event(self, torch_event: Any) -> None:
        """Wait for a recorded torch.cuda.Event, which this frame keeps alive."""
        event = c.c_void_p()
        check(lib.gpuev_event_borrow(c.byref(event), c.c_void_p(torch_event.cuda_event), 0))
        await self._wait(event)

    async def _wait(self, event: c.c_void_p) -> None:
        key = next(self._keys)
        try:
            check(lib.gpuev_queue_add(self._queue, event, c.c_void_p(key)))
        finally:
            lib.gpuev_event_free(event)
        self._futures[key] = self._loop.create_future()
        try:
            await self._futures[key]
        except asyncio.CancelledError:  # also on a timeout; the GPU work goes on
            lib.gpuev_queue_forget(self._queue, c.c_void_p(key))
            raise
        finally:
            del self._futures[key]

    def _drain(self) -> None:
        done, count = (Completion * 64)(), c.c_size_t()
        capacity, no_wait = c.c_size_t(len(done)), c.c_int64(0)
        check(lib.gpuev_queue_drain(self._queue, done, capacity, c.byref(count), no_wait))
        for entry in done[: count.value]:
            future = self._futures[entry.user]
            if future.cancelled():
                continue
            if entry.status == 0:
                future.set_result(None)
            else:
                name = lib.gpuev_status_name(entry.status).decode()
                future.set_exception(RuntimeError(f"{name}, CUDA error {entry.driver_code}"))


def find_torch() -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        return None
    return torch if torch.cuda.is_available() else None


async def main() -> None:
    torch, waiter = find_torch(), Waiter()
    stream: Any = None
    if torch:
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            matrix = torch.eye(8192, device="cuda")
            for _ in range(30):
                matrix = matrix @ matrix
            marker = stream.record_event()
    print("running on", "the GPU" if torch else "null events")

    try:
        await asyncio.wait_for(waiter.stream(stream), timeout=0.02)
        print("timeout: the work finished in time")
    except asyncio.TimeoutError:
        print("timeout: gave up after 20 ms")

    task = asyncio.create_task(waiter.stream(stream))
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    print("cancelled:", task.cancelled())

    if torch:
        await waiter.event(marker)
        print("borrowed event: finished", marker.query())
    await waiter.stream(stream)
    print("stream: finished", stream.query() if torch else True)
    waiter.close()


if __name__ == "__main__":
    asyncio.run(main())
