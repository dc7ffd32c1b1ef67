# SPDX-License-Identifier: MIT
"""Events."""

from __future__ import annotations

from typing import Any, Generator, NoReturn, Optional, Union

from . import _core
from ._asyncio import until_finished
from ._errors import Error, Status
from ._foreign import (
    ON_HOST,
    Foreign,
    StreamLike,
    Where,
    checked_handle,
    native_event,
    ordinal,
    streams_of,
    vendor,
)
from ._timeout import nanoseconds

_KINDS = {
    "timing": _core.TIMING,
    "host_clock": _core.HOST_CLOCK,
    "frugal": _core.FRUGAL,
    "interprocess": _core.INTERPROCESS,
    "external": _core.EXTERNAL,
}


def _is_capturing(stream: Where) -> bool:
    try:
        _core.is_idle(stream)
    except Error as error:
        return error.status == Status.CAPTURED
    return False


def _outside_capture(streams: tuple[Where, ...]) -> tuple[Where, ...]:
    """A graph has no part in another framework's work, so in a capture only its stream counts."""
    if len(streams) > 1:
        for stream in streams:
            if stream[0] and _is_capturing(stream):
                return (stream,)
    return streams


class Event:
    """A point in a stream's work. It is ready until it is recorded, and always with no GPU.

    It belongs to the device of its first record. `timing` allows elapsed(), and with `host_clock`
    that works where there is no GPU too. `interprocess` allows export(). With `external`, a record
    in a graph capture is made anew by each replay, and can be waited for outside the graph.
    `frugal` makes its waits spend the least CPU time, for some latency.
    """

    # `_others` covers a second framework's stream, after a record that was given none.
    __slots__ = ("_slot", "_others", "_flags", "_owner", "_recorded", "__weakref__")
    _slot: _core.Slot
    _others: tuple[_core.Slot, ...]
    _owner: object  # set only in a borrowed event
    _recorded: bool

    def __new__(cls, *args: Any, **kwargs: Any) -> Event:
        self = super().__new__(cls)
        self._slot, self._others, self._recorded = _core.new_slot(), (), False
        return self

    def __init__(
        self,
        *,
        timing: bool = False,
        host_clock: bool = False,
        frugal: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> None:
        if host_clock and not timing:
            raise ValueError("host_clock is a fallback for timing: add timing=True")
        self._flags = (
            (_core.TIMING if timing else 0)
            | (_core.HOST_CLOCK if host_clock else 0)
            | (_core.FRUGAL if frugal else 0)
            | (_core.INTERPROCESS if interprocess else 0)
            | (_core.EXTERNAL if external else 0)
        )

    @classmethod
    def borrow(
        cls,
        event: Union[int, Foreign],
        *,
        timing: bool = False,
        frugal: bool = False,
        hip: Optional[bool] = None,
    ) -> Event:
        """Wrap an event of PyTorch, CuPy, cuda.core or Numba, and keep it alive; or a plain handle.

        `timing` says that it was made with timing, and `hip` is a plain handle's vendor.
        """
        handle, flags = (event, vendor(hip)) if isinstance(event, int) else native_event(event)
        if not checked_handle(handle, 0):
            raise ValueError("the event has no handle yet: record it first, on a GPU")
        self = cls(timing=timing, frugal=frugal)
        self._owner, self._recorded = event, True
        self._slot = _core.borrow(handle, self._flags | flags)
        return self

    @classmethod
    def open(cls, exported: bytes, *, device: Optional[int] = None, frugal: bool = False) -> Event:
        """Import an event that another process exported."""
        self = cls(frugal=frugal)
        self._flags |= _core.INTERPROCESS
        handle = bytes(memoryview(exported))
        _core.create(self._slot, handle, ordinal(device), self._flags | vendor())
        return self

    def export(self) -> bytes:
        """Give 64 bytes for Event.open() or cudaIpcOpenEventHandle. Keep this event alive."""
        if not self._flags & _core.INTERPROCESS:
            raise Error("to be exported, an event needs interprocess=True", Status.INVALID)
        _core.create(self._slot, None, _core.DEVICE_CURRENT, self._flags | vendor())
        return _core.export(self._slot)

    def record(self, stream: StreamLike = None) -> Event:
        """Stand for the work that is on a stream now, and give self.

        With no stream, that is the current stream of each framework in use. After a failure, the
        event keeps failing until a record succeeds.
        """
        try:
            self._record(streams_of(stream))
        except BaseException:
            _core.mark_failed(self._slot)
            raise
        return self

    def _record(self, streams: tuple[Where, ...]) -> None:
        others: tuple[_core.Slot, ...] = ()
        if len(streams) > 1 and len(streams := _outside_capture(streams)) > 1:
            second = streams[1]
            if self._flags & _core.INTERPROCESS or (self._flags & _core.TIMING and second[0]):
                raise Error(
                    "PyTorch and CuPy have different current streams, and one event cannot stand "
                    "for both to another process or a clock: pass the stream that you mean",
                    Status.INVALID,
                )
            if not _core.is_idle(second):
                others = (_core.new_slot(),)
                _core.record(others[0], second, self._flags & _core.FRUGAL)
            # Whichever record another thread's query meets, it meets that record's others too.
            self._others += others
        _core.record(self._slot, streams[0], self._flags)
        self._others, self._recorded = others, True

    def ready(self) -> bool:
        """Tell, without blocking, whether the recorded work has finished."""
        others = self._others
        return _core.ready(self._slot) and all(map(_core.ready, others + self._others))

    def wait(self, timeout: Optional[float] = None) -> bool:
        """Wait for the work, for at most `timeout` seconds. Gives False if that passed first."""
        return _core.wait(self._parts(), nanoseconds(timeout), False, 0) is not None

    def __await__(self) -> Generator[Any, None, None]:
        return until_finished(self._parts, None, 0).__await__()

    def _parts(self) -> tuple[_core.Slot, ...]:
        return (self._slot, *self._others)

    def hold(self, stream: StreamLike = None) -> None:
        """Make a stream's later work wait for this event. With no stream, as for record().

        It does not wait for the work, except on gpuev.HOST.
        """
        for where in _outside_capture(streams_of(stream)):
            if where == ON_HOST:
                self.wait()
            for slot in self._parts():
                _core.hold(slot, where)

    def elapsed(self, end: Event) -> float:
        """Give the time from this record to `end`'s, in seconds. Both must have finished.

        The status of an Error is PENDING if one has not finished, NOT_RECORDED if one was never
        recorded, and NOT_TIMED if one was made or borrowed without timing=True. It is CONTEXT if
        they share no clock, as on two devices, and NULL_EVENT with no GPU and no `host_clock`.
        """
        if not isinstance(end, Event):
            raise TypeError(f"expected a gpuev.Event, not {type(end).__name__}")
        try:
            return _core.elapsed_ns(self._slot, end._slot) / 1e9
        except Error as error:
            if error.status not in (Status.NULL_EVENT, Status.NOT_TIMED):
                raise
            # To the library, an event that has yet to get a device looks like one with no GPU.
            raise self._why_untimed("first") or end._why_untimed("second") or error from None

    def _why_untimed(self, which: str) -> Optional[Error]:
        if not self._flags & _core.TIMING:
            sentence = f"the {which} event keeps no timestamp: make both events with timing=True"
            if hasattr(self, "_owner"):
                sentence = (
                    f"the {which} event was borrowed without timing: if its owner made it with "
                    "timing, use Event.borrow(event, timing=True)"
                )
            return Error(sentence, Status.NOT_TIMED)
        if not self._recorded:
            sentence = f"the {which} event was never recorded: record both events first"
            return Error(sentence, Status.NOT_RECORDED)
        return None

    def __repr__(self) -> str:
        try:
            state = "ready" if self.ready() else "pending"
        except Error as error:
            state = f"failed with {error.status.name}"
        kinds = [name for name, flag in _KINDS.items() if self._flags & flag]
        return f"<gpuev.Event {', '.join([state, *kinds])}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an event cannot be copied or pickled: pass what export() gives")


Work = Union[StreamLike, Event]
