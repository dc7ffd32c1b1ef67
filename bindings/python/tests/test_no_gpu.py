# SPDX-License-Identifier: MIT
import asyncio
import os
import pickle
import subprocess
import sys
import time

import gpuev
import pytest
from conftest import run_program, stand_in


def test_everything_is_ready_and_it_says_why():
    assert not gpuev.available() and gpuev.device_count() == 0
    assert "Remedy" in gpuev.describe()
    assert gpuev.Event().record().ready() and gpuev.wait() and gpuev.wait_all([None, 0])
    assert gpuev.wait_any([gpuev.Stream(0, device=3)]) == 0
    assert asyncio.run(gpuev.finished()) is None
    assert gpuev.synchronize() and gpuev.synchronize("cuda:0", 0) and not gpuev.available(60)


def test_explicit_stream_is_refused_and_the_failure_sticks():
    event = gpuev.Event()
    for attempt in lambda: event.record(0x1000), event.ready, event.wait:
        with pytest.raises(gpuev.Error) as caught:
            attempt()
        assert caught.value.status is gpuev.Status.NO_GPU
    assert event.record().ready()


@pytest.mark.parametrize("work", ["stream", 1.5, object(), -1, True, gpuev.Stream(0, -1)])
def test_bad_work_is_an_error_and_never_ready(work):
    event = gpuev.Event()
    for attempt in gpuev.wait, event.record:
        with pytest.raises((TypeError, ValueError)):
            attempt(work)
    with pytest.raises(gpuev.Error):
        event.ready()


def test_host_clock_times_the_cpu():
    start, end = (gpuev.Event(timing=True, host_clock=True) for _ in range(2))
    began = time.monotonic()
    start.record()
    time.sleep(0.02)
    assert end.record().ready() and end.wait(0)
    assert 0.02 <= start.elapsed(end) <= time.monotonic() - began
    end.hold(gpuev.Stream(hip=True))
    asyncio.run(gpuev.finished(end))
    with pytest.raises(gpuev.Error, match="(?i)host.clock"):
        start.elapsed(gpuev.Event(timing=True).record())
    with pytest.raises(ValueError, match="timing=True"):
        gpuev.Event(host_clock=True)


@pytest.mark.parametrize("stream", [0x1000, "stream"])
def test_failed_record_sticks_to_a_host_event(stream):
    event = gpuev.Event(timing=True, host_clock=True).record()
    with pytest.raises((gpuev.Error, TypeError)):
        event.record(stream)
    with pytest.raises(gpuev.Error):
        event.ready()
    assert event.record().ready()


def test_other_bad_input():
    with pytest.raises(ValueError, match="not a number"):
        gpuev.wait(timeout=float("nan"))
    for call in gpuev.wait, gpuev.synchronize, gpuev.Watchdog:
        with pytest.raises(TypeError, match="number of seconds, not str"):
            call(timeout="3")
    with pytest.raises(ValueError, match="positive number of seconds, not None"):
        gpuev.Watchdog(None)
    with pytest.raises(ValueError, match="64 bytes, not 5"):
        gpuev.Event.open(b"short")
    with pytest.raises(gpuev.Error, match="empty"):
        gpuev.wait_any([])
    with pytest.raises(TypeError, match="export"):
        pickle.dumps(gpuev.Event())


def test_error_crosses_processes_whole():
    error = pickle.loads(pickle.dumps(gpuev.Error("why", -12, 700)))
    assert (str(error), error.status, error.driver_code) == ("why", gpuev.Status.DRIVER, 700)


@pytest.mark.parametrize("number", [3, 5, 4095, 5.0])
def test_seconds_are_no_stream(number):
    for attempt in gpuev.wait, gpuev.Event().record, gpuev.Event().hold:
        with pytest.raises((TypeError, ValueError), match=f"timeout={number}"):
            attempt(number)


@pytest.mark.parametrize("number", [1, 2])
def test_one_and_two_are_seconds_in_a_wait(number):
    for attempt in gpuev.wait, gpuev.finished, lambda n: gpuev.wait_any([n]):
        with pytest.raises(ValueError, match=f"timeout={number}"):
            attempt(number)
    assert gpuev.wait(gpuev.Stream(number)) and gpuev.Event().record(number).ready()


@pytest.mark.parametrize(
    "device", ["cpu", "cuda:", "cuda:-1", 5.0, True, stand_in("device", "torch", type="cpu")]
)
def test_synchronize_refuses_what_is_no_gpu(device):
    with pytest.raises((TypeError, ValueError), match="expected a device"):
        gpuev.synchronize(device)


def test_array_is_no_work():
    with pytest.raises(TypeError, match=r"JAX.*__dlpack__\(stream=handle\)"):
        gpuev.wait(type("Array", (), dict(__dlpack__=None))())


@pytest.mark.parametrize(
    "module, members, stream",
    [
        ("torch.version", "hip='6.3'", "'torch.cuda', cuda_stream=0, device_index=0"),
        (
            "cupy_backends.cuda.api.runtime",
            "is_hip=True",
            "'cupy.cuda.stream', ptr=0, device_id=-1, launch_host_func=0",
        ),
    ],
)
def test_rocm_framework_goes_to_hip(module, members, stream):
    program = f"""
import types
sys.modules["{module}"] = types.SimpleNamespace({members})
print(gpuev.describe())
for work in None, type("Stream", (), dict(__module__={stream}))():
    try: gpuev.wait(work)
    except gpuev.Error as error: print(error)"""
    said = run_program(program, GPUEV_MODE="required").splitlines()
    assert len(said) == 3 and all("HIP" in line for line in said)


def test_timer_gives_the_hosts_time():
    began = time.monotonic()
    with gpuev.timer() as timer:
        time.sleep(0.02)
    assert 0.02 <= timer.seconds <= time.monotonic() - began


def test_command_says_why_there_is_no_gpu():
    done = subprocess.run([sys.executable, "-m", "gpuev"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stdout.count("0 usable") == 2 and "Remedy" in done.stdout


def test_example_runs():
    example = os.path.join(os.path.dirname(__file__), "../../../examples/await_torch.py")
    assert "finished on the CPU" in subprocess.check_output([sys.executable, example], text=True)


def test_pacing_does_nothing_and_still_refuses_what_is_no_time():
    assert gpuev.pace_driver(True, warn_after=0.5, abort_after=float("inf")) is None
    for name in "warn_after", "abort_after":
        for bad in -1, -1e-12, float("nan"), "5", True:
            with pytest.raises((TypeError, ValueError), match=f"{name} must be a number"):
                gpuev.pace_driver(**{name: bad})
    with pytest.raises(TypeError, match="warn_after=30"):
        gpuev.pace_driver(30)
