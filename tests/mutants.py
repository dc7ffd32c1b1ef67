# SPDX-License-Identifier: MIT
"""Measures the tests: breaks the Linux and CUDA code at random, one place at a time, and counts
the breaks that the suite notices. `make mutants` runs it, and docs/contributing.md explains it.
"""
import argparse
import os
import queue
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

# No test here runs the first four. The last sends signals, which a break could aim anywhere.
SPARED = re.compile(r"/hip/|/windows/|/portable\.c|/plain\.c|/isolate\.c")

NOT_CODE = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|^#(?:\\\n|[^\n])*""",
                      re.S | re.M)
FUNCTION_BODY = re.compile(r"^\{$.*?^\}$", re.S | re.M)
CONDITION = re.compile(r"\b(?:if|while) \(")
COMPARISON = re.compile(r"(?<= )[<>]=?(?=\s)")
# A call, an assignment or a jump that begins a line. No declaration has this form.
STATEMENT = re.compile(r"(?:[;{}):]|\belse|\bdo)\s*\n +((?:break|continue|return);|"
                       r"(?!(?:if|while|for|switch|return)\b)[*(]*[\w.>\[\]()-]+"
                       r"(?:\(|\+\+| [-+*|&]?=\s)[^;]*(?=;))")

# Broken code can do anything, so it runs without privileges and under these caps. Its own
# process namespace hides every other process from it, and ends whatever it leaves running.
CONFINED = ["unshare", "--map-current-user", "--pid", "--kill-child", "--mount-proc",
            "timeout", "--kill-after=5", "900", "prlimit", "--core=0", "--cpu=300",
            f"--data={2 << 30}", f"--fsize={1 << 28}", "--nproc=1000"]
UNPRIVILEGED = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"]

# As under CI's sanitizers, an index out of bounds is a failure even where it does no visible harm.
CFLAGS = "CFLAGS=-O0 -fsanitize=bounds -fsanitize-undefined-trap-on-error"
TARGETS = ["tests/suite", "tests/fake/libcuda.la", "tests/fake/stub/libcuda.la",
           "tests/fake/forwarder/libcuda.la", "tests/hostile/guest.la",
           "tests/fake/lookalike/hook.la", "tests/fake/lookalike/pointers.la"]


class Break(NamedTuple):
    file: Path
    start: int
    end: int
    replacement: str


def closing_bracket(code: str, at: int) -> int:
    depth = 1
    while depth:
        depth += {"(": 1, ")": -1}.get(code[at], 0)
        at += 1
    return at - 1


def possible_breaks(root: Path, file: Path) -> Iterator[Break]:
    text = (root / file).read_text()
    code = NOT_CODE.sub(lambda match: re.sub(r".", " ", match[0]), text)
    for body in FUNCTION_BODY.finditer(code):
        for match in CONDITION.finditer(code, *body.span()):
            end = closing_bracket(code, match.end())
            yield Break(file, match.end(), end, f"!({text[match.end():end]})")
        for match in COMPARISON.finditer(code, *body.span()):
            yield Break(file, *match.span(), match[0][0] + ("" if "=" in match[0] else "="))
        for match in STATEMENT.finditer(code, *body.span()):
            yield Break(file, *match.span(1), ";" if match[1].endswith(";") else "(void)0")


def start(tree: Path, output: int, *command: str) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        (UNPRIVILEGED if os.getuid() == 0 else []) + CONFINED + list(command), cwd=tree,
        env={"PATH": os.environ["PATH"], "TEST_SECONDS": "20"}, stdin=subprocess.DEVNULL,
        stdout=output, stderr=subprocess.STDOUT, text=True, errors="replace",
        start_new_session=True)


def succeeds(tree: Path, *command: str) -> bool:
    return start(tree, subprocess.DEVNULL, *command).wait() == 0


def failing_test(tree: Path) -> Optional[str]:
    """Names a test that fails twice running, so that a busy machine is not taken for a catch."""
    with start(tree, subprocess.PIPE, "tests/suite", "fake") as suite:
        for line in suite.stdout or ():
            failure = re.match(r"FAIL: (\w+)", line)
            if failure and not succeeds(tree, "env", f"CK_RUN_CASE={failure[1]}", "tests/suite",
                                        "fake"):
                suite.kill()
                return failure[1]
    for script in "info.sh", "linking.sh":
        command = ("sh", "-c", f"make tools/gpuev-info && CC=cc tests/scripts/{script}")
        if not (succeeds(tree, *command) or succeeds(tree, *command)):
            return script
    return None


def build(source: Path, tree: Path) -> Path:
    shutil.copytree(source, tree)
    if os.getuid() == 0:
        subprocess.run(["chown", "-R", "65534:65534", tree], check=True)
    if not (succeeds(tree, "./configure", "--without-cuda", "--without-hip", "--disable-static",
                     CFLAGS, "CXX=no") and succeeds(tree, "make", *TARGETS)):
        sys.exit(f"mutants: the unbroken code does not build in {tree}")
    return tree


def try_break(change: Break, trees: "queue.Queue[Path]") -> str:
    tree = trees.get()
    file = tree / change.file
    text = file.read_text()
    try:
        file.write_text(text[:change.start] + change.replacement + text[change.end:])
        if not succeeds(tree, "make", *TARGETS):
            outcome, test = "unbuildable", None
        else:
            test = failing_test(tree)
            outcome = "caught" if test else "SURVIVED"
    finally:
        file.write_text(text)
        trees.put(tree)
    line = text.count("\n", 0, change.start) + 1
    old, new = (" ".join(part.split())[:70]
                for part in (text[change.start:change.end], change.replacement))
    print(f"{outcome} {change.file}:{line}: {old} -> {new}", f"[{test}]" * bool(test), flush=True)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an unpacked release, which is only read")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--only", default="", help="a pattern for the files to break")
    options = parser.parse_args()

    root = options.source
    files = sorted(path.relative_to(root) for path in root.glob("src/**/*.[ch]"))
    breaks = [change for file in files
              if re.search(options.only, str(file)) and not SPARED.search(str(file))
              for change in possible_breaks(root, file)]
    random.Random(options.seed).shuffle(breaks)
    print(f"seed {options.seed}: drawing {options.count} of {len(breaks)} breaks", flush=True)

    outcomes: "Counter[str]" = Counter()
    trees: "queue.Queue[Path]" = queue.Queue()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        os.chmod(folder, 0o755)
        for tree in pool.map(lambda n: build(root, Path(folder, str(n))), range(options.jobs)):
            trees.put(tree)
        if test := failing_test(tree):
            sys.exit(f"mutants: {test} fails on the unbroken code")
        while breaks and (left := options.count - outcomes["caught"] - outcomes["SURVIVED"]):
            outcomes.update(pool.map(lambda change: try_break(change, trees), breaks[:left]))
            del breaks[:left]
    print(f"seed {options.seed}: {outcomes['caught']} caught, {outcomes['SURVIVED']} survived")


if __name__ == "__main__":
    main()
