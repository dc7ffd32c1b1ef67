# SPDX-License-Identifier: MIT
"""Events, and blocking waits."""

import os
from typing import Iterable, NoReturn, Optional

from . import _core
from ._foreign import checked_handle, native_event, ordinal, stream_reader, vendor, where

os.register_at_fork(after_in_child=_core.forget_pools)
_FOREVER_NS = (1 << 63) - 1


def _nanoseconds(timeout: Optional[float]) -> int:
    if timeout is None:
        return _FOREVER_NS
    if timeout != timeout:
        raise ValueError("the timeout is not a number")
    return int(min(max(timeout * 1e9, 0), _FOREVER_NS))


class Event(_core.Event):
    """A point in a stream's work. It is ready until it is recorded, and always with no GPU.

    It belongs to the device of its first record. `timing` allows elapsed(), and with `host_clock`
    that works where there is no GPU too. `interprocess` allows export(), and `frugal` makes its
    waits spend the least CPU time, for some latency.
    """

    __slots__ = ("_flags", "_owner", "__weakref__")
    _owner: object

    def __init__(
        self,
        *,
        timing: bool = False,
        host_clock: bool = False,
        frugal: bool = False,
        interprocess: bool = False,
    ) -> None:
        if host_clock and not timing:
            raise ValueError("host_clock is a fallback for timing: add timing=True")
        self._flags = (
            (_core.TIMING if timing else 0)
            | (_core.HOST_CLOCK if host_clock else 0)
            | (_core.FRUGAL if frugal else 0)
            | (_core.INTERPROCESS if interprocess else 0)
        )

    @classmethod
    def borrow(
        cls,
        event: object,
        *,
        timing: bool = False,
        frugal: bool = False,
        hip: Optional[bool] = None,
    ) -> "Event":
        """Wrap an event of PyTorch, CuPy or cuda.core, and keep it alive; or a plain handle.

        `timing` says that it was made with timing, and `hip` is a plain handle's vendor.
        """
        handle, flags = (event, vendor(hip)) if isinstance(event, int) else native_event(event)
        if not checked_handle(handle):
            raise ValueError("the event has no handle yet: record it first")
        self = cls(timing=timing, frugal=frugal)
        self._owner = event
        self._borrow(handle, self._flags | flags)
        return self

    @classmethod
    def open(
        cls, exported: bytes, *, device: Optional[int] = None, frugal: bool = False
    ) -> "Event":
        """Import an event that another process exported."""
        self = cls(frugal=frugal)
        self._create(bytes(memoryview(exported)), ordinal(device), self._flags | vendor())
        return self

    def export(self) -> bytes:
        """Give 64 bytes for Event.open() or cudaIpcOpenEventHandle. Keep this event alive."""
        if self._kind() < 0 and self.ready():
            self._create(None, _core.DEVICE_CURRENT, self._flags | vendor())
        return self._export()

    def record(self, stream: object = None) -> "Event":
        """Stand for the work that is on a stream now; None is the default stream. Gives self.

        After a failure, the event keeps failing until a record succeeds.
        """
        try:
            self._record(where(stream), self._flags, False)
        except BaseException:
            self._spoil()
            raise
        return self

    def wait(self, timeout: Optional[float] = None) -> bool:
        """Wait for the work, for at most `timeout` seconds. Gives False if that passed first."""
        return _core.wait((self,), _nanoseconds(timeout), False) is not None

    def hold(self, stream: object = None) -> None:
        """Make the stream's later work wait for this event. It does not block."""
        self._hold(where(stream))

    def elapsed(self, end: "Event") -> float:
        """Give the time from this record to `end`'s, in seconds. Both must have finished."""
        return self._elapsed_ns(end) / 1e9

    def __reduce__(self) -> NoReturn:
        raise TypeError("an event cannot be copied or pickled: pass what export() gives")


def as_event(work: object, frugal: bool) -> Event:
    if isinstance(work, Event):
        return work
    reader = stream_reader(type(work))
    if not reader and native_event(work)[0]:
        return Event.borrow(work, frugal=frugal)
    event = Event(frugal=frugal)
    if reader:
        event._record(reader(work), event._flags, True)
    return event


def wait(work: object = None, timeout: Optional[float] = None, *, frugal: bool = False) -> bool:
    """Wait for an event, or for what is on a stream now; None is the default stream.

    Gives False if `timeout` seconds pass first, and the work goes on. Other threads run meanwhile,
    and Ctrl-C ends it. `frugal` is as for Event; a gpuev.Event keeps its own setting.
    """
    return as_event(work, frugal).wait(timeout)


def wait_all(
    works: Iterable[object], timeout: Optional[float] = None, *, frugal: bool = False
) -> bool:
    """As wait(), for all of several streams and events. An error in any ends it at once."""
    events = tuple(as_event(work, frugal) for work in works)
    return _core.wait(events, _nanoseconds(timeout), False) is not None


def wait_any(
    works: Iterable[object], timeout: Optional[float] = None, *, frugal: bool = False
) -> Optional[int]:
    """As wait(), for any one. Gives its index, which may be 0, or None after the timeout."""
    events = tuple(as_event(work, frugal) for work in works)
    return _core.wait(events, _nanoseconds(timeout), True)
