# SPDX-License-Identifier: MIT
"""GPUEV_TEST picks the host: "none", "fake" (with GPUEV_DRIVER), "rocm" (AMD's runtime), or "gpu"
(with PyTorch, CuPy, cuda.core, Numba and JAX).
"""

import ctypes as c
import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec

import pytest

HOST = os.environ.get("GPUEV_TEST", "none")
ON_CUDA = ["test_waits.py", "test_asyncio.py", "test_watchdog.py", "test_timeouts.py"]
ON_CUDA += ["test_server.py"]
ON_GPU = ["test_frameworks.py", "test_stalls.py", "test_models.py", "test_model_hangs.py"]
FILES = {
    "none": ["test_no_gpu.py", "test_interface.py", "test_steps.py"],
    "fake": [*ON_CUDA, "test_fake.py", "test_stand_ins.py", "test_hangs.py"],
    "rocm": ["test_rocm.py"],
    "gpu": [*ON_CUDA, *ON_GPU],
}
collect_ignore = [name for names in FILES.values() for name in names if name not in FILES[HOST]]


def run_program(program, *arguments, **environment):
    """Gives what a new Python prints."""
    return subprocess.check_output(
        [sys.executable, "-c", "import gpuev, os, sys\n" + program, *arguments],
        text=True,
        timeout=120,
        cwd=os.path.dirname(__file__),
        env={**os.environ, **environment},
    )


def launcher():
    """The gpuev-run that was installed with the package, by "pip install --target" or otherwise."""
    beside = os.path.join(os.path.dirname(find_spec("gpuev").origin), "../bin")
    return shutil.which("gpuev-run", path=beside) or "gpuev-run"


def stand_in(name, module, **members):
    return type(name, (), dict(members, __module__=module))()


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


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

    def has_context(self, device):
        active = c.c_int()
        self.call("cuDevicePrimaryCtxGetState", device, c.byref(c.c_uint()), c.byref(active))
        return bool(active)

    def green_context(self):
        resource = c.create_string_buffer(1024)
        self.call("cuDeviceGetDevResource", 0, resource, 1)
        description = self.make("cuDevResourceGenerateDesc", resource, 1)
        green = self.make("cuGreenCtxCreate", description, 0, 1)
        stream = self.make("cuGreenCtxStreamCreate", green, 1, 0)
        context = c.c_void_p()
        self.call("cuStreamGetCtx", stream, c.byref(context))
        return context

    def control(self, index, result, *parameters):
        """A member of the fake's struct fake_control."""
        table = (c.c_void_p * (index + 1)).in_dll(self.library, "fake_control")
        return c.CFUNCTYPE(result, *parameters)(table[index])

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

    def begin_capture(self):
        self.driver.call("cuStreamBeginCapture_v2", c.c_void_p(self.handle), 0)

    def end_capture(self):
        """Fails if the capture was invalidated. Gives a function that replays the graph."""
        graph, where = c.c_void_p(), c.c_void_p(self.handle)
        self.driver.call("cuStreamEndCapture", where, c.byref(graph))
        ready = self.driver.make("cuGraphInstantiateWithFlags", graph, c.c_ulonglong())
        return lambda: self.driver.call("cuGraphLaunch", ready, where)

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
