# SPDX-License-Identifier: MIT
"""What needs the fake driver: a second device, failures on demand, and counts."""

import asyncio
import ctypes as c
import gc
import sys
import threading
import types
import weakref

import gpuev
import pytest
from conftest import eventually


def stand_in(name, module, **members):
    return type(name, (), dict(members, __module__=module))()


def control(gpu, index, result, *parameters):
    """A member of struct fake_control."""
    table = (c.c_void_p * 9).in_dll(gpu.library, "fake_control")
    return c.CFUNCTYPE(result, *parameters)(table[index])


def call_number(gpu, name, *arguments):
    """Which of enum fake_call is this? The one whose count rises with it."""
    calls = control(gpu, 0, c.c_long, c.c_int)
    counts = [calls(call) for call in range(40)]
    gpu.call(name, *arguments)
    return next(call for call in range(40) if calls(call) != counts[call])


@pytest.fixture
def query_fails(gpu):
    query = call_number(gpu, "cuEventQuery", gpu.make("cuEventCreate", 2))
    fail_all = control(gpu, 1, None, c.c_int, c.c_uint)
    yield lambda code: fail_all(query, code)
    fail_all(query, 0)


@pytest.fixture
def torch(monkeypatch):
    """What gpuev reads of PyTorch. test_frameworks.py has the real one."""
    now = types.SimpleNamespace(stream=0, device=0, _initialized=True)
    now._cuda_getCurrentRawStream, now.current_device = lambda _: now.stream, lambda: now.device
    for name in "torch.cuda", "torch._C":
        monkeypatch.setitem(sys.modules, name, now)
    return now


@pytest.mark.parametrize("on_default", [False, True])
def test_no_stream_covers_the_current_and_the_default_one(gpu, torch, on_default):
    current = gpu.stream()
    torch.stream = current.handle
    busy = (gpu.stream(0) if on_default else current).hold()
    event = gpuev.Event().record()
    assert not (gpuev.wait(timeout=0.01) or event.ready() or event.wait(0.01))
    assert gpuev.wait_any([None, event], 0.01) is None and not gpuev.wait_all([None], 0.01)
    with pytest.raises(TimeoutError):
        asyncio.run(gpuev.finished(timeout=0.01))
    busy.release()
    assert gpuev.wait_any([None]) == 0 and busy.is_done() and event.wait() and event.ready()


def test_hold_with_no_stream_orders_both(gpu, torch):
    current, first = gpu.stream(), gpu.stream().hold()
    torch.stream = current.handle
    gpuev.Event().record(first).hold()
    assert not gpuev.wait(current, 0.01) and not gpuev.wait(0, 0.01)


def test_one_exported_event_cannot_stand_for_both(gpu, torch):
    torch.stream, event = gpu.stream().handle, gpuev.Event(interprocess=True)
    with pytest.raises(gpuev.Error, match="pass the stream"):
        event.record()
    with pytest.raises(gpuev.Error):
        event.ready()


def test_framework_that_has_no_work_yet_is_not_asked(gpu, torch):
    torch._initialized, torch._cuda_getCurrentRawStream = False, None
    assert gpuev.wait()


@pytest.mark.parametrize("by_device", [False, True])
def test_coroutine_keeps_what_was_current_at_the_call(gpu, torch, by_device):
    gpu.use(int(by_device))
    busy = gpu.stream(0 if by_device else None).hold()
    torch.stream, torch.device = busy.handle, int(by_device)
    later = gpuev.finished(timeout=0.02)
    torch.stream = torch.device = 0
    gpu.use(0)
    with pytest.raises(TimeoutError):
        asyncio.run(later)


@pytest.mark.parametrize("kind", [{}, {"timing": True}, {"interprocess": True}])
def test_dropping_an_event_and_awaiting_an_idle_stream_make_no_call_that_stalls(gpu, kind):
    handle, stream = gpu.make("cuEventCreate", 2), gpu.stream()
    stalling = [
        call_number(gpu, "cuEventRecord", handle, None),
        call_number(gpu, "cuEventDestroy_v2", handle),
        call_number(gpu, "cuEventCreate", c.byref(handle), 2),
    ]
    event, calls = gpuev.Event(**kind).record(stream), control(gpu, 0, c.c_long, c.c_int)
    assert event.wait()
    before = list(map(calls, stalling))
    del event
    asyncio.run(gpuev.finished(stream))
    assert gpuev.wait(stream) and list(map(calls, stalling)) == before


def test_wait_lets_go_of_the_gil_once(gpu):
    stream, calls = gpu.stream().hold(), []
    threading.Timer(0.12, stream.release).start()
    sys.setprofile(lambda _, what, function: what == "c_call" and calls.append(function))
    gpuev.wait(stream)
    sys.setprofile(None)
    assert [f.__name__ for f in calls if f.__module__ == "gpuev._core"] == ["wait"]


def test_watchdog_reports_a_failure_once(gpu, query_fails):
    stream, hangs = gpu.stream().hold(), []
    with gpuev.Watchdog(60, hangs.append) as watchdog:
        watchdog.mark("faulty", stream)
        watchdog.mark("behind it", stream)
        query_fails(700)
        eventually(lambda: hangs)
    assert [(hang.label, hang.error.driver_code) for hang in hangs] == [("faulty", 700)]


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
            asyncio.get_running_loop().call_soon(stream.hold().release)
            await gpuev.finished(stream)
            gpuev.Event().record(stream)
            assert live_events() <= before + 2

    stream, live_events = gpu.stream(), control(gpu, 6, c.c_long)
    before = live_events()
    asyncio.run(main())


def test_drivers_failure_comes_with_its_code_and_sentence(gpu, query_fails):
    async def main():
        event = gpuev.Event().record(gpu.stream().hold())
        asyncio.get_running_loop().call_later(0.005, query_fails, 700)
        with pytest.raises(gpuev.Error, match="700") as caught:
            await gpuev.finished(event)
        assert (caught.value.status, caught.value.driver_code) == (gpuev.Status.DRIVER, 700)

    asyncio.run(main())
