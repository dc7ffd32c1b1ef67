"""Steps with GPU work, on the fake driver and on a GPU. test_steps.py has those with none."""

import ctypes as c
import subprocess
import threading
import time
import weakref
from contextlib import ExitStack

import gpuev
import pytest
from conftest import HOST, Driver, Stream, eventually, run_program


def launch(watchdog, label, stream):
    with watchdog.step(label, stream):
        stream.hold()


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * 4096


def test_step_that_hangs_is_named_once(gpu):
    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        with watchdog.step("load", stream):
            pass
        launch(watchdog, "attention", stream)
        with watchdog.step("sample", stream):
            eventually(lambda: hangs)
            time.sleep(0.4)
    [hang] = hangs
    assert hang[:2] == ("attention", stream) and hang.age > 0.3 and not hang.error
    assert (hang.last_finished, hang.late, hang.thread) == ("load", "work", "MainThread")


def test_report_names_the_inner_step_whose_work_is_stuck(gpu):
    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(0.5, hangs.append) as watchdog:
        with watchdog.step("model", stream):
            for layer in range(4):
                launch(watchdog, layer, stream)
        for layer in 1, 2:
            stream.page[0] = layer
            eventually(lambda: len(hangs) == layer)
    assert [(hang.label, hang.last_finished) for hang in hangs] == [(1, 0), (2, 1)]


def test_time_behind_earlier_steps_does_not_count(gpu):
    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(1, hangs.append) as watchdog:
        for step in range(15):
            with watchdog.step("outer", stream):
                launch(watchdog, step, stream)
        with watchdog.step("open meanwhile", stream):
            for step in range(15):
                time.sleep(0.1)
                stream.page[0] = step + 1
    assert not hangs


def test_busy_stream_does_not_hide_a_hung_one(gpu):
    def work():
        with watchdog.step("fine", busy):
            return hangs

    hung, busy, hangs = gpu.stream(), gpu.stream(), []
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        with watchdog.step("before", hung):
            pass
        time.sleep(0.1)
        launch(watchdog, "hung", hung)
        eventually(work)
    assert [(hang.label, hang.last_finished) for hang in hangs] == [("hung", "before")]


# The bystander began first, so it is overdue first.
BYSTANDER = """
import conftest, resource, threading, time
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.dup2(1, 2)
gpu = conftest.Driver()
idle, busy, began = gpu.stream(), gpu.stream(), threading.Event()
def load():
    with watchdog.step("load", idle, timeout=2): began.set(); time.sleep(60)
def tell(hang):
    for each in hang, *hang.others:
        print((each.label, each.inside, each.thread, each.late, each.last_finished), flush=True)
    print(hang, flush=True)
watchdog = gpuev.Watchdog(50, tell, abort=True)
threading.Thread(target=load, name="loader\\x1b", daemon=True).start()
began.wait()
with watchdog.step("epoch", busy), watchdog.step("batch", busy):
    with watchdog.step("embed", busy): pass
    for label in "attention", *range(20):
        with watchdog.step(label, busy): busy.hold()
    with watchdog.step("sample", busy): time.sleep(60)
"""


def test_abort_names_the_culprit_beside_the_bystander():
    with pytest.raises(subprocess.CalledProcessError) as caught:
        run_program(BYSTANDER)
    said, inside = caught.value.output.splitlines(), ("batch", "epoch")
    assert list(map(eval, said[:23])) == [
        ("load", (), "loader\x1b", "block", None),
        ("attention", inside, "MainThread", "work", "embed"),
        ("sample", inside, "MainThread", "block", "embed"),
        *[(label, inside, "MainThread", "queued", "embed") for label in range(20)],
    ]
    for form, count in ("", 16), ("gpuev: ", 22):
        assert sum(line.startswith(f"{form}also, step ") for line in said) == count
        [culprit] = [line for line in said if line.startswith(f"{form}also, step 'attention'")]
        assert "its GPU work has not ended" in culprit and culprit.endswith("was 'embed'")
        assert "thread 'MainThread', inside 'batch', inside 'epoch';" in culprit
    assert "also, 6 more steps are unfinished" in said
    assert not any("\x1b" in line for line in said if line.startswith(("step", "also", "gpuev:")))


def test_streams_that_are_no_longer_used_are_forgotten(gpu):
    def labels_alive():
        with watchdog.step("lets go of what is spent"):
            return len(alive)

    labels = [type("Label", (), {})() for _ in range(200)]
    alive = weakref.WeakSet(labels)
    with gpuev.Watchdog(60) as watchdog:
        while labels:
            with watchdog.step(labels.pop(), gpu.stream()):
                pass
        eventually(lambda: labels_alive() < 100)


def test_end_of_the_watchdog_does_not_hide_a_hang_in_the_last_step(gpu):
    hung, slow, hangs = gpu.stream(), gpu.stream(), []
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        launch(watchdog, "last", hung)
        launch(watchdog, "behind it", hung)
    assert [hang.label for hang in hangs] == ["last"]

    with gpuev.Watchdog(600, hangs.append) as watchdog:
        launch(watchdog, "slow", slow)
        threading.Timer(0.1, slow.release).start()
    assert slow.is_done() and len(hangs) == 1


def test_close_and_an_exception_wait_for_no_work(gpu):
    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(30, hangs.append) as watchdog:
        launch(watchdog, "closed", stream)
        watchdog.close()
    with pytest.raises(KeyError), gpuev.Watchdog(30, hangs.append) as watchdog:
        launch(watchdog, "interrupted", stream)
        raise KeyError
    assert not hangs


def test_it_logs_by_default_and_outlives_a_failing_callback(gpu, caplog):
    with gpuev.Watchdog(0.01) as plain, gpuev.Watchdog(0.01, lambda _: 1 / 0) as faulty:
        launch(plain, "first", gpu.stream())
        eventually(lambda: "step 'first'" in caplog.text)
        for label in "second", "third":
            launch(faulty, label, gpu.stream())
            eventually(lambda: f"on_hang failed for: step '{label}'" in caplog.text)
    with pytest.raises(RuntimeError, match="closed"):
        launch(plain, "late", gpu.stream())


def test_graph_capture_is_not_disturbed(gpu):
    pending, capturing, hangs = gpu.stream(), gpu.stream(), []
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        launch(watchdog, "outside", pending)
        capturing.begin_capture()
        launch(watchdog, "inside", capturing)
        eventually(lambda: hangs)
        capturing.end_capture()
    assert [(hang.label, hang.error) for hang in hangs] == [("outside", None)]


def test_memory_is_flat_over_many_steps_and_behind_a_hang(gpu):
    def growth_over(steps):
        for step in range(steps):
            with watchdog.step(step, stream.handle):
                if step == steps // 10:
                    before = resident_bytes()
        return resident_bytes() - before

    stream, hangs = gpu.stream(), []
    with gpuev.Watchdog(2, hangs.append) as watchdog:
        assert growth_over(200_000) < 4 << 20 and not hangs

        # A real driver's queue blocks after some thousand records behind a kernel.
        if HOST == "fake":
            live_events = gpu.control(6, c.c_long)
            before = live_events()
            stream.hold()
            assert growth_over(20_000) < 4 << 20 and live_events() - before < 1100
            eventually(lambda: hangs)
            assert hangs[0].label == 0


def fill(watchdog: gpuev.Watchdog, stream: Stream) -> None:
    """Leaves room for one more ended step, behind a kernel that may take long."""
    with watchdog.step("first", stream, timeout=600):
        stream.hold()
    for number in range(1022):
        with watchdog.step(number, stream):
            pass


@pytest.mark.parametrize("around", ["nothing", "an open step", "an ended step", "another stream's"])
@pytest.mark.parametrize("timeout", [600, float("inf")])
def test_replaced_step_keeps_its_longer_timeout(gpu: Driver, around: str, timeout: float) -> None:
    stream, other = gpu.stream(), gpu.stream()
    hangs: list[gpuev.Hang] = []
    with gpuev.Watchdog(0.2, hangs.append) as watchdog, ExitStack() as outer:
        fill(watchdog, stream)
        if around != "nothing":
            where = other.hold() if around == "another stream's" else stream
            outer.enter_context(watchdog.step("outer", where))
        with watchdog.step("slow", stream, timeout=timeout):
            stream.hold()
        if around != "an open step":
            outer.close()
        for label in "ab":
            launch(watchdog, label, stream)
        stream.page[0] = 1
        time.sleep(1.2)
        stream.release()
        other.release()
    assert not hangs


def test_replaced_step_passes_on_the_timeout_of_one_inside_it(gpu: Driver) -> None:
    stream, other = gpu.stream(), gpu.stream()
    hangs: list[gpuev.Hang] = []
    with gpuev.Watchdog(0.2, hangs.append) as watchdog:
        fill(watchdog, stream)
        with watchdog.step("outer", gpuev.HOST):
            with watchdog.step("middle", stream), watchdog.step("slow", other, timeout=600):
                stream.hold(), other.hold()
            launch(watchdog, "next", stream)
            stream.page[0] = 1
            time.sleep(1.2)
        stream.release()
        other.release()
    assert not hangs


def test_replaced_steps_keep_their_time_and_are_still_watched(gpu: Driver) -> None:
    stream = gpu.stream()
    hangs: list[gpuev.Hang] = []
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        fill(watchdog, stream)
        for label in "abcde":
            launch(watchdog, label, stream)
        stream.page[0] = 1
        eventually(lambda: hangs)
    assert hangs[0].label == "e" and hangs[0].age > 1.5


def test_replaced_steps_do_not_extend_the_outer_one(gpu: Driver) -> None:
    stream = gpu.stream()
    hangs: list[gpuev.Hang] = []
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        fill(watchdog, stream)
        with watchdog.step("outer", gpuev.HOST):
            for label in range(200):
                launch(watchdog, label, stream)
            eventually(lambda: hangs)
        stream.release()
    assert hangs[0].inside == ("outer",)


def test_step_with_work_on_a_second_stream_is_not_replaced(gpu, monkeypatch):
    stream, other, hangs = gpu.stream(), gpu.stream(), []
    both = ((stream.handle, 0), (other.handle, 0)), None
    monkeypatch.setattr("gpuev._watchdog.current_streams", lambda for_step: both)
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        fill(watchdog, stream)
        with watchdog.step("two frameworks"):
            other.hold()
        launch(watchdog, "next", stream)
        stream.release()
        eventually(lambda: hangs)
    assert hangs[0].label == "two frameworks"
