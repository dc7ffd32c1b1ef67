"""The real PyTorch, CuPy, cuda.core, Numba and JAX, on a GPU."""

import asyncio
import threading

import cuda.core
import cupy
import gpuev
import numba.cuda
import pytest
import torch
from conftest import run_program


def core_device():
    device = cuda.core.Device(0)
    device.set_current()
    return device


def neutral(stream):
    def record():
        event = torch.Event(stream.device)
        event.record(stream)
        return event

    typed = torch.cuda.Stream(
        stream_id=stream.stream_id, device_index=stream.device_index, device_type=stream.device_type
    )
    return stream, typed.cuda_stream, record


def numbas(stream):
    def record():
        event = numba.cuda.event()
        event.record(stream)
        return event

    return stream, int(getattr(stream.handle, "value", stream.handle) or 0), record


STREAMS = {
    "torch": lambda: (s := torch.cuda.Stream(), s.cuda_stream, s.record_event),
    "torch default": lambda: (s := torch.cuda.default_stream(0), 0, s.record_event),
    "torch neutral": lambda: neutral(torch.Stream("cuda")),
    "torch accelerator": lambda: neutral(torch.accelerator.current_stream()),
    "cupy": lambda: (s := cupy.cuda.Stream(non_blocking=True), s.ptr, s.record),
    "cupy null": lambda: (s := cupy.cuda.Stream.null, 0, s.record),
    "cupy per thread": lambda: (s := cupy.cuda.Stream.ptds, 2, s.record),
    "core": lambda: (s := core_device().create_stream(), int(s.handle), s.record),
    "core default": lambda: (s := core_device().default_stream, int(s.handle), s.record),
    "numba": lambda: numbas(numba.cuda.stream()),
    "numba default": lambda: numbas(numba.cuda.default_stream()),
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


def test_pytorchs_cpu_streams_are_host_work(gpu):
    gpu.stream(0).hold()
    for stream in torch.cpu.current_stream(), torch.Stream("cpu"):
        assert gpuev.wait(stream, 0) and gpuev.Event().record(stream).ready()


@pytest.fixture(params=["torch", "cupy"])
def current(request, gpu):
    """A with block that makes a framework's stream the current one, and that stream."""
    if request.param == "torch":
        stream = torch.cuda.Stream()
        return torch.cuda.stream(stream), gpu.stream(stream.cuda_stream)
    stream = cupy.cuda.Stream(non_blocking=True)
    return stream, gpu.stream(stream.ptr)


def test_no_stream_covers_the_current_one(gpu, current):
    block, stream = current
    stream.hold()
    with block:
        event, later = gpuev.Event().record(), gpuev.finished(timeout=0.02)
        assert not (gpuev.wait(timeout=0.01) or event.ready())
    with pytest.raises(TimeoutError):
        asyncio.run(later)
    assert gpuev.wait(timeout=20) and not gpuev.synchronize(timeout=0.01)
    stream.release()
    assert event.wait(20) and stream.is_done()


@pytest.mark.parametrize(
    "framework, current",
    [
        ("torch", "torch.cuda.init(); torch.cuda.set_stream(torch.cuda.Stream())"),
        ("cupy", "cupy.cuda.Stream.ptds.use()"),
        ("cupy", "stream = cupy.cuda.Stream(); stream.use()"),
    ],
)
def test_no_stream_covers_no_other(framework, current):
    program = f"""
import conftest, {framework}
{current}
default = conftest.Driver().stream(0).hold()
print(gpuev.wait(timeout=5), gpuev.wait(0, 0.01)); default.release()"""
    assert run_program(program) == "True False\n"


def test_synchronize_takes_their_devices(gpu):
    held = gpu.stream(torch.cuda.Stream().cuda_stream).hold()
    theirs = torch.device("cuda"), torch.device("cuda", 0), torch.cuda.device(0), cupy.cuda.Device()
    for device in None, 0, "cuda", "cuda:0", core_device(), *theirs:
        assert not gpuev.synchronize(device, 0.01)
    with pytest.raises(ValueError, match="cpu"):
        gpuev.synchronize(torch.device("cpu"))
    held.release()
    assert gpuev.synchronize() and held.is_done()


@pytest.mark.parametrize("timeout", [None, 20])
def test_synchronize_flushes_device_printf(timeout):
    program = f"""
import ctypes, cupy
cupy.RawKernel('extern "C" __global__ void say() {{ printf("device "); }}', "say")((1,), (1,), ())
gpuev.synchronize(timeout={timeout}); ctypes.CDLL(None).fflush(None)
print("host", flush=True); os._exit(0)"""
    assert run_program(program) == "device host\n"


def test_default_stream_objects_follow_a_green_context():
    program = """
import cuda.core, torch
one, device = torch.ones(1, device="cuda"), cuda.core.Device(0)
device.set_current(); device.default_stream.device
green = torch.cuda.green_contexts.GreenContext.create(num_sms=16, device_id=0)
green.set_context()
torch.cuda._sleep(1); torch.cuda._sleep(2_000_000_000)
for stream in None, torch.cuda.current_stream(), device.default_stream:
    print(gpuev.wait(stream, 0.01), gpuev.Event().record(stream).ready())
print(gpuev.synchronize(timeout=0.01), gpuev.synchronize(), torch.cuda.current_stream().query())"""
    assert run_program(program).split() == ["False"] * 7 + ["True"] * 2


def test_forked_child_gets_our_error():
    program = """
import torch
torch.ones(1, device="cuda")
if os.fork() == 0:
    for attempt in gpuev.wait, gpuev.synchronize, gpuev.timer().__enter__:
        try: attempt()
        except gpuev.Error as error: print(error.status.name, flush=True)
    os._exit(0)
os.wait()"""
    assert run_program(program).split() == ["FORKED"] * 3


def test_timer_covers_a_block_that_starts_pytorch():
    program = """
import time, torch
with gpuev.timer(): pass
print(gpuev.available(passive=True))
began = time.monotonic()
with gpuev.timer() as timer: torch.cuda._sleep(1_000_000_000)
torch.cuda.synchronize(); took = time.monotonic() - began; time.sleep(0.5)
print(abs(timer.seconds - took) < 0.1)"""
    assert run_program(program).split() == ["False", "True"]


def test_hold_and_timing_are_the_current_streams(gpu, current):
    block, stream = current
    first = gpu.stream().hold()
    event = gpuev.Event().record(first)
    with block, gpuev.timer() as timer:
        event.hold()
    assert not gpuev.wait(stream, 0.01)
    threading.Timer(0.1, first.release).start()
    assert 0.1 < timer.seconds < 20

    with block, gpuev.timer() as timer:
        stream.hold()
    threading.Timer(0.1, stream.release).start()
    assert 0.09 < timer.seconds < 20


def test_pytorchs_graph_capture_survives_calls_with_no_stream():
    graph, done, hangs = torch.cuda.CUDAGraph(), gpuev.Event(external=True), []
    count = torch.zeros(1, device="cuda")
    with gpuev.Watchdog(5, hangs.append) as watchdog, torch.cuda.graph(graph):
        with watchdog.step("captured"):
            torch.cuda._sleep(400_000_000)
            count += 1
        done.record()
        with pytest.raises(gpuev.Error, match="capture"):
            gpuev.wait()
    graph.replay()
    assert not done.ready() and done.wait(20) and count.item() == 1 and not hangs


def test_asking_for_the_current_stream_initialises_nothing():
    program = """
import ctypes as c, cupy, torch
print(gpuev.wait(timeout=1), torch.cuda.is_initialized())
print(c.CDLL("libcuda.so.1").cuCtxGetCurrent(c.byref(c.c_void_p())))"""
    assert run_program(program).split() == ["True", "False", "3"]


def test_recipe_for_jax():
    program = """
import cupy, jax, jax.numpy as jnp, cuda.core
device = cuda.core.Device(); device.set_current(); stream = device.create_stream()
work = jax.jit(lambda x: jax.lax.fori_loop(0, 100, lambda _, y: y @ x, x, unroll=True))
matrix = jnp.eye(8192); work(matrix).block_until_ready()
array = work(matrix)
try: gpuev.wait(array)
except TypeError as error: print("__dlpack__" in str(error))
try: gpuev.wait()
except gpuev.Error as error: print("__dlpack__" in str(error))
array.__dlpack__(stream=int(stream.handle))
print(gpuev.wait(stream, 0.005), array.is_ready(), gpuev.wait(stream, 60))
import time; began = time.monotonic(); array.block_until_ready()
print(time.monotonic() - began < 0.02)"""
    said = run_program(program, XLA_PYTHON_CLIENT_PREALLOCATE="false").split()
    assert said == ["True", "True", "False", "False", "True", "True"]


def test_tensor_does_not_remove_the_guard_for_jax():
    program = """
import jax.numpy as jnp, torch
torch.ones(1, device="cuda"); print(gpuev.wait()); jnp.ones(1)
try: gpuev.wait()
except gpuev.Error as error: print("pass torch.cuda.current_stream()" in str(error))
print(gpuev.wait(torch.cuda.current_stream()))"""
    assert run_program(program, XLA_PYTHON_CLIENT_PREALLOCATE="false").split() == ["True"] * 3
