"""The watchdog with no GPU: nesting, threads, tasks, the GIL, and abort."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import gpuev
import pytest
from conftest import eventually, run_program

# A call through PyDLL keeps the GIL.
STUCK = """
import ctypes, gpuev, resource, sys, threading, time
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
def stuck_here(): {call}
with gpuev.Watchdog(0.5, {on_hang}, abort={abort}) as watchdog:
    with watchdog.step(("load", 1)): pass
    with watchdog.step("outer"), watchdog.step("inner"): stuck_here()
"""


def stuck_program(**parts):
    command = [sys.executable, "-u", "-c", STUCK.format(**parts)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.fixture
def hangs():
    return []


@pytest.fixture
def watchdog(hangs):
    with gpuev.Watchdog(0.4, hangs.append) as watchdog:
        yield watchdog


def labels(hangs):
    return [hang.label for hang in hangs]


def test_block_that_never_ends_is_reported_once_by_its_innermost_step(watchdog, hangs):
    with watchdog.step("outer"):
        with watchdog.step("done"):
            pass
        with watchdog.step("middle"), watchdog.step("inner"):
            eventually(lambda: hangs)
            time.sleep(0.5)
    [hang] = hangs
    where = "block", "MainThread", ("middle", "outer"), ()
    assert hang._replace(age=0) == ("inner", gpuev.Stream(0), 0, None, "done", *where)
    assert hang.age > 0.4


@pytest.mark.parametrize("outer, inner", [(600, None), (None, 600)])
def test_step_that_compiles_may_take_longer(watchdog, hangs, outer, inner):
    with watchdog.step("batch", timeout=outer), watchdog.step("model"):
        with watchdog.step("forward", timeout=inner), watchdog.step("layer"):
            time.sleep(0.9)
    with watchdog.step("next"):
        eventually(lambda: hangs)
    assert labels(hangs) == ["next"]


def test_outer_step_is_watched_again_after_a_longer_inner_one(watchdog, hangs):
    with watchdog.step("batch"):
        with watchdog.step("compile", timeout=600):
            time.sleep(0.6)
        assert not hangs
        eventually(lambda: hangs)
    assert labels(hangs) == ["batch"]


def test_step_may_have_a_shorter_timeout(hangs):
    with gpuev.Watchdog(600, hangs.append) as watchdog:
        with watchdog.step("outer"), watchdog.step("brief", timeout=0.05):
            eventually(lambda: hangs)
        for bad in 0, -1, float("nan"), "5":
            with pytest.raises((TypeError, ValueError), match="number"):
                watchdog.step("never", timeout=bad)
    assert labels(hangs) == ["brief"]


def test_time_between_steps_is_no_hang_even_after_an_exception(watchdog, hangs):
    with pytest.raises(KeyError), watchdog.step("fails"):
        raise KeyError
    time.sleep(0.6)
    with watchdog.step("next"):
        time.sleep(0.05)
    watchdog.close()
    assert not hangs


def test_inner_steps_do_not_extend_the_outer_one(watchdog, hangs):
    def inner():
        with watchdog.step("inner"):
            return hangs

    with watchdog.step("endless"):
        eventually(inner)
    assert hangs[0].age > 0.4


def test_each_thread_is_watched_and_none_hides_another(watchdog, hangs):
    def hang(label):
        with watchdog.step(label):
            over.wait(30)

    def work():
        with watchdog.step("fine"):
            return len(hangs) >= 3

    over = threading.Event()
    for label in "abc":
        threading.Thread(target=hang, args=[label]).start()
    eventually(work)
    over.set()
    assert sorted(labels(hangs)) == list("abc")


def test_tasks_that_take_turns_do_not_nest(watchdog, hangs):
    async def request(label):
        with watchdog.step("request"), watchdog.step(label):
            while len(hangs) < 2:
                await asyncio.sleep(0.01)

    async def main():
        await asyncio.wait_for(asyncio.gather(request("a"), request("b")), 20)

    asyncio.run(main())
    assert labels(hangs) == ["a", "b"]


def test_refused_stream_is_reported_with_its_step(watchdog, hangs):
    with watchdog.step("on the CPU"):
        pass
    with watchdog.step("on a GPU", 0x1000):
        pass
    eventually(lambda: hangs)
    assert [(h.label, h.error.status, h.last_finished) for h in hangs] == [
        ("on a GPU", gpuev.Status.NO_GPU, None)
    ]


def test_labels_are_let_go_and_never_asked_for_their_text(watchdog):
    label = type("Tensor", (), dict(__repr__=None))()
    alive = weakref.ref(label)
    with watchdog.step((label, 1)):
        del label
    watchdog.close()
    assert not alive()


def test_on_hang_may_close_the_watchdog():
    closed = threading.Event()
    with gpuev.Watchdog(0.01, lambda _: (watchdog.close(), closed.set())) as watchdog:
        with watchdog.step("hung"):
            assert closed.wait(20)


def test_report_goes_to_standard_error_while_the_gil_is_held():
    # With no GIL in the build, an on_hang that never returns has the same effect.
    with stuck_program(
        call="ctypes.PyDLL(None).sleep(60)", on_hang="lambda _: time.sleep(60)", abort=False
    ) as program:
        line = program.stdout.readline()
        running = program.poll() is None
        program.kill()
    assert running and line.startswith("gpuev: step 'inner' is unfinished after")
    assert "the last step to finish on stream 0x0 was ('load', 1)" in line


@pytest.mark.parametrize(
    "call, on_hang",
    [
        ("ctypes.PyDLL(None).sleep(60)", "None"),
        ("time.sleep(60)", "lambda hang: print('told of', hang.label)"),
        ("time.sleep(60)", "lambda hang: (print('told of', hang.label), time.sleep(60))"),
    ],
)
def test_abort_ends_the_process_with_every_stack(call, on_hang):
    with stuck_program(call=call, on_hang=on_hang, abort=True) as program:
        said = program.communicate(timeout=40)[0]
    assert program.returncode == -signal.SIGABRT and "gpuev: step 'inner'" in said
    assert on_hang == "None" or said.startswith("told of inner")
    assert "Fatal Python error" in said
    assert "in stuck_here" in said


def test_abort_needs_no_reader_of_standard_error():
    program = STUCK.format(call="sys.stderr.write('x' * 2**22)", on_hang="None", abort=True)
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as child:
        try:
            assert child.wait(60) == -signal.SIGABRT
        finally:
            child.kill()


@pytest.mark.parametrize("on_hang", ["None", "lambda _: 1 / 0"])
def test_report_gets_out_after_logging_is_configured(on_hang):
    call = "import logging.config; logging.config.dictConfig(dict(version=1)); time.sleep(3)"
    with stuck_program(call=call, on_hang=on_hang, abort=False) as program:
        said = program.communicate(timeout=60)[0]
    assert "step 'inner' on Stream" in said
    assert ("ZeroDivisionError" in said) == (on_hang != "None")


def test_async_on_hang_is_an_error_and_loses_no_report(caplog):
    async def alert(hang):
        pass

    with pytest.raises(TypeError, match="cannot be async"):
        gpuev.Watchdog(1, alert)
    with gpuev.Watchdog(0.01, lambda hang: alert(hang)) as watchdog, watchdog.step("hung"):
        eventually(lambda: "step 'hung'" in caplog.text and "cannot be async" in caplog.text)


def test_time_for_which_the_process_was_stopped_is_no_hang():
    program = """
import gpuev, os, queue, signal, time
hangs = queue.Queue()
with gpuev.Watchdog(2, hangs.put) as watchdog, watchdog.step("stopped, and then hung"):
    began = time.monotonic()
    os.kill(os.getpid(), signal.SIGSTOP)
    hangs.get(timeout=60)
    print(time.monotonic() - began)"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as child:
        os.waitpid(child.pid, os.WUNTRACED)
        time.sleep(3)
        child.send_signal(signal.SIGCONT)
        assert float(child.communicate(timeout=90)[0]) > 4.5


def test_healthy_program_is_not_aborted_and_need_not_close():
    program = """
watchdog = gpuev.Watchdog(5, abort=True)
with watchdog.step("forks"):
    child = os.fork()
if not child:
    try: watchdog.step("in the child").__enter__()
    except RuntimeError as error: print("parent process" in str(error))
    sys.exit(watchdog.close())
print(os.wait()[1])"""
    assert run_program(program).split() == ["True", "0"]


def test_an_exit_handler_may_take_a_step():
    program = """import atexit
@atexit.register
def save():
    with watchdog.step("save"): print("saved")
watchdog = gpuev.Watchdog(30)"""
    assert run_program(program) == "saved\n"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="isolated interpreters have no threads")
@pytest.mark.parametrize("ending", ["watchdog.close()", ""])
def test_it_works_in_an_isolated_interpreter(ending):
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    program = f'''
import {name} as interpreters
interpreter = interpreters.create()
failure = interpreters.run_string(interpreter, """
import gpuev, queue
hangs = queue.Queue()
watchdog = gpuev.Watchdog(0.05, hangs.put)
with watchdog.step("inside"): print(hangs.get(timeout=20).label, flush=True)
{ending}""")
interpreters.destroy(interpreter)
print(failure)'''
    assert run_program(program).split() == ["inside", "None"]
