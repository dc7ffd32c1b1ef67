# SPDX-License-Identifier: MIT
"""The paced driver and its report on a hang, on the fake driver. test_model_hangs.py has a GPU."""

import os
import re
import signal
import subprocess
import sys

import pytest
from conftest import launcher

PRELUDE = """
import conftest, ctypes as c, gpuev, os, resource, signal, sys, threading, time
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
{pace}
gpu, libc = conftest.Driver(), c.CDLL(None)
memory, stream = gpu.make("cuMemAlloc_v2", c.c_size_t(4096)), gpu.stream()
def stuck_here(library=gpu.library):
    gpu.use(0); stream.hold(); library.cuMemFree_v2(memory)
def meanwhile(action):
    def act():
        conftest.eventually(gpu.control(9, c.c_int)); action()
    threading.Thread(target=act, daemon=True).start()
"""
WAYS = ["pace_driver", "gpuev-run"]


def start(program, way="pace_driver", environment=(), **seconds):
    command, pace = [sys.executable, "-c"], f"gpuev.pace_driver(**{seconds})"
    if way == "gpuev-run":
        options = [f"--{name.replace('_', '-')}={value}" for name, value in seconds.items()]
        command = [launcher(), *options, *command]
    return subprocess.Popen(
        [*command, PRELUDE.format(pace=pace if way == "pace_driver" else "") + program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=os.path.dirname(__file__),
        env={**os.environ, "FAKE_CUDA_WAITS": "spin", **dict(environment)},
    )


def ending_of(child):
    with child:
        try:
            said = child.communicate(timeout=60)[1]
        finally:
            child.kill()
    return child.returncode, said


def read_until(child, text):
    said = ""
    while text not in said:
        said += (line := child.stderr.readline())
        assert line, said
    return said


@pytest.mark.parametrize("frugal", [False, True])
def test_paced_wait_sleeps_and_ends_with_its_work(frugal):
    program = f"""
def sleeps():
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
    threading.Timer(0.5, stream.hold().release).start()
    gpu.call("cuStreamSynchronize", c.c_void_p(stream.handle))
    assert stream.is_done()
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before
spinning = sleeps()
assert gpuev.pace_driver(frugal={frugal}) is None
assert sleeps() > spinning + 10"""
    assert ending_of(start(program, way=None)) == (0, "")


def test_warning_names_the_wait_and_its_end():
    program = """
def worker():
    libc.prctl(15, b"a\\x1b[1m\\nb"); print(threading.get_native_id(), flush=True); stuck_here()
os.environ["RANK"] = "3\\x07"
threading.Thread(target=worker).start()
input(); stream.release()"""
    with start(program, warn_after=0.3, environment={"SLURM_PROCID": "0"}) as child:
        thread, said = child.stdout.readline().strip(), read_until(child, "in stuck_here")
        said += read_until(child, "  cuMemFree_v2 (")
        child.stdin.write("\n")
        child.stdin.flush()
        lines = (said + child.stderr.read()).splitlines()
    who = re.escape(f"thread {thread} (a?[1m?b) of rank 3?")
    began = re.search(rf": {who} has waited (\S+) s for the GPU$", lines[0])
    ended = re.search(rf": {who} has stopped waiting, after (\S+) s$", lines[-1])
    assert child.returncode == 0 and 0.3 <= float(began[1]) <= float(ended[1])
    assert all(re.match(rf"gpuev: python[\d.]*\[{child.pid}\]: ", line) for line in lines)
    assert not any("in <module>" in line for line in lines)


# Opening a FIFO as a library holds both the GIL and the dynamic linker's lock for good.
OBSTACLES = {
    "nothing": "stuck_here()",
    "it holds the GIL": "stuck_here(c.PyDLL(os.environ['GPUEV_DRIVER']))",
    "another holds the GIL": "meanwhile(lambda: c.PyDLL(None).sleep(100)); stuck_here()",
    "another holds the linker": "meanwhile(lambda: c.CDLL(os.environ['FIFO'])); stuck_here()",
    "another holds stdio": """
def lock(): libc.flockfile(c.c_void_p.in_dll(libc, "stderr")); time.sleep(100)
meanwhile(lock); stuck_here()""",
    "it is no thread of Python's": """
def stuck_here():
    thread = c.c_ulong(); stream.hold()
    wait = gpu.library.cuStreamSynchronize
    libc.pthread_create(c.byref(thread), None, wait, c.c_void_p(stream.handle))
    libc.pthread_join(thread, None)
stuck_here()""",
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_report_has_the_python_line_and_the_abort_follows(way, obstacle, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    child = start(OBSTACLES[obstacle], way, {"FIFO": str(fifo)}, warn_after=0.2, abort_after=0.5)
    status, said = ending_of(child)
    warning, abort = said.split("; aborting\n")
    assert status == -signal.SIGABRT and "  cu" in warning and "  cu" in abort
    assert "in stuck_here" in warning and "in stuck_here" in abort


def test_line_is_exact_and_its_names_are_plain_text():
    program = r"""
code = "def \u00e9():\n\n    stuck_here()\ndef \u0101(): \u00e9()\n\u0101()"
exec(compile(code, "a\n\U0001f600.py", "exec"))"""
    said = ending_of(start(program, abort_after=0.1))[1]
    for place in r"3 in \xe9", r"4 in \u0101", "5 in <module>":
        assert rf'File "a\x0a\U0001f600.py", line {place}' in said


@pytest.mark.parametrize("way", WAYS)
def test_warning_harms_no_thread_that_is_running_python(way):
    program = """
def churn(depth=0):
    while not depth and not over: churn(1)
    if 0 < depth < 60: eval(compile("churn(depth + 1)", "new", "eval"), globals(), locals())
over, thread = False, c.c_ulong()
threading.Thread(target=churn).start()
for _ in range(60):
    stream.hold()
    wait = gpu.library.cuStreamSynchronize
    libc.pthread_create(c.byref(thread), None, wait, c.c_void_p(stream.handle))
    time.sleep(0.02); stream.release(); libc.pthread_join(thread, None)
over = True
try: os.wait()
except ChildProcessError: print("no child is left", file=sys.stderr)"""
    status, said = ending_of(start(program, way, warn_after=0.005))
    assert status == 0 and "has stopped waiting" in said and said.endswith("no child is left\n")


def test_each_thread_that_hangs_gets_its_own_stack():
    program = """
for number in range(4):
    exec(f"def stuck_{number}(): gpu.call('cuStreamSynchronize', c.c_void_p(stream.hold().handle))")
    threading.Thread(target=globals()[f"stuck_{number}"], daemon=True).start()
input(); os._exit(0)"""
    with start(program, warn_after=0.3) as child:
        stacks = [read_until(child, " in stuck_") for _ in range(4)]
        child.kill()
    assert sorted(stack[-2] for stack in stacks) == list("0123")


@pytest.mark.parametrize(
    "damage",
    [
        "os.close(2)",
        "r, w = os.pipe(); os.dup2(w, 2); os.close(r)\n"
        "signal.signal(signal.SIGPIPE, signal.SIG_DFL)",
        "import faulthandler; faulthandler.enable(2); r, w = os.pipe(); os.dup2(w, 2)\n"
        "meanwhile(lambda: os.write(2, bytes(1 << 22)))",
    ],
    ids=["closed", "broken", "full"],
)
def test_standard_error_neither_kills_nor_stops_the_abort(damage):
    child = start(f"{damage}\nstuck_here()", warn_after=0.2, abort_after=0.5)
    assert ending_of(child)[0] == -signal.SIGABRT


@pytest.mark.parametrize("way", WAYS)
def test_no_false_alarm(way):
    program = """
time.sleep(1.2)
for _ in range(24):
    threading.Timer(0.05, stream.hold().release).start()
    gpu.call("cuStreamSynchronize", c.c_void_p(stream.handle))
def advance():
    for number in range(stream.page[0], stream.page[0] + 24):
        time.sleep(0.05); stream.page[0] = number + 1
threading.Thread(target=advance).start()
for _ in range(1020 + 24): stream.hold()"""
    assert ending_of(start(program, way, warn_after=1, abort_after=1)) == (0, "")


def test_later_call_keeps_an_alarm_unless_it_turns_it_off():
    program = """
gpuev.pace_driver(); gpuev.pace_driver(abort_after=0)
meanwhile(lambda: (input(), time.sleep(0.5), stream.release())); stuck_here()"""
    child = start(program, warn_after=0.1, abort_after=0.2)
    read_until(child, "has waited")
    child.stdin.write("\n")
    child.stdin.flush()
    assert ending_of(child)[0] == 0


def test_it_leaves_the_programs_signals_alone():
    program = """
def handlers():
    return [line for line in open("/proc/self/status") if line.startswith(("SigCgt", "SigBlk"))]
threading.Thread().start()
before = handlers()
gpuev.pace_driver(warn_after=0.01, abort_after=100)
meanwhile(lambda: (time.sleep(0.3), stream.release())); stuck_here()
assert handlers() == before and signal.alarm(0) == 0"""
    assert ending_of(start(program))[0] == 0
