"""While a thread is stuck in a free, which stalls every record. On the fake driver and on a GPU.

The kernel runs until the test releases it, so a call that stalled would return only once the
rescue has done so, and the test would find the kernel done.
"""

import asyncio
import ctypes as c
import threading
import time

import gpuev
import pytest
from conftest import HOST, eventually, run_program


@pytest.fixture
def stuck(gpu):
    """Gives a busy stream."""

    def free():
        gpu.use(0)
        gpu.call("cuMemFree_v2", memory)

    memory, stream = gpu.make("cuMemAlloc_v2", c.c_size_t(1 << 24)), gpu.stream().hold()
    thread, rescue = threading.Thread(target=free), threading.Timer(15, stream.release)
    thread.start()
    rescue.start()
    if HOST == "fake":
        eventually(gpu.control(9, c.c_int))
    else:
        time.sleep(0.2)
    yield stream
    held_throughout = thread.is_alive()
    rescue.cancel()
    stream.release()
    thread.join()
    assert held_throughout and gpuev.synchronize()


@pytest.mark.parametrize("timeout", [0, 1e-12, 0.03])
def test_waits(stuck, timeout):
    assert not gpuev.wait(stuck, timeout) and not gpuev.wait_all([stuck, stuck], timeout)
    assert gpuev.wait_any([stuck], timeout) is None and not gpuev.synchronize(timeout=timeout)


def test_loop_runs_on(stuck):
    async def main():
        endless = asyncio.ensure_future(gpuev.finished(stuck))
        for timeout in 0, 0.03:
            with pytest.raises(TimeoutError):
                await gpuev.finished(stuck, timeout)
        assert not endless.done()

    asyncio.run(main())


def test_step_whose_end_stalls_is_reported(stuck):
    def work():
        with watchdog.step("stalled", stuck):
            pass

    hangs = []
    with gpuev.Watchdog(0.1, hangs.append) as watchdog:
        thread = threading.Thread(target=work)
        thread.start()
        eventually(lambda: hangs)
    assert hangs[0].label == "stalled" and thread.is_alive()


# In a process of its own, which has no private stream yet and can make none.
AWAIT_OF_A_HANDLE = """
import asyncio, conftest, ctypes as c, threading, time
gpu = conftest.Driver()
gpu.use(0)
hung, work, handle = gpu.stream(), gpu.stream(), gpu.make("cuEventCreate", 2)
memory = gpu.make("cuMemAlloc_v2", c.c_size_t(1 << 24))
hung.hold()
gpu.call("cuEventRecord", handle, c.c_void_p(work.hold().handle))
event = gpuev.Event.borrow(handle.value)
thread = threading.Thread(target=lambda: (gpu.use(0), gpu.call("cuMemFree_v2", memory)))
thread.start()
time.sleep(0.5)
async def main():
    endless = asyncio.ensure_future(gpuev.finished(event))
    try:
        await gpuev.finished(event, 0.05)
    except TimeoutError:
        print("timed out", endless.done())
    work.release()
    await endless
    print("finished", work.is_done(), thread.is_alive())
try:
    asyncio.run(main())
finally:
    hung.release()
"""


def test_await_of_a_handle_outlasts_the_stall():
    assert run_program(AWAIT_OF_A_HANDLE).split() == "timed out False finished True True".split()
