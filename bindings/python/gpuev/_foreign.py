# SPDX-License-Identifier: MIT
"""Reading other libraries' streams, events and devices. None of them is ever imported here."""

import enum
import re
import sys
from typing import Any, Callable, NamedTuple, Optional, Protocol, Union

from . import _core
from ._errors import Error, Status

Where = tuple[int, int]  # a stream's handle, and the flags that name its vendor and its device
LAST_DEFAULT = 2  # 0, 1 and 2 are the default streams
PER_THREAD = 2
FIRST_HANDLE = 4096  # nothing lies in the first page
ON_HOST: Where = (-1, 0)


class Stream(NamedTuple):
    """A plain stream handle, with what its number cannot say.

    `device` matters for a default stream (0, 1 or 2), and is the thread's current one if left out.
    The stream is that of the thread's context if that is on the device, or else the primary one's.
    `hip` is the vendor; if left out, it is True where a ROCm build of PyTorch or CuPy is imported.
    """

    handle: int = 0
    device: Optional[int] = None
    hip: Optional[bool] = None


class Host(enum.Enum):
    """The stream of work that the calling thread does itself, which has always finished."""

    HOST = "host"


class _Synchronizes(Protocol):  # the streams and events of PyTorch, CuPy and Numba
    @property
    def synchronize(self) -> object: ...


class _Syncs(Protocol):  # those of cuda.core
    @property
    def sync(self) -> object: ...


class _WaitsForStreams(Protocol):  # PyTorch's CPU stream
    @property
    def wait_stream(self) -> object: ...


class _HasCudaStream(Protocol):
    @property
    def __cuda_stream__(self) -> object: ...


Foreign = Union[_Synchronizes, _Syncs, _WaitsForStreams, _HasCudaStream]
StreamLike = Union[None, int, Stream, Host, Foreign]

_modules = sys.modules
_CUPY_RUNTIME = "cupy_backends.cuda.api.runtime"
_JAX_RECIPE = (
    "call array.__dlpack__(stream=handle) with a stream of yours, which then waits for the array, "
    "and pass that stream"
)
_JAX_STEP = "use step(label, gpuev.HOST) and end its block with block_until_ready(); or "


def _is_rocm(library: str) -> bool:
    if library == "torch":
        return bool(getattr(_modules.get("torch.version"), "hip", None))
    runtime = _modules.get(_CUPY_RUNTIME)
    return library == "cupy" and bool(getattr(runtime, "is_hip", False))


def vendor(hip: Optional[bool] = None) -> int:
    if hip is None:
        hip = _is_rocm("torch") or _is_rocm("cupy")
    return _core.HIP if hip else _core.CUDA


def ordinal(device: Optional[int]) -> int:
    if device is not None and device < 0:
        raise ValueError(f"{device} is no device: pass an ordinal, or None for the current one")
    return _core.DEVICE_CURRENT if device is None else device


def checked_handle(handle: int, last_small: int = LAST_DEFAULT) -> int:
    if isinstance(handle, bool) or not 0 <= handle < 1 << 63 or last_small < handle < FIRST_HANDLE:
        raise ValueError(f"{handle} is no handle: for a number of seconds, pass timeout={handle}")
    return handle


def _on(handle: int, device: Optional[int], flag: int) -> Where:
    if ordinal(device) >= 0 and handle <= LAST_DEFAULT:
        flag |= _core.on_device(ordinal(device))
    return checked_handle(handle), flag


def _plain(handle: int, device: Optional[int] = None, hip: Optional[bool] = None) -> Where:
    flag = vendor(hip)
    # With nothing to go by, a stream of one's own is of the vendor of the event that it meets.
    return _on(handle, device, 0 if hip is None and flag == _core.CUDA and handle > 2 else flag)


def torch_has_gpu() -> bool:
    """A framework is asked only once it can have work, since asking would initialise the driver."""
    return getattr(_modules.get("torch.cuda"), "_initialized", False)


def _cupy_has_gpu() -> bool:
    return "cupy.cuda.stream" in _modules and _core.devices_in_use(vendor(_is_rocm("cupy"))) > 0


def _jax_has_gpu() -> bool:
    backends = getattr(_modules.get("jax._src.xla_bridge"), "_backends", ())
    return "cuda" in backends or "rocm" in backends


def _torch_device() -> int:
    """In a forked child PyTorch refuses to answer, and the error is to be ours."""
    try:
        device: int = _modules["torch._C"]._cuda_getDevice()
        return device
    except RuntimeError:
        if not _modules["torch.cuda"]._is_in_bad_fork():
            raise
    raise Error(
        "the GPU belongs to the parent process, which used it before the fork: start workers with "
        "the spawn method, or pass gpuev.HOST for work on the CPU",
        Status.FORKED,
    )


def _if_torch_uses(device: int) -> Optional[int]:
    """PyTorch calls device 0 current in a program that has only ever used another."""
    return device if _modules["torch._C"]._cuda_hasPrimaryContext(device) else None


def _torchs_stream() -> Where:
    device, flag = _torch_device(), vendor(_is_rocm("torch"))
    # This is current_stream().cuda_stream at a fraction of the cost. With -1 for the device, it
    # would call cudaSetDevice, which makes a context.
    handle = _modules["torch._C"]._cuda_getCurrentRawStream(device)
    if handle <= LAST_DEFAULT and _if_torch_uses(device) is not None:
        flag |= _core.on_device(device)
    return handle, flag


def _jax_refusal(for_step: bool) -> Error:
    advice = f"for JAX's work, {_JAX_STEP if for_step else ''}{_JAX_RECIPE}"
    if _cupy_has_gpu():
        advice = f"for CuPy's work, pass cupy.cuda.get_current_stream(); {advice}"
    if torch_has_gpu():
        advice = f"for PyTorch's work, pass torch.cuda.current_stream(); {advice}"
    return Error(f"JAX has a GPU and no current stream, so name a stream: {advice}", Status.INVALID)


def current_streams(for_step: bool = False) -> tuple[tuple[Where, ...], object]:
    """What "no stream" means now: each framework's current stream, or with none the default one.

    A default stream comes last. The second value keeps the streams alive.
    """
    if _jax_has_gpu():
        raise _jax_refusal(for_step)
    streams: tuple[Where, ...] = (_torchs_stream(),) if torch_has_gpu() else ()
    owner = None
    if _cupy_has_gpu():
        owner = _modules["cupy.cuda.stream"].get_current_stream()
        stream = owner.ptr, vendor(_is_rocm("cupy"))
        if not streams or not _is_cupys_too(streams[0], stream):
            streams = (stream, *streams) if owner.ptr else (*streams, stream)
    return streams or ((0, vendor()),), owner


def _is_cupys_too(torchs: Where, cupys: Where) -> bool:
    """CuPy's default streams are those of its current device."""
    if torchs == cupys or torchs[0] != cupys[0]:
        return torchs == cupys
    return torchs[1] == cupys[1] | _core.on_device(_modules[_CUPY_RUNTIME].getDevice())


def current_device() -> Optional[int]:
    """The device that is current in a framework, if one is in use."""
    if torch_has_gpu():
        return _if_torch_uses(_torch_device())
    return _modules[_CUPY_RUNTIME].getDevice() if _cupy_has_gpu() else None


def on_current_device(stream: Where) -> Where:
    """Has a default stream name its device, for use when another may be the current one."""
    handle, flags = stream
    if not 0 <= handle <= LAST_DEFAULT or flags & ~(_core.CUDA | _core.HIP):
        return stream
    return _on(handle, current_device(), flags)


def whole_device(device: Any) -> Where:
    """Takes what torch.cuda.synchronize() does, and the devices of CuPy and cuda.core."""
    number, library = device, _library_of(type(device))
    if isinstance(device, str) or (library == "torch" and hasattr(device, "type")):
        name = device if isinstance(device, str) else device.type
        if not (parts := re.fullmatch(r"cuda(?::([0-9]+))?", name)):
            raise ValueError(f"expected a device such as 'cuda' or 'cuda:0', not {name!r}")
        number = device.index if library == "torch" else parts[1] and int(parts[1])
    elif library and (_is_a(type(device), "Device") or _is_a(type(device), "device")):
        number = getattr(device, {"torch": "idx", "cuda": "device_id"}.get(library, "id"))
    if number is not None and (isinstance(number, bool) or not isinstance(number, int)):
        raise _refusal("a device", device)
    if number is None or number < 0:
        number = current_device()
    return 0, _core.WHOLE_DEVICE | vendor() | (0 if number is None else _core.on_device(number))


def _library_of(kind: type) -> str:
    """Looks at base classes too, since programs derive their own."""
    roots = (str(base.__module__).partition(".")[0] for base in kind.__mro__)
    return next((root for root in roots if root in ("torch", "cupy", "cuda", "numba")), "")


def _is_a(kind: type, name: str) -> bool:
    return any(base.__name__ == name for base in kind.__mro__)


def _number(handle: Any) -> int:
    """Numba's handles were once those of ctypes."""
    return int(getattr(handle, "value", handle) or 0)


def _is_torch_gpu(work: Any) -> bool:
    """False for the CPU. The classes of torch.cpu have no device at all."""
    device = getattr(getattr(work, "device", None), "type", "cpu")
    if device not in ("cpu", "cuda"):
        raise TypeError(f"this {type(work).__name__} is for {device}, not for CUDA or HIP")
    return device == "cuda"


def _by_torchs_neutral_type(stream: Any) -> Where:
    if not _is_torch_gpu(stream):
        return ON_HOST
    handle = getattr(stream, "native_handle", None)
    if handle is None:
        names = "stream_id", "device_index", "device_type"
        handle = _modules["torch.cuda"].Stream(**{n: getattr(stream, n) for n in names}).cuda_stream
    return _on(handle, stream.device_index, vendor(_is_rocm("torch")))


def _by_protocol(stream: Any) -> Where:
    protocol = stream.__cuda_stream__
    version, handle = protocol() if callable(protocol) else protocol
    if version != 0:
        raise TypeError(f"version {version} of __cuda_stream__ is unknown")
    # A default stream of cuda.core's is the current context's, whatever device it has cached.
    if checked_handle(handle) > LAST_DEFAULT or _library_of(type(stream)) == "cuda":
        return handle, _core.CUDA
    device = getattr(stream, "device", None)
    for number in device, getattr(device, "device_id", None), getattr(device, "index", None):
        if isinstance(number, int):
            return _on(handle, number, _core.CUDA)
    raise TypeError(
        f"this {type(stream).__name__} is a default stream and names no device: "
        "pass gpuev.Stream(handle, device)"
    )


def _reader_for(kind: type) -> Optional[Callable[[Any], Where]]:
    library = _library_of(kind)
    flag = vendor(_is_rocm(library))
    if kind is Host:
        return lambda _: ON_HOST
    if issubclass(kind, int):
        return _plain
    if issubclass(kind, Stream):
        return lambda s: _plain(*s)
    if library == "torch" and hasattr(kind, "cuda_stream"):
        return lambda s: (h, flag) if (h := s.cuda_stream) > 2 else _on(h, s.device_index, flag)
    if library == "torch" and _is_a(kind, "Stream"):
        return _by_torchs_neutral_type
    # The default streams of these two are the current device's. CuPy's say so with -1.
    if library == "cupy" and hasattr(kind, "launch_host_func"):
        return lambda s: _on(s.ptr, s.device_id if s.device_id >= 0 else None, flag)
    if library == "numba" and _is_a(kind, "Stream"):
        return lambda s: (_number(s.handle), flag)
    return _by_protocol if hasattr(kind, "__cuda_stream__") else None


_readers: dict[type, Optional[Callable[[Any], Where]]] = {}


def stream_reader(kind: type) -> Optional[Callable[[Any], Where]]:
    """How to read an object of this type, or None if it is no stream."""
    try:
        return _readers[kind]
    except KeyError:
        if len(_readers) > 256:  # a program may make classes without end
            _readers.clear()
        return _readers.setdefault(kind, _reader_for(kind))


def _refusal(expected: str, work: object) -> TypeError:
    advice = ""
    if isinstance(work, float):
        advice = f": for a number of seconds, pass timeout={work}"
    elif hasattr(work, "__dlpack__"):
        advice = f": pass the stream that computes it. With JAX, {_JAX_RECIPE}"
    return TypeError(f"expected {expected}, not {type(work).__name__}{advice}")


def streams_of(stream: object) -> tuple[Where, ...]:
    """A stream that was given, alone; or all that None means."""
    if stream is None:
        return current_streams()[0]
    reader = _readers.get(type(stream)) or stream_reader(type(stream))
    if not reader:
        raise _refusal("a stream or its handle", stream)
    return (reader(stream),)


def native_event(event: Any) -> tuple[int, int]:
    """The handle and its flags. The handle is 0 for an event of PyTorch's with no GPU work."""
    library = _library_of(type(event))
    name = {"torch": "event_id", "cupy": "ptr"}.get(library, "handle")
    if not library or not _is_a(type(event), "Event"):
        expected = "a stream or an event of gpuev, PyTorch, CuPy, cuda.core or Numba"
        raise _refusal(expected, event)
    if hasattr(event, "cuda_event"):
        handle = event.cuda_event  # PyTorch makes it at the first record
    elif library == "torch":
        handle = getattr(event, name) if _is_torch_gpu(event) else 0
    elif not (handle := _number(getattr(event, name))):
        raise ValueError("the event is closed")
    # Only PyTorch's device is sure. cuda.core's may be one that a default stream has cached.
    index = getattr(getattr(event, "device", None), "index", None) if library == "torch" else None
    return handle, vendor(_is_rocm(library)) | (0 if index is None else _core.on_device(index))
