# SPDX-License-Identifier: MIT
"""Waiting for streams, events and devices."""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING, Any, Coroutine, Iterable, Optional

from . import _core
from ._asyncio import slots_of, until_finished
from ._errors import superseded
from ._event import Event, Work
from ._foreign import (
    LAST_DEFAULT,
    checked_handle,
    current_streams,
    native_event,
    on_current_device,
    stream_reader,
    streams_of,
    whole_device,
)
from ._timeout import LONGEST_NS, nanoseconds

if TYPE_CHECKING:
    from ._asyncio import Part


def _parts_of(work: object, kind: int) -> tuple[Part, ...]:
    """The caller keeps `work` alive."""
    if work is None:
        return current_streams()[0]
    if isinstance(work, Event):
        return work._parts()
    if isinstance(work, int):
        checked_handle(work, 0)  # in a wait, 1 and 2 are more likely seconds than default streams
    if stream_reader(type(work)):
        return streams_of(work)
    handle, flag = native_event(work)
    return (_core.borrow(handle, flag | kind),)


def _are_ready(parts: Iterable[Part]) -> bool:
    """It makes no record. It asks every part, so that an error behind a pending one is raised."""
    return all([_core.is_idle(p) if isinstance(p, tuple) else _core.ready(p) for p in parts])


def _never_stalling(timeout: Optional[float]) -> int:
    """With a timeout, however long, the library's helpers make the calls that can stall."""
    return LONGEST_NS if timeout is None else nanoseconds(timeout)


def _wait_for(parts: tuple[Part, ...], timeout: Optional[float], kind: int) -> bool:
    timeout_ns = nanoseconds(timeout)
    if timeout_ns == 0:
        return _are_ready(parts)
    return _core.wait(parts, timeout_ns, False, kind) is not None


def synchronize(device: object = None, timeout: Optional[float] = None) -> bool:
    """Wait for what is on every stream of a device now, and flush the output of device printf.

    This takes the place of torch.cuda.synchronize(). The device is None for the current one, an
    ordinal, a name such as "cuda:1", or a framework's device. Gives False if `timeout` seconds pass
    first, and the work goes on. Other threads run meanwhile, and Ctrl-C ends it.
    """
    return _core.wait((whole_device(device),), _never_stalling(timeout), False, 0) is not None


def wait(work: Work = None, timeout: Optional[float] = None, *, frugal: bool = False) -> bool:
    """Wait for an event, or for what is on a stream now.

    With no work, that is the current stream of each framework in use, and no other stream. Gives
    False if `timeout` seconds pass first, and the work goes on. Other threads run meanwhile, and
    Ctrl-C ends it. `frugal` spends the least CPU time; a gpuev.Event keeps its own setting.
    """
    kind = _core.FRUGAL if frugal else 0
    return _wait_for(_parts_of(work, kind), timeout, kind)


def wait_all(
    works: Iterable[Work], timeout: Optional[float] = None, *, frugal: bool = False
) -> bool:
    """As wait(), for all of several streams and events. An error in any ends it at once."""
    kind, alive = _core.FRUGAL if frugal else 0, list(works)
    return _wait_for(tuple([p for work in alive for p in _parts_of(work, kind)]), timeout, kind)


def wait_any(
    works: Iterable[Work], timeout: Optional[float] = None, *, frugal: bool = False
) -> Optional[int]:
    """As wait(), for any one. Gives its index, which may be 0, or None after the timeout."""
    kind, alive, timeout_ns = _core.FRUGAL if frugal else 0, list(works), _never_stalling(timeout)
    groups = [_parts_of(work, kind) for work in alive]
    if groups and timeout_ns == 0:
        return next((index for index, group in enumerate(groups) if _are_ready(group)), None)
    if all(len(group) == 1 for group in groups):
        return _core.wait(tuple([group[0] for group in groups]), timeout_ns, True, kind)
    deadline_ns = time.monotonic_ns() + timeout_ns
    return _wait_any_group([slots_of(group, kind, timeout_ns) for group in groups], deadline_ns)


def _wait_any_group(groups: list[list[_core.Slot]], deadline_ns: int) -> Optional[int]:
    """Work on two frameworks' streams ends with its last. Only the first record can be replaced."""
    ids = {group[0]: _core.record_id(group[0]) for group in groups}
    while True:
        left_ns = max(deadline_ns - time.monotonic_ns(), 0)
        index = _core.wait(tuple([group[0] for group in groups]), left_ns, True, 0)
        if index is None:
            return None
        ended = groups[index].pop(0)
        if ended in ids and ids[ended] != _core.record_id(ended):
            raise superseded()
        if not groups[index]:
            return index


def finished(
    work: Work = None, timeout: Optional[float] = None, *, frugal: bool = False
) -> Coroutine[Any, Any, None]:
    """Await an event, or what is on a stream when the coroutine starts to run.

    With no work, that is the stream that is current in each framework at this call. If `timeout`
    seconds pass first it raises TimeoutError, which says what is stuck. The work goes on if it is
    cancelled. A stalled driver holds the loop up for 20 ms at most. `frugal` is as for wait().
    """
    kind = _core.FRUGAL if frugal else 0
    if work is not None and not stream_reader(type(work)):
        return until_finished(lambda: _parts_of(work, kind), timeout, kind)
    if isinstance(work, int):
        checked_handle(work, 0)
    streams, owner = current_streams() if work is None else (streams_of(work), work)
    parts: list[Part] = [on_current_device(stream) for stream in streams]
    # The loop may be another thread's, where a default stream means other work.
    if not asyncio._get_running_loop():
        parts += slots_of([stream for stream in streams if stream[0] <= LAST_DEFAULT], kind, 0)
    return until_finished(lambda: (parts, owner)[0], timeout, kind)  # keeps the owner alive
