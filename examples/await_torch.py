#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Await PyTorch's work from asyncio, with no thread. Needs the gpuev package: docs/python.md."""

import asyncio

import gpuev


async def main() -> None:
    stream = None
    if gpuev.available():
        import torch

        stream = torch.cuda.current_stream()
        matrix = torch.eye(8192, device="cuda")
        for _ in range(30):
            matrix = matrix @ matrix
    try:
        await asyncio.wait_for(gpuev.finished(stream), timeout=0.02)
    except asyncio.TimeoutError:
        print("still running after 20 ms")
        await gpuev.finished(stream)
    print("finished on the", "GPU" if stream else "CPU")


asyncio.run(main())
