# SPDX-License-Identifier: MIT
"""GPUEV_TEST picks the host: "none", "fake" (with GPUEV_DRIVER) or "gpu" (with PyTorch)."""

import ctypes as c
import os

import pytest

HOST = os.environ.get("GPUEV_TEST", "none")
collect_ignore = {
    "none": ["test_waits.py", "test_asyncio.py", "test_fake.py", "test_frameworks.py"],
    "fake": ["test_no_gpu.py", "test_frameworks.py"],
    "gpu": ["test_no_gpu.py", "test_fake.py"],
}[HOST]

# Spins until *gate reaches `number`. The fake acts out the same parameters.
PTX = b""".version 6.3
.target sm_50
.address_size 64
.visible .entry work(.param .u64 gate, .param .u64 last, .param .u32 number, .param .u64 ns)
{ .reg .pred p; .reg .u32 n, open; .reg .u64 address;
  ld.param.u32 n, [number]; ld.param.u64 address, [gate];
HELD: ld.volatile.global.u32 open, [address]; setp.lt.u32 p, open, n; @p bra HELD;
  ld.param.u64 address, [last]; st.volatile.global.u32 [address], n; ret; }
"""


class Driver:
    """The raw driver, with device 0 current."""

    def __init__(self):
        self.library = c.CDLL(os.environ.get("GPUEV_DRIVER", "libcuda.so.1"))
        self.call("cuInit", 0)
        self.use(0)
        module = self.make("cuModuleLoadData", PTX)
        self.kernel = self.make("cuModuleGetFunction", module, b"work")
        self.streams = []

    def call(self, name, *arguments):
        assert getattr(self.library, name)(*arguments) == 0, name

    def make(self, name, *arguments):
        made = c.c_void_p()
        self.call(name, c.byref(made), *arguments)
        return made

    def use(self, device):
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", device))

    def stream(self, handle=None):
        if handle is None:
            handle = self.make("cuStreamCreate", 1).value
        self.streams.append(Stream(self, handle))
        return self.streams[-1]


class Stream:
    def __init__(self, driver, handle):
        self.driver, self.handle, self.launched = driver, handle, 0
        self.page = (c.c_uint32 * 64).from_address(
            driver.make("cuMemHostAlloc", c.c_size_t(4096), 3).value
        )
        self.page[0] = self.page[32] = 0

    def __cuda_stream__(self):
        return 0, self.handle

    def hold(self):
        """Queues a kernel that runs until release()."""
        self.launched += 1
        base = c.addressof(self.page)
        values = [c.c_void_p(base), c.c_void_p(base + 128), c.c_uint32(self.launched), c.c_int64()]
        arguments = (c.c_void_p * 4)(*map(c.addressof, values))
        where = c.c_void_p(self.handle)
        self.driver.call("cuLaunchKernel", self.driver.kernel, *[1] * 6, 0, where, arguments, None)
        return self

    def release(self):
        self.page[0] = self.launched

    def is_done(self):
        """By the kernel's own mark."""
        return self.page[32] == self.launched


@pytest.fixture
def gpu():
    driver = Driver()
    yield driver
    for stream in driver.streams:
        stream.release()
    driver.use(0)
