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
from conftest import HOST, eventually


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
