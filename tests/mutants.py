# SPDX-License-Identifier: MIT
"""Measures the tests: breaks the Linux and CUDA code at random, one place at a time, and counts
the breaks that the suite notices. `make mutants` runs it, and docs/contributing.md explains it.
"""
import argparse
import json
import os
import queue
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, List, NamedTuple, Optional, Set, Tuple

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
            f"--fsize={1 << 28}", "--nproc=4000"]
UNPRIVILEGED = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"]
MOST_DATA = 6 << 30  # beyond what AddressSanitizer reserves; each thread's stack counts

SANITIZED = "cc -fsanitize=address,bounds -fsanitize-undefined-trap-on-error"
COVERED = "cc --coverage -fprofile-update=atomic"
# A break is built into the suite first. Few need these too, which have further copies of it.
OTHER_TARGETS = ["tests/fake/libcuda.la", "tests/fake/stub/libcuda.la",
                 "tests/fake/forwarder/libcuda.la", "tests/hostile/guest.la",
                 "tests/fake/lookalike/hook.la", "tests/fake/lookalike/pointers.la",
                 "tests/paced/libcuda.la", "tests/paced/late.la", "tools/gpuev-info"]
USES_A_COPY = re.compile(r"GUEST_PLUGIN|LATE_PLUGIN|SHARED_GPUEV")
FILES_AT_ONCE = 4  # the tests mostly sleep


class TestFile(NamedTuple):
    name: str
    seconds: float
    lines: Set[Tuple[str, int]]  # of the library, that it runs
    uses_a_copy: bool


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


def reserved_by_the_sanitizer() -> int:
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    status = subprocess.check_output(["cat", "/proc/self/status"], text=True,
                                     env={"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"})
    return int(status.split("VmData:")[1].split()[0]) << 10


CONFINED.append(f"--data={reserved_by_the_sanitizer() + MOST_DATA}")


def start(tree: Path, output: int, *command: str) -> "subprocess.Popen[str]":
    return subprocess.Popen(
        (UNPRIVILEGED if os.getuid() == 0 else []) + CONFINED + list(command), cwd=tree,
        env={"PATH": os.environ["PATH"], "TEST_SECONDS": "15", "TEST_OPERATIONS": "4000"},
        stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT, text=True,
        errors="replace", start_new_session=True)


def succeeds(tree: Path, *command: str) -> bool:
    return start(tree, subprocess.DEVNULL, *command).wait() == 0


def failing_test(tree: Path, files: List[TestFile]) -> Optional[str]:
    """Names a test that fails twice running, so that a busy machine is not taken for a catch."""
    caught: List[str] = []
    running: List["subprocess.Popen[str]"] = []
    lock = threading.Lock()

    def failures(choice: str) -> Iterator[str]:
        with lock:
            if caught:
                return
            running.append(suite := start(tree, subprocess.PIPE, "env", choice, "tests/suite",
                                          "fake"))
        with suite:
            for line in suite.stdout or ():
                if failure := re.match(r"FAIL: (\w+)", line):
                    yield failure[1]

    def run(file: TestFile) -> None:
        for test in failures(f"CK_RUN_SUITE={file.name}"):
            for _ in failures(f"CK_RUN_CASE={test}"):
                with lock:
                    caught.append(test)
                    for suite in running:
                        suite.kill()

    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        list(pool.map(run, files))
    return caught[0] if caught else None


def failing_script(tree: Path) -> Optional[str]:
    for script in "info.sh", "linking.sh":
        command = ("env", f"CC={SANITIZED}", f"tests/scripts/{script}")
        if not (succeeds(tree, *command) or succeeds(tree, *command)):
            return script
    return None


def build(source: Path, tree: Path, compiler: str) -> Path:
    shutil.copytree(source, tree)
    if os.getuid() == 0:
        subprocess.run(["chown", "-R", "65534:65534", tree], check=True)
    if not (succeeds(tree, "./configure", "--without-cuda", "--without-hip", "--disable-static",
                     f"CC={compiler}", "CFLAGS=-O0", "CXX=no")
            and succeeds(tree, "make", "tests/suite", *OTHER_TARGETS)):
        sys.exit(f"mutants: the unbroken code does not build in {tree}")
    return tree


def survey(tree: Path, path: Path) -> TestFile:
    """Runs a file of tests in a build that counts lines. That only decides the tests' order."""
    counts = tree / f"counts-{path.name}"
    began = time.monotonic()
    succeeds(tree, "env", f"GCOV_PREFIX={counts}", f"CK_RUN_SUITE={path.name}", "tests/suite",
             "fake")
    seconds = time.monotonic() - began
    lines: Set[Tuple[str, int]] = set()
    for data in counts.glob("**/*libtested*.gcda"):
        shutil.copy(next(tree.glob(f"src/**/{data.stem}.gcno")), data.parent)
        report = json.loads(subprocess.check_output(["gcov", "--json-format", "--stdout", data]))
        lines |= {(os.path.normpath(file["file"]), line["line_number"])
                  for file in report["files"] for line in file["lines"] if line["count"]}
    return TestFile(path.name, seconds, lines, bool(USES_A_COPY.search(path.read_text())))


def try_break(change: Break, trees: "queue.Queue[Path]", tests: List[TestFile]) -> str:
    tree = trees.get()
    file = tree / change.file
    text = file.read_text()
    line = text.count("\n", 0, change.start) + 1
    likely = [test for test in tests if (str(change.file), line) in test.lines]
    others = [test for test in tests if test not in likely or test.uses_a_copy]
    outcome, test, in_copies = "unbuildable", None, False
    try:
        file.write_text(text[:change.start] + change.replacement + text[change.end:])
        if succeeds(tree, "make", "tests/suite"):
            test = failing_test(tree, likely)
            in_copies = not test and succeeds(tree, "make", *OTHER_TARGETS)
            test = test or failing_test(tree, others) or failing_script(tree)
            outcome = "caught" if test else "SURVIVED"
    finally:
        file.write_text(text)
        if in_copies:
            succeeds(tree, "make", *OTHER_TARGETS)
        trees.put(tree)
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
        counting, *sanitized = pool.map(
            lambda n: build(root, Path(folder, str(n)), SANITIZED if n else COVERED),
            range(options.jobs + 1))
        paths = [path for path in root.glob("tests/*/*.c")
                 if path.parent.name != "hip" and re.search(r"^\w*TEST", path.read_text(), re.M)]
        with ThreadPoolExecutor(FILES_AT_ONCE) as surveys:
            tests = sorted(surveys.map(lambda path: survey(counting, path), paths),
                           key=lambda test: test.seconds)
        for tree in sanitized:
            trees.put(tree)
        if test := failing_test(tree, tests) or failing_script(tree):
            sys.exit(f"mutants: {test} fails on the unbroken code")
        while breaks and (left := options.count - outcomes["caught"] - outcomes["SURVIVED"]):
            outcomes.update(pool.map(lambda change: try_break(change, trees, tests),
                                     breaks[:left]))
            del breaks[:left]
    print(f"seed {options.seed}: {outcomes['caught']} caught, {outcomes['SURVIVED']} survived")


if __name__ == "__main__":
    main()
