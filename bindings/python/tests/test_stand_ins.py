"""What gpuev reads of each framework, on the fake driver. test_frameworks.py has the real ones."""

import asyncio
import sys
import threading
from types import SimpleNamespace

import gpuev
import pytest
from conftest import eventually, stand_in


@pytest.fixture
def torch(monkeypatch, gpu):
    def raw_stream(device):
        if device == -1:
            gpu.use(now.device)  # as its cudaSetDevice does
        return now.stream

    now = SimpleNamespace(stream=0, device=0, _initialized=True)
    now._cuda_getCurrentRawStream, now._cuda_getDevice = raw_stream, lambda: now.device
    now._cuda_hasPrimaryContext = gpu.has_context
    for name in "torch.cuda", "torch._C":
        monkeypatch.setitem(sys.modules, name, now)
    return now


@pytest.fixture
def cupy(monkeypatch):
    now = SimpleNamespace(stream=0, getDevice=lambda: 0)
    now.get_current_stream = lambda: SimpleNamespace(ptr=now.stream)
    for name in "cupy", "cupy.cuda.stream", "cupy_backends.cuda.api.runtime":
        monkeypatch.setitem(sys.modules, name, now)
    return now


@pytest.fixture
def jax(monkeypatch):
    now = SimpleNamespace(_backends={"cpu": 0, "cuda": 0})
    monkeypatch.setitem(sys.modules, "jax._src.xla_bridge", now)
    return now


def assert_no_stream_covers(busy):
    event = gpuev.Event().record()
    assert not (gpuev.wait(timeout=0.01) or gpuev.wait(timeout=0) or event.wait(0.01))
    assert gpuev.wait_any([None, event], 0.01) is None and not gpuev.wait_all([None], 0.01)
    with pytest.raises(TimeoutError):
        asyncio.run(gpuev.finished(timeout=0.01))
    busy.release()
    assert gpuev.wait_any([None]) == 0 and busy.is_done() and event.wait() and event.ready()


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_no_stream_is_the_current_one_alone(gpu, request, name):
    current, default = gpu.stream().hold(), gpu.stream(0).hold()
    request.getfixturevalue(name).stream = current.handle
    assert_no_stream_covers(current)
    assert gpuev.Event(interprocess=True).record().wait() and not default.is_done()


def test_no_stream_is_the_default_one_with_no_framework(gpu):
    assert_no_stream_covers(gpu.stream(0).hold())


@pytest.mark.parametrize("handles", [(None, None), (None, 0), (0, None)])
@pytest.mark.parametrize("busy", [0, 1])
def test_no_stream_covers_each_framework(gpu, torch, cupy, handles, busy):
    streams = list(map(gpu.stream, handles))
    torch.stream, cupy.stream = (stream.handle for stream in streams)
    assert_no_stream_covers(streams[busy].hold())
    with pytest.raises(gpuev.Error, match="pass the stream"):
        gpuev.Event(interprocess=True).record()


def test_hold_with_no_stream_orders_the_current_one_alone(gpu, torch):
    current, first = gpu.stream(), gpu.stream().hold()
    torch.stream = current.handle
    gpuev.Event().record(first).hold()
    assert not gpuev.wait(current, 0.01) and gpuev.wait(0, 0)


def test_framework_that_has_no_work_yet_is_not_asked(gpu, torch):
    torch._initialized, torch._cuda_getCurrentRawStream = False, None
    assert gpuev.wait()


def test_device_that_pytorch_calls_current_and_never_used_gets_no_context(gpu, torch):
    torch.device = 1
    gpu.call("cuDevicePrimaryCtxReset_v2", 1)
    busy = gpu.stream(0).hold()
    assert not gpuev.synchronize(timeout=0.01)
    assert_no_stream_covers(busy)
    with gpuev.Watchdog(60) as watchdog, watchdog.step(0), gpuev.timer():
        gpuev.Event().record().hold()
    assert not gpu.has_context(1)


@pytest.mark.parametrize("busy, libraries", [(1, "torch"), (0, "torch cupy"), (1, "torch cupy")])
def test_pytorchs_device_need_not_be_that_of_the_threads_context(gpu, request, busy, libraries):
    list(map(request.getfixturevalue, libraries.split()))[0].device = 1
    gpu.use(1)
    gpu.use(busy)
    stream = gpu.stream(0).hold()
    gpu.use(0)
    assert_no_stream_covers(stream)


def test_default_stream_of_both_frameworks_is_one_stream(gpu, torch, cupy):
    gpu.stream(0).hold()
    assert not gpuev.Event(interprocess=True).record().ready()


@pytest.mark.parametrize("by_device", [False, True])
def test_coroutine_keeps_what_was_current_at_the_call(gpu, torch, by_device):
    async def main():
        gpu.use(int(by_device))
        busy = gpu.stream(0 if by_device else None).hold()
        torch.stream, torch.device = busy.handle, int(by_device)
        later = gpuev.finished(timeout=0.02)
        torch.stream = torch.device = 0
        gpu.use(0)
        with pytest.raises(TimeoutError):
            await later

    asyncio.run(main())


def test_step_covers_a_stream_that_its_block_makes_current(gpu, torch):
    hangs = []
    with gpuev.Watchdog(0.05, hangs.append) as watchdog:
        with watchdog.step("switches"):
            torch.stream = gpu.stream().hold().handle
        eventually(lambda: hangs)


def test_timer_covers_the_stream_of_a_framework_that_its_block_starts(gpu, torch):
    stream = gpu.stream()
    torch._initialized, torch.stream = False, stream.handle
    with gpuev.timer() as timer:
        torch._initialized = True
        stream.hold()
    threading.Timer(0.1, stream.release).start()
    assert timer.seconds > 0.09 and stream.is_done()


def test_default_stream_is_one_stream_by_any_name(gpu, torch):
    theirs, hangs = stand_in("Stream", "torch.cuda.streams", cuda_stream=0, device_index=0), []
    with gpuev.Watchdog(0.3, hangs.append) as watchdog:
        for name in None, theirs, 0, gpuev.Stream(1):
            with watchdog.step(name, name):
                gpu.stream(0).hold()
        eventually(lambda: hangs)
        threading.Event().wait(0.1)
    assert [hang.label for hang in hangs] == [None]


@pytest.fixture(params=["green", "created"])
def other_context(request, gpu):
    green = request.param == "green"
    gpu.call("cuCtxSetCurrent", gpu.green_context() if green else gpu.make("cuCtxCreate_v2", 0, 0))


@pytest.mark.parametrize(
    "stream",
    [
        gpuev.Stream(0, device=0),
        stand_in("Stream", "torch.cuda.streams", cuda_stream=0, device_index=0),
        stand_in("Stream", "cupy.cuda.stream", ptr=0, device_id=0, launch_host_func=0),
        stand_in("Stream", "cuda.core._stream", __cuda_stream__=lambda _: (0, 1), device=1),
    ],
)
def test_default_stream_object_is_the_current_contexts(gpu, other_context, stream):
    held = gpu.stream(0).hold()
    assert not (gpuev.wait(stream, 0.01) or gpuev.Event().record(stream).ready())
    assert not gpuev.synchronize(0, 0.01)
    held.release()
    assert gpuev.wait(stream) and held.is_done()


def test_coroutine_for_another_threads_loop_covers_this_threads_context(gpu, other_context):
    def run():
        try:
            asyncio.run(coroutine)
        except TimeoutError as error:
            errors.append(error)

    gpu.stream(0).hold()
    coroutine, errors = gpuev.finished(gpuev.Stream(0, 0), 0.02), []
    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    assert errors


@pytest.mark.parametrize(
    "beside, advice",
    [
        ("jax", "JAX's work, .*call array.__dlpack__"),
        ("torch", r"pass torch.cuda.current_stream\(\).*__dlpack__"),
        ("cupy", r"pass cupy.cuda.get_current_stream\(\).*__dlpack__"),
    ],
)
def test_no_stream_is_refused_while_jax_has_a_gpu(gpu, jax, request, beside, advice):
    request.getfixturevalue(beside).stream = gpu.stream().handle
    with gpuev.Watchdog(60) as watchdog:
        blocks = gpuev.timer().__enter__, watchdog.step(0).__enter__
        for attempt in gpuev.wait, gpuev.finished, gpuev.Event().record, *blocks:
            with pytest.raises(gpuev.Error, match=advice):
                attempt()
    assert gpuev.wait(gpu.stream())


def test_step_of_jax_is_told_to_watch_its_block(jax: SimpleNamespace) -> None:
    hangs: list[gpuev.Hang] = []
    array = SimpleNamespace(block_until_ready=lambda: eventually(lambda: hangs))
    advice = r"step\(label, gpuev\.HOST\).*block_until_ready\(\)"
    with gpuev.Watchdog(0.2, hangs.append) as watchdog:
        with watchdog.step("hung", gpuev.HOST):
            array.block_until_ready()
    assert [(hang.label, hang.late) for hang in hangs] == [("hung", "block")]
    with gpuev.Watchdog(60) as watchdog:
        with pytest.raises(gpuev.Error, match=advice), watchdog.step("refused"):
            pass
        backends, jax._backends = jax._backends, {}
        with pytest.raises(gpuev.Error, match=advice), watchdog.step("starts JAX"):
            jax._backends = backends


def test_jax_is_no_obstacle_on_the_cpu(gpu, jax, torch):
    jax._backends = {"cpu": 0}
    assert gpuev.wait()


def test_pytorchs_refusal_in_a_forked_child_becomes_ours(gpu, torch):
    def refuse(*_):
        raise RuntimeError("theirs")

    torch._cuda_getDevice = refuse
    for forked, sentence in (True, "belongs to the parent"), (False, "theirs"):
        torch._is_in_bad_fork = lambda: forked
        for attempt in gpuev.wait, gpuev.synchronize, gpuev.timer().__enter__:
            with pytest.raises(RuntimeError, match=sentence):
                attempt()
