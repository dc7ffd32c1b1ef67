# SPDX-License-Identifier: MIT
"""Reading other libraries' streams and events. None of them is ever imported here."""

import sys
from typing import Any, Callable, NamedTuple, Optional

from . import _core

Where = tuple[int, int, int]  # a stream's handle, its device or DEVICE_CURRENT, and HIP or 0


class Stream(NamedTuple):
    """A plain stream handle, with what its number cannot say.

    `device` matters for a default stream (0, 1 or 2), and is the thread's current one if left out.
    `hip` is the vendor; if left out, it is True where a ROCm build of PyTorch or CuPy is imported.
    """

    handle: int = 0
    device: Optional[int] = None
    hip: Optional[bool] = None


def _is_rocm(library: str) -> bool:
    if library == "torch":
        return bool(getattr(sys.modules.get("torch.version"), "hip", None))
    return library == "cupy" and getattr(sys.modules.get("cupy.cuda.runtime"), "is_hip", False)


def vendor(hip: Optional[bool] = None) -> int:
    if hip is None:
        hip = _is_rocm("torch") or _is_rocm("cupy")
    return _core.HIP if hip else 0


def ordinal(device: Optional[int]) -> int:
    if device is not None and device < 0:
        raise ValueError(f"{device} is no device: pass an ordinal, or None for the current one")
    return _core.DEVICE_CURRENT if device is None else device


def checked_handle(handle: int) -> int:
    if isinstance(handle, bool) or not 0 <= handle < 1 << 63:
        raise ValueError(f"{handle} is no handle")
    return handle


def _library_of(kind: type) -> str:
    """Looks at base classes too, since programs derive their own."""
    roots = (str(base.__module__).partition(".")[0] for base in kind.__mro__)
    return next((root for root in roots if root in ("torch", "cupy", "cuda")), "")


def _by_protocol(stream: Any) -> Where:
    protocol = stream.__cuda_stream__
    version, handle = protocol() if callable(protocol) else protocol
    if version != 0:
        raise TypeError(f"version {version} of __cuda_stream__ is unknown")
    if checked_handle(handle) > 2:
        return handle, _core.DEVICE_CURRENT, 0
    device = getattr(stream, "device", None)
    for number in device, getattr(device, "device_id", None), getattr(device, "index", None):
        if isinstance(number, int):
            return handle, ordinal(number), 0
    raise TypeError(
        f"this {type(stream).__name__} is a default stream and names no device: "
        "pass gpuev.Stream(handle, device)"
    )


def _reader_for(kind: type) -> Optional[Callable[[Any], Where]]:
    library = _library_of(kind)
    hip = vendor(_is_rocm(library))
    if isinstance(None, kind) and kind is not object:
        return lambda _: (0, _core.DEVICE_CURRENT, vendor())
    if issubclass(kind, int):
        return lambda handle: (checked_handle(handle), _core.DEVICE_CURRENT, vendor())
    if issubclass(kind, Stream):
        return lambda s: (checked_handle(s.handle), ordinal(s.device), vendor(s.hip))
    if library == "torch" and hasattr(kind, "cuda_stream"):
        return lambda s: (s.cuda_stream, s.device_index, hip)
    if library == "cupy" and hasattr(kind, "launch_host_func"):
        # Its default streams have device -1: the current one.
        return lambda s: (s.ptr, s.device_id if s.device_id >= 0 else _core.DEVICE_CURRENT, hip)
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


def where(stream: object) -> Where:
    reader = _readers.get(type(stream)) or stream_reader(type(stream))
    if not reader:
        raise TypeError(f"expected a stream or its handle, not {type(stream).__name__}")
    return reader(stream)


def native_event(event: Any) -> tuple[int, int]:
    """The handle and the vendor."""
    library = _library_of(type(event))
    name = {"torch": "cuda_event", "cupy": "ptr", "cuda": "handle"}.get(library, "")
    is_event = any(base.__name__ == "Event" for base in type(event).__mro__)
    if not is_event or not hasattr(event, name):
        raise TypeError(
            "expected a stream or an event of gpuev, PyTorch, CuPy or cuda.core, "
            f"not {type(event).__name__}"
        )
    handle = int(getattr(event, name))
    if not handle and library != "torch":  # PyTorch makes its handle at the first record
        raise ValueError("the event is closed")
    return handle, vendor(_is_rocm(library))
