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


@pytest.mark.parametrize("on_default", [False, True])
def test_no_stream_covers_the_current_and_the_default_one(gpu, current, on_default):
    block, stream = current
    busy = (gpu.stream(0) if on_default else stream).hold()
    with block:
        event, later = gpuev.Event().record(), gpuev.finished(timeout=0.02)
        assert not (gpuev.wait(timeout=0.01) or event.ready())
        with pytest.raises(gpuev.Error, match="pass the stream"):
            gpuev.Event(interprocess=True).record()
    with pytest.raises(TimeoutError):
        asyncio.run(later)
    busy.release()
    assert event.wait(20) and busy.is_done()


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
        torch.cuda._sleep(400_000_000)
        count += 1
        watchdog.mark("captured")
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
import jax, jax.numpy as jnp, cuda.core
device = cuda.core.Device(); device.set_current(); stream = device.create_stream()
work = jax.jit(lambda x: jax.lax.fori_loop(0, 100, lambda _, y: y @ x, x, unroll=True))
matrix = jnp.eye(8192); work(matrix).block_until_ready()
array = work(matrix)
try: gpuev.wait(array)
except TypeError as error: print("__dlpack__" in str(error))
array.__dlpack__(stream=int(stream.handle))
print(gpuev.wait(stream, 0.005), array.is_ready(), gpuev.wait(stream, 60))
import time; began = time.monotonic(); array.block_until_ready()
print(time.monotonic() - began < 0.02)"""
    said = run_program(program, XLA_PYTHON_CLIENT_PREALLOCATE="false").split()
    assert said == ["True", "False", "False", "True", "True"]
