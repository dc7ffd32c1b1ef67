# SPDX-License-Identifier: MIT
"""On the fake driver and on a GPU, with asyncio's loop and uvloop."""

import asyncio
import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gpuev
import pytest


@pytest.fixture(params=["asyncio", "uvloop"])
def run(request):
    def run(coroutine):
        loop = pytest.importorskip(request.param).new_event_loop()
        try:
            return loop.run_until_complete(coroutine)
        finally:
            loop.close()

    return run


def test_each_is_delivered_when_its_work_ends_with_no_python_thread(gpu, run):
    async def main():
        threads = threading.active_count()
        streams = [gpu.stream() for _ in range(4)]
        tasks = [asyncio.ensure_future(gpuev.finished(stream.hold())) for stream in streams]
        for stream, task in reversed(list(zip(streams, tasks))):
            await asyncio.sleep(0.01)
            assert not task.done() and threading.active_count() <= threads
            stream.release()
            await task
            assert stream.is_done()

    run(main())


def test_timeout_and_cancellation_leave_nothing(gpu, run):
    async def main():
        stream = gpu.stream().hold()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(gpuev.finished(stream, frugal=True), 0.01)
        tasks = [asyncio.ensure_future(gpuev.finished(stream)) for _ in range(200)]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        assert not gpuev._asyncio._waiters[loop]().futures
        stream.release()
        await gpuev.finished(stream)
        assert stream.is_done() and not complaints

    async def outer():
        nonlocal loop
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, context: complaints.append(context))
        await main()

    loop, complaints = None, []
    run(outer())


def test_event_is_awaitable(gpu, run):
    async def main():
        stream = gpu.stream().hold()
        asyncio.get_running_loop().call_later(0.02, stream.release)
        await gpuev.Event().record(stream)
        assert stream.is_done()

    run(main())


def test_timeout_says_what_is_stuck_and_misses_no_finished_work(gpu, run):
    async def main():
        stream = gpu.stream().hold()
        for caught in TimeoutError, asyncio.TimeoutError:
            with pytest.raises(caught, match=f"stream {stream.handle:#x} has been pending"):
                await gpuev.finished(stream, timeout=0.01)
        event = gpuev.Event().record(stream)
        stream.release()
        assert gpuev.wait(stream)
        await gpuev.finished(event, timeout=0)

    run(main())


def test_wake_that_delivers_nothing_runs_none_of_our_python(gpu, run):
    async def main():
        stream, files = gpu.stream().hold(), set()
        task = asyncio.ensure_future(gpuev.finished(stream))
        await asyncio.sleep(0)
        sys.setprofile(lambda frame, *_: files.add(os.path.dirname(frame.f_code.co_filename)))
        await asyncio.sleep(0.05)
        sys.setprofile(None)
        assert files and os.path.dirname(gpuev.__file__) not in files
        stream.release()
        await task

    run(main())


def test_loops_in_many_threads_leak_no_descriptor(gpu, run):
    async def main(stream):
        for _ in range(5):
            gpu.use(0)
            asyncio.get_running_loop().call_later(0.002, stream.hold().release)
            await gpuev.finished(stream)
            assert stream.is_done()

    def descriptors_after(loops):
        streams = [gpu.stream() for _ in range(loops)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda stream: run(main(stream)), streams))
        gc.collect()
        return len(os.listdir("/proc/self/fd"))

    assert descriptors_after(4) == descriptors_after(16)


@pytest.mark.parametrize("frugal", [False, True])
def test_idle_stream_has_finished(gpu, run, frugal):
    async def main():
        for work in None, gpu.stream(), gpuev.Stream(2), gpuev.HOST:
            assert await gpuev.finished(work, 20, frugal=frugal) is None

    run(main())


def test_finished_work_needs_no_queue_and_gives_others_a_turn(gpu, run):
    async def main():
        loop, event, turns = asyncio.get_running_loop(), gpuev.Event().record(gpu.stream()), []
        assert event.wait(20)
        for turn in range(3):
            loop.call_soon(turns.append, turn)
            await event
            assert turns[-1:] == [turn]
        assert loop not in gpuev._asyncio._waiters

    run(main())


def test_replaced_record_is_an_error(gpu, run):
    async def main():
        event = gpuev.Event().record(gpu.stream().hold())
        asyncio.get_running_loop().call_soon(event.record, gpu.stream())
        with pytest.raises(gpuev.Error) as caught:
            await gpuev.finished(event)
        assert caught.value.status is gpuev.Status.SUPERSEDED

    run(main())
