# SPDX-License-Identifier: MIT
"""What needs the fake driver: a second device, failures on demand, and counts."""

import asyncio
import ctypes as c
import gc
import sys
import threading
import weakref

import gpuev
import pytest
from conftest import eventually, run_program, stand_in


def call_number(gpu, name, *arguments):
    """Which of enum fake_call is this? The one whose count rises with it."""
    calls = gpu.control(0, c.c_long, c.c_int)
    counts = [calls(call) for call in range(40)]
    gpu.call(name, *arguments)
    return next(call for call in range(40) if calls(call) != counts[call])


@pytest.fixture
def query_fails(gpu):
    query = call_number(gpu, "cuEventQuery", gpu.make("cuEventCreate", 2))
    fail_all = gpu.control(1, None, c.c_int, c.c_uint)
    yield lambda code: fail_all(query, code)
    fail_all(query, 0)


@pytest.mark.parametrize("kind", [{}, {"timing": True}, {"interprocess": True}])
def test_dropping_an_event_and_awaiting_an_idle_stream_make_no_call_that_stalls(gpu, kind):
    handle, stream = gpu.make("cuEventCreate", 2), gpu.stream()
    stalling = [
        call_number(gpu, "cuEventRecord", handle, None),
        call_number(gpu, "cuEventDestroy_v2", handle),
        call_number(gpu, "cuEventCreate", c.byref(handle), 2),
    ]
    event, calls = gpuev.Event(**kind).record(stream), gpu.control(0, c.c_long, c.c_int)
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


def test_poll_makes_no_record(gpu):
    record = call_number(gpu, "cuEventRecord", gpu.make("cuEventCreate", 2), None)
    stream, calls = gpu.stream().hold(), gpu.control(0, c.c_long, c.c_int)
    before = calls(record)
    assert not gpuev.wait(stream, 0) and not gpuev.wait_all([stream], 0)
    assert gpuev.wait_any([stream, gpu.stream()], 0) == 1 and calls(record) == before


def test_step_is_armed_with_no_driver_call(gpu):
    calls, stream = gpu.control(0, c.c_long, c.c_int), gpu.stream()
    with gpuev.Watchdog(60) as watchdog:
        before = list(map(calls, range(40)))
        with watchdog.step(1), watchdog.step(2, stream), watchdog.step(3, gpuev.Stream(0, 1)):
            assert list(map(calls, range(40))) == before


def test_watchdog_reports_a_failure_once_with_its_innermost_step(gpu, query_fails):
    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(60, hangs.append) as watchdog:
        with watchdog.step("outer", stream), watchdog.step("faulty", stream):
            stream.hold()
        with watchdog.step("behind it", stream):
            pass
        query_fails(700)
        eventually(lambda: hangs)
    assert [(hang.label, hang.error.driver_code) for hang in hangs] == [("faulty", 700)]
    assert "700" in str(hangs[0])


def test_hang_on_one_devices_default_stream_does_not_hide_anothers(gpu):
    hangs = []
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        for device in 0, 1:
            gpu.use(device)
            with watchdog.step(device, gpuev.Stream(0, device)):
                gpu.stream(0).hold()
        eventually(lambda: len(hangs) == 2)


@pytest.mark.parametrize(
    "device",
    [
        1,
        "cuda:1",
        stand_in("device", "torch", type="cuda", index=1),
        stand_in("device", "torch.cuda", idx=1),
        stand_in("Device", "cupy.cuda.device", id=1),
        stand_in("Device", "cuda.core", device_id=1),
    ],
)
def test_synchronize_covers_the_device_that_is_named(gpu, device):
    gpu.use(1)
    held = gpu.stream().hold()
    assert not gpuev.synchronize(timeout=0.01) and not gpuev.synchronize("cuda", 0.01)
    gpu.use(0)
    assert gpuev.synchronize() and gpuev.synchronize(-1) and not gpuev.synchronize(device, 0.01)
    held.release()
    assert gpuev.synchronize(device) and held.is_done()


def test_available_outlives_a_wedged_driver():
    program = "print(gpuev.available(timeout=0.2), gpuev.describe())"
    assert run_program(program, FAKE_CUDA_INIT="hang").startswith("False init-failed")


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


def test_wait_for_their_event_keeps_to_its_record_among_several_gpus(gpu):
    async def main():
        task = asyncio.ensure_future(gpuev.finished(theirs))
        await asyncio.sleep(0.01)
        gpu.call("cuEventRecord", handle, c.c_void_p(gpu.stream().handle))
        await asyncio.sleep(0.05)
        assert not task.done()
        stream.release()
        await task

    handle, stream = gpu.make("cuEventCreate", 2), gpu.stream().hold()
    gpu.call("cuEventRecord", handle, c.c_void_p(stream.handle))
    gpu.use(1)
    gpu.use(0)
    device = stand_in("device", "torch", index=0)
    theirs = stand_in("Event", "torch.cuda.streams", cuda_event=handle.value, device=device)
    asyncio.run(main())


def test_event_with_no_handle_yet_cannot_be_borrowed(gpu):
    theirs = stand_in("Event", "torch.cuda.streams", cuda_event=0)
    assert gpuev.wait(theirs)
    with pytest.raises(ValueError, match="record it first"):
        gpuev.Event.borrow(theirs)


def test_events_do_not_pile_up(gpu):
    async def main():
        for _ in range(500):
            asyncio.get_running_loop().call_soon(stream.hold().release)
            await gpuev.finished(stream)
            gpuev.Event().record(stream)
            assert live_events() <= before + 2

    stream, live_events = gpu.stream(), gpu.control(6, c.c_long)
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


@pytest.mark.parametrize(
    "left_running",
    [
        "gpuev.Watchdog(60)",
        "w = gpuev.Watchdog(0.01, lambda _: (w.close(), began.set(), time.sleep(0.3)))\n"
        "with w.step(0): began.wait()",
        "with gpuev.timer(): conftest.Driver().stream(0).hold()",
    ],
)
def test_sub_interpreter_that_shares_the_gil_may_end_at_any_time(left_running):
    pytest.importorskip("_testcapi")
    inner = f"""import gpuev, sys, threading, time
sys.path.append("."); sys.modules["pytest"] = type("pytest", (), dict(fixture=id))
import conftest
began = threading.Event()
{left_running}"""
    assert run_program(f"import _testcapi; print(_testcapi.run_in_subinterp({inner!r}))") == "0\n"
