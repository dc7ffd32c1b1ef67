# SPDX-License-Identifier: MIT
"""On the fake driver and on a GPU."""

import os
import signal
import threading
import time

import gpuev
import pytest
from conftest import Driver, eventually
from conftest import run_program as run


def test_event_follows_the_work(gpu):
    stream = gpu.stream().hold()
    event = gpuev.Event().record(stream)
    began = time.monotonic()
    assert not event.ready() and not event.wait(0.12) and not event.wait(-1)
    assert time.monotonic() - began >= 0.12
    stream.release()
    assert event.wait(float("inf")) and event.ready() and stream.is_done()
    assert not event.record(stream.hold().handle).ready()


@pytest.mark.parametrize("frugal", [False, True])
def test_wait_lets_other_threads_run(gpu, frugal):
    stream = gpu.stream().hold()
    threading.Timer(0.12, stream.release).start()
    assert gpuev.wait(stream, frugal=frugal) and stream.is_done()


@pytest.mark.parametrize("whole_device", [False, True])
def test_ctrl_c_ends_a_wait(gpu, whole_device):
    stream = gpu.stream().hold()
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        gpuev.synchronize() if whole_device else gpuev.wait(stream)
    assert not stream.is_done()


def test_synchronize_covers_a_stream_that_wait_does_not(gpu):
    stream = gpu.stream().hold()
    assert gpuev.wait() and not gpuev.synchronize(timeout=0.02) and not gpuev.synchronize(0, 0)
    threading.Timer(0.05, stream.release).start()
    assert gpuev.synchronize() and stream.is_done()
    eventually(lambda: gpuev.synchronize(timeout=0))
    with pytest.raises(gpuev.Error, match="99"):
        gpuev.synchronize(99)


def test_record_by_a_signal_handler_is_not_taken_for_the_awaited_one(gpu):
    def record_in_the_wait(_, frame):
        """The second signal to find that frame is surely inside the wait."""
        frames.append(frame.f_code is gpuev.Event.wait.__code__)
        if sum(frames) == 2 and frames[-1]:
            event.record(idle)

    def send():
        while not over.wait(0.02):
            os.kill(os.getpid(), signal.SIGUSR1)

    event, idle = gpuev.Event().record(gpu.stream().hold()), gpu.stream()
    frames, over, sender = [], threading.Event(), threading.Thread(target=send)
    signal.signal(signal.SIGUSR1, record_in_the_wait)
    sender.start()
    try:
        with pytest.raises(gpuev.Error) as caught:
            event.wait()
    finally:
        over.set()
        sender.join()
    assert caught.value.status is gpuev.Status.SUPERSEDED


def test_lists(gpu):
    streams = [gpu.stream().hold() for _ in range(3)]
    assert gpuev.wait_any(streams, 0.01) is None
    streams[2].release()
    assert gpuev.wait_any(iter(streams)) == 2 and not gpuev.wait_all(streams, 0.01)
    for stream in streams:
        stream.release()
    assert gpuev.wait_all(streams) and all(stream.is_done() for stream in streams)


def test_finished_item_of_a_list_may_be_recorded_again(gpu):
    first, second = gpu.stream().hold(), gpu.stream().hold()
    a, b = gpuev.Event().record(first), gpuev.Event().record(second)

    def others_work():
        first.release()
        a.wait()
        a.record(first.hold())
        time.sleep(0.12)
        second.release()

    threading.Timer(0.2, others_work).start()
    assert gpuev.wait_all([a, b], 20) and second.is_done() and not first.is_done()


def test_wait_makes_no_context():
    program = """
import asyncio, ctypes as c
print(gpuev.wait(timeout=0.01), gpuev.available(), gpuev.wait(timeout=0.01), gpuev.wait())
asyncio.run(gpuev.finished())
assert gpuev.synchronize() and gpuev.synchronize(0, 5)
with gpuev.timer(): pass
driver, active = c.CDLL(os.environ.get("GPUEV_DRIVER", "libcuda.so.1")), c.c_int(1)
print(driver.cuDevicePrimaryCtxGetState(0, c.byref(c.c_uint()), c.byref(active)), active.value)"""
    assert run(program).split() == ["True"] * 4 + ["0", "0"]


def test_many_timeouts_leave_the_interpreter_sound(gpu):
    event = gpuev.Event().record(gpu.stream().hold())
    assert not any(event.wait(0) or event.ready() for _ in range(30000))


def test_timer_gives_the_gpus_time(gpu):
    stream = gpu.stream()
    with gpuev.timer(stream) as timer:
        gpuev.wait(stream)
        stream.hold()
        with pytest.raises(RuntimeError, match="after its with block"):
            timer.seconds
    threading.Timer(0.1, stream.release).start()
    assert 0.09 < timer.seconds < 30 and stream.is_done()


@pytest.mark.parametrize("mode", ["auto", "required"])
def test_timer_starts_nothing_but_covers_a_block_that_does(mode):
    program = """
import conftest, threading, time
with gpuev.timer() as timer: time.sleep(0.02)
print(timer.seconds >= 0.02, gpuev.available(passive=True))
began = time.monotonic()
with gpuev.timer() as timer:
    stream = conftest.Driver().stream(0).hold()
    launched = time.monotonic()
threading.Timer(0.2, stream.release).start()
while not gpuev.wait(0, 1): pass
time.sleep(2)
print(0.19 < timer.seconds - (launched - began) < time.monotonic() - launched - 0.5)"""
    assert run(program, GPUEV_MODE=mode).split() == ["True", "False", "True"]


def test_available_with_a_timeout_starts_nothing_here():
    assert run("print(gpuev.available(60), gpuev.available(passive=True))") == "True False\n"


def test_external_event_follows_each_replay(gpu):
    stream, external, ordinary = gpu.stream(), gpuev.Event(external=True), gpuev.Event()
    stream.begin_capture()
    external.record(stream.hold())
    ordinary.record(stream)
    replay = stream.end_capture()
    assert "failed with CAPTURED" in repr(ordinary)
    replay()
    assert not external.wait(0.02)
    stream.release()
    assert external.wait() and stream.is_done()


def test_repr_tells_the_state(gpu):
    stream = gpu.stream().hold()
    event = gpuev.Event(timing=True).record(stream)
    assert repr(event) == "<gpuev.Event pending, timing>"
    stream.release()
    assert event.wait() and repr(event) == "<gpuev.Event ready, timing>"


def test_command_says_that_there_is_a_gpu():
    assert "usable. ready" in run("import gpuev.__main__")


def test_stream_is_held_by_an_event(gpu):
    first, second = gpu.stream(), gpu.stream()
    event = gpuev.Event().record(first.hold())
    event.hold(second)
    assert not gpuev.wait(second, 0.02)
    with pytest.raises(gpuev.Error, match="different vendors"):
        event.hold(gpuev.Stream(second.handle, hip=True))
    first.release()
    assert gpuev.wait(second) and first.is_done()


@pytest.mark.parametrize("host_clock", [False, True])
def test_timing(gpu, host_clock):
    stream = gpu.stream()
    start, end = (gpuev.Event(timing=True, host_clock=host_clock) for _ in range(2))
    start.record(stream).wait()
    end.record(stream.hold())
    with pytest.raises(gpuev.Error, match="not finished"):
        start.elapsed(end)
    time.sleep(0.05)
    stream.release()
    assert end.wait() and 0.04 < start.elapsed(end) < 30


def test_export_and_open(gpu):
    event, stream = gpuev.Event(interprocess=True), gpu.stream()
    exported = event.export().hex()
    program = "print(gpuev.Event.open(bytes.fromhex(sys.argv[1])).wait(0.05))"
    event.record(stream.hold())
    assert run(program, exported) == "False\n"
    stream.release()
    assert event.wait() and run(program, exported) == "True\n"


def test_wrong_device_is_an_error_that_sticks(gpu):
    event = gpuev.Event().record(gpu.stream())
    with pytest.raises(gpuev.Error, match="99"):
        event.record(gpuev.Stream(0, device=99))
    with pytest.raises(gpuev.Error):
        event.wait()
    with pytest.raises(TypeError, match="names no device"):
        gpuev.wait(gpu.stream(0))


def test_default_stream_from_a_thread_with_no_context(gpu):
    stream, answers = gpu.stream(0).hold(), []
    thread = threading.Thread(target=lambda: answers.append(gpuev.wait(gpuev.Stream(0, 0), 0.02)))
    thread.start()
    thread.join()
    assert answers == [False] and not stream.is_done()


def test_import_loads_no_driver_so_a_forked_worker_gets_the_gpu():
    program = """
assert "libcuda" not in open("/proc/self/maps").read()
if os.fork() == 0: print(gpuev.available(), gpuev.wait(), flush=True); os._exit(0)
os.wait()"""
    assert run(program) == "True True\n"


def test_child_of_a_gpu_process_gets_errors():
    program = """
import conftest
stream = conftest.Driver().stream().hold()
event = gpuev.Event().record(stream)
gpuev.wait(stream, 0)
if os.fork() == 0:
    for attempt in event.ready, gpuev.wait, gpuev.synchronize, gpuev.timer().__enter__:
        try: attempt()
        except gpuev.Error as error: print(error.status.name)
    sys.exit()
print(os.wait()[1]); stream.release()"""
    assert run(program).split() == ["FORKED"] * 4 + ["0"]


def test_exit_with_waits_under_way():
    program = """
import asyncio, atexit, conftest, threading, time
stream = conftest.Driver().stream().hold()
event = gpuev.Event().record(stream)
threading.Thread(target=event.wait, daemon=True).start()
threading.Thread(target=lambda: asyncio.run(gpuev.finished(event)), daemon=True).start()
atexit.register(lambda: (print(event.ready()), stream.release()))
time.sleep(0.05)"""
    assert run(program) == "False\n"


@pytest.mark.parametrize("host_clock", [False, True])
def test_elapsed_names_the_event_that_is_unfit(gpu, host_clock):
    fit = gpuev.Event(timing=True, host_clock=host_clock).record(gpu.stream())
    for unfit, status, advice in (
        (gpuev.Event(timing=True, host_clock=host_clock), gpuev.Status.NOT_RECORDED, "record both"),
        (gpuev.Event(), gpuev.Status.NOT_TIMED, "timing=True"),
    ):
        for which, start, end in ("first", unfit, fit), ("second", fit, unfit):
            with pytest.raises(gpuev.Error, match=f"the {which} event.*{advice}") as caught:
                start.elapsed(end)
            assert caught.value.status is status


def test_elapsed_names_the_recorded_event_that_is_untimed(gpu: Driver) -> None:
    fit, untimed = gpuev.Event(timing=True).record(), gpuev.Event().record()
    handle = gpu.make("cuEventCreate", 0)
    gpu.call("cuEventRecord", handle, None)
    assert gpuev.synchronize()
    for unfit, advice in (
        (untimed, "make both events with timing=True$"),
        (gpuev.Event.borrow(handle.value), r"Event\.borrow\(event, timing=True\)"),
    ):
        for which, start, end in ("first", unfit, fit), ("second", fit, unfit):
            with pytest.raises(gpuev.Error, match=f"the {which} event.*{advice}") as caught:
                start.elapsed(end)
            assert caught.value.status is gpuev.Status.NOT_TIMED
    assert fit.elapsed(gpuev.Event.borrow(handle.value, timing=True)) >= 0
