# SPDX-License-Identifier: MIT
"""Blocking waits, and the timer."""

from __future__ import annotations

import time
from typing import Iterable, Optional, Union

from . import _core
from ._errors import Error, Status
from ._event import Event, Work, marks_on, nanoseconds
from ._foreign import StreamLike, Where, current_streams, native_event, stream_reader, streams_of


def parts_of(work: object, kind: int) -> tuple[Union[_core.Slot, Where], ...]:
    """The records and streams that must all finish. The caller keeps `work` alive."""
    if isinstance(work, Event):
        return (work._slot, *work._others)
    if work is None or stream_reader(type(work)):
        return streams_of(work)
    handle, flag = native_event(work)
    return (_core.borrow(handle, flag | kind),)


def slots_of(parts: Iterable[Union[_core.Slot, Where]], kind: int) -> list[_core.Slot]:
    """Turns each stream into a record, or into nothing if it is idle."""
    slots: list[_core.Slot] = []
    for part in parts:
        slots += marks_on((part,), kind) if isinstance(part, tuple) else (part,)
    return slots


def wait(work: Work = None, timeout: Optional[float] = None, *, frugal: bool = False) -> bool:
    """Wait for an event, or for what is on a stream now.

    With no work, that is the framework's current stream and the default stream. Gives False if
    `timeout` seconds pass first, and the work goes on. Other threads run meanwhile, and Ctrl-C
    ends it. `frugal` spends the least CPU time; a gpuev.Event keeps its own setting.
    """
    kind = _core.FRUGAL if frugal else 0
    return _core.wait(parts_of(work, kind), nanoseconds(timeout), False, kind) is not None


def wait_all(
    works: Iterable[Work], timeout: Optional[float] = None, *, frugal: bool = False
) -> bool:
    """As wait(), for all of several streams and events. An error in any ends it at once."""
    kind, alive = _core.FRUGAL if frugal else 0, list(works)
    parts = tuple([part for work in alive for part in parts_of(work, kind)])
    return _core.wait(parts, nanoseconds(timeout), False, kind) is not None


def wait_any(
    works: Iterable[Work], timeout: Optional[float] = None, *, frugal: bool = False
) -> Optional[int]:
    """As wait(), for any one. Gives its index, which may be 0, or None after the timeout."""
    kind, alive = _core.FRUGAL if frugal else 0, list(works)
    groups = [parts_of(work, kind) for work in alive]
    if all(len(group) == 1 for group in groups):
        return _core.wait(tuple([group[0] for group in groups]), nanoseconds(timeout), True, kind)
    return _wait_any_group([slots_of(g, kind) or [_core.new_slot()] for g in groups], timeout)


def _wait_any_group(groups: list[list[_core.Slot]], timeout: Optional[float]) -> Optional[int]:
    """Work on several streams ends with its last. Only a group's first record can be replaced."""
    deadline_ns = time.monotonic_ns() + nanoseconds(timeout)
    ids = {group[0]: _core.record_id(group[0]) for group in groups}
    while True:
        left_ns = max(deadline_ns - time.monotonic_ns(), 0)
        index = _core.wait(tuple([group[0] for group in groups]), left_ns, True, 0)
        if index is None:
            return None
        finished = groups[index].pop(0)
        if finished in ids and ids[finished] != _core.record_id(finished):
            raise superseded()
        if not groups[index]:
            return index


def superseded() -> Error:
    sentence = "the event was recorded again: use an event for each piece of work"
    return Error(sentence, Status.SUPERSEDED)


class Timer:
    """What timer() gives. After its block, `seconds` waits for the work and gives its time."""

    def __init__(self, stream: StreamLike) -> None:
        self._stream = stream
        self._end: Optional[Event] = None

    def _mark(self) -> Event:
        event = Event(timing=True, host_clock=True)
        event._record(self._streams)
        return event

    def __enter__(self) -> Timer:
        given, self._end = self._stream, None
        self._streams, self._alive = current_streams() if given is None else (streams_of(given), 0)
        self._start = self._mark()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._end = self._mark()

    @property
    def seconds(self) -> float:
        if not self._end:
            raise RuntimeError("the timer has not ended: read `seconds` after its with block")
        self._end.wait()
        return self._start.elapsed(self._end)


def timer(stream: StreamLike = None) -> Timer:
    """Time the work that a with block puts on a stream, by the GPU's clock or else the host's.

    With no stream, it is the framework's current one. Read `seconds` after the block.
    """
    return Timer(stream)
