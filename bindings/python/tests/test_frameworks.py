# SPDX-License-Identifier: MIT
"""The real PyTorch, CuPy and cuda.core, on a GPU."""

import asyncio

import cuda.core
import cupy
import gpuev
import pytest
import torch


def core_device():
    device = cuda.core.Device(0)
    device.set_current()
    return device


STREAMS = {
    "torch": lambda: (s := torch.cuda.Stream(), s.cuda_stream, s.record_event),
    "torch default": lambda: (s := torch.cuda.default_stream(0), 0, s.record_event),
    "cupy": lambda: (s := cupy.cuda.Stream(non_blocking=True), s.ptr, s.record),
    "cupy null": lambda: (s := cupy.cuda.Stream.null, 0, s.record),
    "cupy per thread": lambda: (s := cupy.cuda.Stream.ptds, 2, s.record),
    "core": lambda: (s := core_device().create_stream(), int(s.handle), s.record),
    "core default": lambda: (s := core_device().default_stream, int(s.handle), s.record),
}


@pytest.mark.parametrize("kind", STREAMS)
def test_their_streams_and_events(gpu, kind):
    assert gpuev.available()
    stream, handle, record = STREAMS[kind]()
    held = gpu.stream(handle).hold()
    theirs = record()
    assert not gpuev.wait(stream, 0.01) and not gpuev.wait(theirs, 0.01)
    assert not gpuev.Event().record(stream).ready() and not gpuev.Event.borrow(theirs).ready()

    async def main():
        asyncio.get_running_loop().call_later(0.01, held.release)
        for waiting in asyncio.as_completed([gpuev.finished(stream), gpuev.finished(theirs)]):
            await waiting
            assert held.is_done()

    asyncio.run(main())
