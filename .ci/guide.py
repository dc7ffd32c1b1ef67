#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""usage: guide.py [gpu]. Follows docs/guide.md as a reader would, and compares what it prints.

Output that the guide shows "with a GPU" is compared only with that argument, which needs one.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STRICT = "cc -Wall -Wextra -Werror "


def run(command: str, folder: Path) -> str:
    command = re.sub(r"^cc ", STRICT, command)
    return subprocess.check_output(command, shell=True, cwd=folder, text=True, timeout=120)


def compare(command: str, shown: str, printed: str) -> None:
    """An ellipsis stands for the rest of a line, and 50 ms for anything from 45 up."""
    pattern = re.escape(shown).replace("…", ".+").replace("50", r"(4[5-9]|[5-9]\d|\d{3,})")
    if not re.fullmatch(pattern, printed):
        sys.exit(f"{command} printed\n{printed}where the guide shows\n{shown}")


def follow(folder: Path, gpu: bool) -> int:
    rebuild, runs = "", 0
    guide = (ROOT / "docs/guide.md").read_text(encoding="utf-8")
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", guide, re.M | re.S):
        if named := re.match(r"/\* (\S+) \*/", block):
            (folder / named[1]).write_text(block)
        elif language == "c":
            program = folder / "jobs.c"
            before, after = re.split(r"(?ms)^static void run\(.*?^}\n", program.read_text())
            program.write_text(before + block + after)
            run(rebuild, folder)
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.M):
                printed = run(command, folder)
                runs += 1
                rebuild = command if command.endswith("-o jobs") else rebuild
                if gpu or not command.endswith("# with a GPU"):
                    compare(command, shown, printed)
    return runs


with tempfile.TemporaryDirectory() as clone:
    for name in "examples", "include", "src":
        Path(clone, name).symlink_to(ROOT / name)
    Path(clone, "work").mkdir()
    print(f"the guide's {follow(Path(clone, 'work'), sys.argv[1:] == ['gpu'])} commands work")
