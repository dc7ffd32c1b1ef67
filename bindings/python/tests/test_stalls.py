"""Beside a thread that is stuck in the real driver, by way of PyTorch.

The kernel runs until the test releases it, so a call that stalled would never return. The timer
ends such a test, which then finds the kernel done.
"""

import asyncio
import contextlib
import gc
import threading
import time

import gpuev
import pytest
import torch
from conftest import eventually


def fill_the_launch_queue(tensor):
    for _ in range(20000):
        tensor += 1


def empty_the_cache(_):
    torch.cuda.empty_cache()


@pytest.fixture(params=[torch.Tensor.cpu, empty_the_cache, fill_the_launch_queue])
def stall(request, gpu):
    """Launches a kernel in a with block, and has a thread get stuck. Gives the kernel's stream."""
    stream, tensor, threads = gpu.stream(0), torch.zeros(1 << 20, device="cuda"), []
    rescue = threading.Timer(5, stream.release)
    gc.collect()  # freeing an earlier test's tensor would wait for the thread in empty_cache()
    request.param(tensor)
    torch.empty(1 << 28, device="cuda")  # for the cache to give back
    torch.cuda.synchronize()

    def stall(block=contextlib.nullcontext()):
        rescue.start()
        with block:
            stream.hold()
        threads.append(threading.Thread(target=request.param, args=[tensor]))
        threads[0].start()
        time.sleep(0.2)
        assert threads[0].is_alive()
        return stream

    yield stall
    rescue.cancel()
    stream.release()
    threads[0].join()


def test_watchdog_reports_during_the_stall(stall):
    hangs = []
    with gpuev.Watchdog(0.5, hangs.append) as watchdog:
        with watchdog.step("before"):
            pass
        stream = stall(watchdog.step("stuck"))
        eventually(lambda: hangs)
        assert not stream.is_done()
    assert [(hang.label, hang.last_finished) for hang in hangs] == [("stuck", "before")]


def test_timeouts_hold_during_the_stall(stall):
    stream = stall()
    assert not gpuev.wait(timeout=0.05) and not gpuev.synchronize(timeout=0.05)
    with pytest.raises(TimeoutError):
        asyncio.run(gpuev.finished(timeout=0.05))
    assert not stream.is_done()


def test_dropping_events_and_awaiting_an_idle_stream_do_not_stall(stall):
    idle = torch.cuda.Stream()
    kinds = {}, {"timing": True}, {"interprocess": True}, {"external": True}
    events = [gpuev.Event(**kind).record(idle) for kind in kinds]
    assert gpuev.wait_all(events)
    stream = stall()
    events.clear()
    asyncio.run(gpuev.finished(idle))
    assert gpuev.wait(idle, 1) and not stream.is_done()
