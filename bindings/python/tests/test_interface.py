"""What a user reads and what tools see, and the kinds of interpreter."""

import pydoc
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import gpuev
import pytest
from conftest import run_program

FUNCTIONS = """available describe device_count finished pace_driver synchronize timer wait
wait_all wait_any""".split()


def test_star_import_gives_every_name():
    names = {}
    exec("from gpuev import *", names)
    classes = ["Error", "Event", "Hang", "HOST", "Status", "Stream", "Watchdog"]
    assert set(names) == {"__builtins__", *FUNCTIONS, *classes}


def test_help_reaches_the_functions_at_once():
    first_page = pydoc.render_doc(gpuev, renderer=pydoc.plaintext).splitlines()[:40]
    assert "FUNCTIONS" in first_page
    assert all(f"    {name}(" in pydoc.plaintext.docmodule(gpuev) for name in FUNCTIONS)


def test_remedies_do_not_depend_on_names_of_c():
    untimed = gpuev.Event(timing=True).record()
    for attempt in (
        lambda: gpuev.wait(0x1000),
        lambda: gpuev.Event().record(0x1000),
        lambda: untimed.elapsed(untimed),
    ):
        with pytest.raises(gpuev.Error) as caught:
            attempt()
        assert not re.search(r"GPUEV_(?!DRIVER|MODE|\w+ in C)|gpuev_", str(caught.value))


@pytest.mark.skipif(not shutil.which("mypy"), reason="needs mypy")
def test_type_checker_rejects_what_is_no_work(tmp_path):
    good = ["wait()", "wait(4096, 5.0)", "wait(Event().record(Stream(0, 1)))", "wait(HOST)"]
    lines = ["from gpuev import Event, HOST, Stream, wait", "wait(5.0)", "wait('cuda:0')", *good]
    (tmp_path / "user.py").write_text("\n".join(lines))
    shutil.copytree(Path(gpuev.__file__).parent, tmp_path / "gpuev")
    said = subprocess.run(
        ["mypy", "--strict", "user.py"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert re.findall(r"^(\S+): error", said, re.M) == ["user.py:2", "user.py:3"]


def test_error_is_caught_in_a_sub_interpreter():
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    pytest.importorskip(name)
    program = f'''
import {name} as interpreters
interpreter = interpreters.create()
interpreters.run_string(interpreter, """
import gpuev
try: gpuev.wait(0x1000)
except gpuev.Error: print("inner", flush=True)""")
interpreters.destroy(interpreter)
try: gpuev.wait(0x1000)
except gpuev.Error: print("outer")'''
    assert run_program(program).split() == ["inner", "outer"]


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_import_leaves_the_gil_off():
    assert run_program("print(sys._is_gil_enabled())") == "False\n"
