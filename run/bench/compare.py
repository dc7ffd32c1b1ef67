#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Runs unchanged programs plainly, with CUDA's blocking flag, and under gpuev-run, in turn.

Each way has a process of its own that lives throughout, and the order rotates from run to run. A
figure is the median of its runs, and a time is relative to the plain program's in the same run.
"""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Optional

HERE = Path(__file__).resolve().parent

# For each case, the most time and the most CPU use that the paced driver aims at.
Target = tuple[float, Optional[float]]
ANY: Target = (1.05, None)
LONG: Target = (1.015, 10)
WAITS: dict[str, Target] = {
    "stream sync, 1.5 ms": LONG,
    "device sync, 1.5 ms": LONG,
    "event sync, 1.5 ms": LONG,
    "copy, 1.5 ms": LONG,
    "cublasSdot, 1.5 ms": LONG,
    "stream sync, 10 ms": LONG,
    "stream sync, 200 us": (1.02, 25),
    "1 ms +-50%": (1.03, 18),
    "full queue of 50 us": (1.005, 10),
    "full queue, large arguments": ANY,
    "full queue, then a burst": ANY,
    "stream sync, 5 us": ANY,
    "stream sync, 50 us": ANY,
    "20 to 200 us": ANY,
    "1 ms, and 1 in 10 of 20 us": ANY,
    "launches alone": ANY,
    "pool allocations": ANY,
    "pageable copies, 64 kB": ANY,
    "pageable copies, 16 MB": ANY,
    "thrust::reduce": ANY,
    "thrust::sort, 1M keys": ANY,
    "thrust::sort, 4M keys": ANY,
    "200 us, beside a full queue": ANY,
    "8 threads, 1 ms +-50%": ANY,
    "32 threads, 1 ms +-50%": ANY,
    "32 threads, 20 to 200 us": ANY,
}
MODELS: dict[str, Target] = {
    "PyTorch, graph decoder": (1.02, 15),
    "PyTorch, training 1.1B": (1.01, 50),
    "PyTorch, generate": ANY,
    "PyTorch, small operations": ANY,
}


def ask(process: "subprocess.Popen[str]", case: str) -> list[float]:
    assert process.stdin and process.stdout
    print(case, file=process.stdin, flush=True)
    answer = process.stdout.readline()
    if not answer:
        sys.exit(f'{process.args!r} ended in "{case}"')
    return [float(word) for word in answer.split()]


def compare(commands: dict[str, list[str]], cases: dict[str, Target], runs: int) -> None:
    """The first command is the plain one."""
    ways = list(commands)
    processes = {
        way: subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        for way, command in commands.items()
    }
    print("Each way: the mean round and the worst one, over the plain mean; and the CPU use.")
    print(f"{'':28}{'plain us':>10}" + "".join(f" | {way:19}" for way in ways))
    for case, (most_time, most_cpu) in cases.items():
        figures: dict[str, list[list[float]]] = {way: [] for way in ways}
        for run in range(runs):
            for turn in range(len(ways)):
                way = ways[(run + turn) % len(ways)]
                figures[way].append(ask(processes[way], case))
        plain = [mean for mean, _, _ in figures[ways[0]]]
        line, verdict = f"{case:28}{statistics.median(plain):10.1f}", ""
        for way in ways:
            ratios = [(a / us, b / us, c) for (a, b, c), us in zip(figures[way], plain)]
            mean, worst, cpu = (statistics.median(row[i] for row in ratios) for i in range(3))
            line += f" | {mean:5.3f} {worst:5.2f} {cpu:6.1f}%"
            if way == "paced" and (mean > most_time or cpu > (most_cpu or cpu)):
                verdict = f" | misses {most_time}" + (f", {most_cpu}%" if most_cpu else "")
        print(line + verdict, flush=True)
    for process in processes.values():
        process.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launcher", default="gpuev-run", help="the gpuev-run to measure")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("program", help='the built waits.cu, or "models" for PyTorch')
    parser.add_argument("only", nargs="?", default="", help="a part of the cases' names")
    options = parser.parse_args()

    program, cases = [options.program], WAITS
    if options.program == "models":
        program, cases = [sys.executable, str(HERE / "models.py")], MODELS
    commands = {
        "plain": program,
        "blocking flag": [*program, "blocking"],
        "paced": [options.launcher, *program],
        "frugal": [options.launcher, "--frugal", *program],
    }
    compare(commands, {name: aim for name, aim in cases.items() if options.only in name},
            options.runs)


if __name__ == "__main__":
    main()
