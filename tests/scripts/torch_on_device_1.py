# SPDX-License-Identifier: MIT
"""Has the asyncio example await device 1's default stream, on the fake driver.

A stand-in for PyTorch holds a kernel there, while device 0 is the current one.
"""

import asyncio
import contextlib
import ctypes as c
import os
import sys
from types import SimpleNamespace

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "..", "examples"))
example = __import__("await_torch")
cuda = c.CDLL("libcuda.so.1")


@contextlib.contextmanager
def device(which):
    context = c.c_void_p()
    assert cuda.cuDevicePrimaryCtxRetain(c.byref(context), which.index) == 0
    assert cuda.cuCtxPushCurrent_v2(context) == 0
    yield
    assert cuda.cuCtxPopCurrent_v2(c.byref(context)) == 0


async def main():
    stream = SimpleNamespace(cuda_stream=0, device=SimpleNamespace(index=1))
    gate, last = c.c_uint32(0), c.c_uint32(0)
    values = [c.pointer(gate), c.pointer(last), c.c_uint32(1), c.c_int64(0)]
    arguments = (c.c_void_p * 4)(*map(c.addressof, values))
    with device(stream.device):
        assert cuda.cuLaunchKernel(c.c_void_p(1), *[1] * 6, 0, None, arguments, None) == 0

    waiter = example.Waiter()
    task = asyncio.create_task(waiter.stream(stream))
    await asyncio.sleep(0.05)
    print("held:", "ready" if task.done() else "pending")
    gate.value = 1
    await task
    print("released:", last.value)


sys.modules["torch"] = SimpleNamespace(cuda=SimpleNamespace(device=device))
assert cuda.cuInit(0) == 0
with device(SimpleNamespace(index=0)):
    asyncio.run(main())
