#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Await PyTorch's work from asyncio. Needs the gpuev package: docs/python.md."""

import asyncio

import gpuev


def launch() -> gpuev.Event:
    if gpuev.available():
        import torch

        matrix = torch.eye(8192, device="cuda")
        for _ in range(30):
            matrix = matrix @ matrix
    return gpuev.Event().record()


async def main() -> None:
    # A launch can stall in the driver, so it stays out of the loop's thread. The timeout below is
    # for the work alone: the server in docs/python.md keeps its deadline through a stalled launch.
    done = await asyncio.to_thread(launch)
    try:
        await gpuev.finished(done, timeout=0.02)
    except TimeoutError as error:
        print("still running:", error)
        await done
    print("finished on the", "GPU" if gpuev.available() else "CPU")


asyncio.run(main())
