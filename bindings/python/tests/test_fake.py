# SPDX-License-Identifier: MIT
"""What needs the fake driver: a second device, failures on demand, and counts."""

import asyncio
import ctypes as c
import gc
import weakref

import gpuev
import pytest


def stand_in(name, module, **members):
    return type(name, (), dict(members, __module__=module))()


def control(gpu, index, result, *parameters):
    """A member of struct fake_control."""
    table = (c.c_void_p * 9).in_dll(gpu.library, "fake_control")
    return c.CFUNCTYPE(result, *parameters)(table[index])


@pytest.mark.parametrize(
    "stream",
    [
        gpuev.Stream(0, device=1),
        stand_in("Stream", "torch.cuda.streams", cuda_stream=0, device_index=1),
        stand_in("Stream", "theirs", __cuda_stream__=lambda _: (0, 0), device=1),
    ],
)
def test_default_stream_is_that_of_the_objects_device(gpu, stream):
    gpu.use(1)
    held = gpu.stream(0).hold()
    gpu.use(0)
    before = gpu.make("cuCtxGetCurrent").value
    assert gpuev.wait() and not gpuev.wait(stream, 0.01)
    assert gpu.make("cuCtxGetCurrent").value == before
    held.release()
    assert gpuev.wait(stream) and held.is_done()


def test_borrowed_event_lives_as_long_as_it_is_awaited(gpu):
    async def main():
        stream, handle = gpu.stream().hold(), gpu.make("cuEventCreate", 2)
        gpu.call("cuEventRecord", handle, c.c_void_p(stream.handle))
        theirs = stand_in("Event", "torch.cuda.streams", cuda_event=handle.value)
        alive, task = weakref.ref(theirs), asyncio.ensure_future(gpuev.finished(theirs))
        borrowed = gpuev.Event.borrow(theirs)
        del theirs
        await asyncio.sleep(0.01)
        assert not task.done()
        stream.release()
        await task
        assert alive() and borrowed.ready()
        del borrowed, task
        gc.collect()
        assert not alive()

    asyncio.run(main())


def test_event_with_no_handle_yet_cannot_be_borrowed(gpu):
    theirs = stand_in("Event", "torch.cuda.streams", cuda_event=0)
    assert gpuev.wait(theirs)
    with pytest.raises(ValueError, match="record it first"):
        gpuev.Event.borrow(theirs)


def test_events_are_recycled(gpu):
    async def main():
        for _ in range(500):
            await gpuev.finished(stream)
            gpuev.wait(stream)
            assert live_events() <= before + 2

    stream, live_events = gpu.stream(), control(gpu, 6, c.c_long)
    before = live_events()
    asyncio.run(main())
    assert gpuev.wait(stream) and live_events() >= 1


def test_drivers_failure_comes_with_its_code_and_sentence(gpu):
    async def main():
        event = gpuev.Event().record(gpu.stream().hold())
        asyncio.get_running_loop().call_later(0.005, fail_each_call, 700)
        with pytest.raises(gpuev.Error, match="700") as caught:
            await gpuev.finished(event)
        assert (caught.value.status, caught.value.driver_code) == (gpuev.Status.DRIVER, 700)

    def fail_each_call(code):
        control(gpu, 1, None, c.c_int, c.c_uint)(query, code)

    # Which call is the query? The one whose count rises with it.
    calls = control(gpu, 0, c.c_long, c.c_int)
    handle, counts = gpu.make("cuEventCreate", 2), [calls(call) for call in range(30)]
    gpu.call("cuEventQuery", handle)
    query = next(call for call in range(30) if calls(call) != counts[call])
    try:
        asyncio.run(main())
    finally:
        fail_each_call(0)
