#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Await PyTorch's work from asyncio, with no thread. Needs the gpuev package: docs/python.md."""

import asyncio

import gpuev


async def main() -> None:
    if gpuev.available():
        import torch

        matrix = torch.eye(8192, device="cuda")
        for _ in range(30):
            matrix = matrix @ matrix
    try:
        await gpuev.finished(timeout=0.02)
    except TimeoutError as error:
        print("still running:", error)
        await gpuev.finished()
    print("finished on the", "GPU" if gpuev.available() else "CPU")


asyncio.run(main())
