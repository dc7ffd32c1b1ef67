"""On the fake driver and on a GPU."""

import time
import tracemalloc

import gpuev
import pytest
from conftest import eventually


def test_step_that_hangs_is_named_once(gpu):
    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(0.05, hangs.append) as watchdog:
        watchdog.mark("load", stream)
        watchdog.mark("attention", stream.hold())
        watchdog.mark("sample", stream.hold())
        eventually(lambda: hangs)
        time.sleep(0.15)
    [hang] = hangs
    assert hang._replace(age=0) == ("attention", stream, 0, None, "load") and hang.age > 0.05


def test_time_behind_earlier_steps_does_not_count(gpu):
    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(1, hangs.append) as watchdog:
        for step in range(15):
            watchdog.mark(step, stream.hold())
        for step in range(15):
            time.sleep(0.1)
            stream.page[0] = step + 1
    assert not hangs


def test_busy_stream_does_not_hide_a_hung_one(gpu):
    hung, busy, hangs = gpu.stream().hold(), gpu.stream(), []
    with gpuev.Watchdog(0.05, hangs.append) as watchdog:
        watchdog.mark("hung", hung)
        eventually(lambda: watchdog.mark("fine", busy) or hangs)
    assert [(hang.label, hang.last_finished) for hang in hangs] == [("hung", "fine")]


def test_it_logs_by_default_and_outlives_a_failing_callback(gpu, caplog):
    with gpuev.Watchdog(0.01) as plain, gpuev.Watchdog(0.01, lambda _: 1 / 0) as faulty:
        plain.mark("first", gpu.stream().hold())
        eventually(lambda: "step 'first'" in caplog.text)
        for label in "second", "third":
            faulty.mark(label, gpu.stream().hold())
            eventually(lambda: f"on_hang failed for: step '{label}'" in caplog.text)
    with pytest.raises(RuntimeError, match="closed"):
        plain.mark("late")


def test_graph_capture_is_not_disturbed(gpu):
    pending, capturing, hangs = gpu.stream().hold(), gpu.stream(), []
    with gpuev.Watchdog(0.02, hangs.append) as watchdog:
        watchdog.mark("outside", pending)
        capturing.begin_capture()
        watchdog.mark("inside", capturing.hold())
        eventually(lambda: hangs)
        capturing.end_capture()
    assert [(hang.label, hang.error) for hang in hangs] == [("outside", None)]


def test_memory_is_flat_over_a_million_marks_and_behind_a_hang(gpu):
    def resident_bytes():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * 4096

    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(0.05, hangs.append) as watchdog:
        for step in range(1_000_000):
            watchdog.mark(step, stream.handle)
            if step == 100_000:
                before = resident_bytes()
        assert resident_bytes() - before < 4 << 20 and not hangs

        # A real driver's queue blocks after some thousand records behind a kernel.
        if hasattr(gpu.library, "fake_control"):
            stream.hold()
            tracemalloc.start()
            for step in range(20_000):
                watchdog.mark(step, stream.handle)
            assert tracemalloc.get_traced_memory()[0] < 1 << 20
            tracemalloc.stop()
            eventually(lambda: hangs)
            assert hangs[0].label == 0
