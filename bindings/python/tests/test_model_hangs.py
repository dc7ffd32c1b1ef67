# SPDX-License-Identifier: MIT
"""Naming the hang in an unchanged model, on a GPU. It needs PyTorch and Transformers."""

import os
import re
import signal
import subprocess
import sys

import pytest
from conftest import launcher

PROGRAM = os.path.join(os.path.dirname(__file__), "model_with_a_hang.py")


def run(*command, **environment):
    """Gives the status, and what was said after the hang began. Before that, gpuev is silent."""
    done = subprocess.run(
        command, env={**os.environ, **environment}, stderr=subprocess.PIPE, text=True, timeout=120
    )
    print(done.stderr)
    before, after = done.stderr.split("healthy so far")
    assert "gpuev:" not in before
    return done.returncode, after


def under_launcher(*arguments, **environment):
    options = "--warn-after", "2", "--abort-after", "3"
    return run(launcher(), *options, sys.executable, *arguments, **environment)


def assert_warns_and_aborts(said):
    waits = re.findall(r"has waited (\S+) s for the GPU(.*)", said)
    assert [(int(float(time)), end) for time, end in waits] == [(2, ""), (3, "; aborting")]
    assert "in stuck_here" in said.split("; aborting")[1] and "libcuda.so" in said


@pytest.mark.parametrize("way", ["compiled", "eager", "training", "graph"])
def test_launcher_names_the_hang(way):
    status, said = under_launcher(PROGRAM, way, "10", TORCHINDUCTOR_COMPILE_THREADS="1")
    assert status == -signal.SIGABRT
    assert_warns_and_aborts(said)


def test_launcher_names_the_rank_of_a_torchrun_worker(tmp_path):
    meeting = f"--rdzv-backend=c10d --rdzv-endpoint={tmp_path}/agents --rdzv-conf=store_type=file"
    status, said = under_launcher(
        *f"-m torch.distributed.run --local-addr=127.0.0.1 {meeting} {PROGRAM} nccl 10".split(),
        STORE=f"file://{tmp_path}/workers",
        TORCH_DISABLE_SHARE_RDZV_TCP_STORE="1",
        NCCL_SOCKET_IFNAME="lo",
        NCCL_RAS_ENABLE="0",
    )
    assert status != 0 and "SIGABRT" in said and " of rank 0 has waited" in said
    assert_warns_and_aborts(said)


def test_program_goes_on_after_a_warning():
    program = f"""import gpuev, runpy
gpuev.pace_driver(warn_after=2); runpy.run_path({PROGRAM!r})["main"]("training", 4)"""
    status, said = run(sys.executable, "-c", program)
    assert status == 0 and "in stuck_here" in said and said.count("has stopped waiting") == 1


def test_hang_in_the_backward_pass_has_its_callers_line():
    program = """import gpuev, resource, sys, torch
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
gpuev.pace_driver(warn_after=2, abort_after=3)
def stuck_here(cycles):
    loss = torch.ones(8, device="cuda", requires_grad=True)
    for _ in range(3000): loss = loss * 1.0001
    loss = loss.sum(); torch.cuda._sleep(cycles); loss.backward()
stuck_here(1); print("healthy so far", file=sys.stderr); stuck_here(20_000_000_000)"""
    status, said = run(sys.executable, "-c", program)
    assert status == -signal.SIGABRT and re.search(r"autograd.* has waited", said)
    assert_warns_and_aborts(said)
