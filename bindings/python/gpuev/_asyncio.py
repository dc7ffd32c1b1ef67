# SPDX-License-Identifier: MIT
"""Awaiting. Each loop gets a queue, which its reader keeps alive until the loop is closed."""

from __future__ import annotations

import asyncio
import itertools
import weakref
from typing import TYPE_CHECKING, Callable, Iterable, Optional, Union

from . import _core
from ._errors import Error, Status, superseded
from ._foreign import Where
from ._timeout import nanoseconds

if TYPE_CHECKING:
    Part = Union[_core.Slot, Where]  # of some work: a record, or a stream

# The two are one class from Python 3.11 on.
_Timeout = type("TimeoutError", tuple({TimeoutError: 0, asyncio.TimeoutError: 0}), {})


class _Waiter:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.queue, descriptor = _core.new_queue()
        self.keys = itertools.count(1)
        self.futures: dict[int, asyncio.Future[tuple[int, int]]] = {}
        self.left: dict[int, int] = {}  # how many of each key's records have yet to finish
        loop.add_reader(descriptor, _core.drain, self.queue, self.deliver)

    def deliver(self, key: int, status: int, driver_code: int) -> None:
        future = self.futures.get(key)
        if future and not future.done():
            self.left[key] -= 1
            if status or not self.left[key]:
                future.set_result((status, driver_code))


_waiters: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, weakref.ref[_Waiter]]
_waiters = weakref.WeakKeyDictionary()


def slots_of(parts: Iterable[Part], kind: int, timeout_ns: int) -> list[_core.Slot]:
    """Begins a sync of each stream. That cannot stall unless the timeout is negative."""
    return [_core.begin_sync(p, kind, timeout_ns) if isinstance(p, tuple) else p for p in parts]


def _explain(slots: list[_core.Slot], status: int, driver_code: int) -> BaseException:
    """A completion has no sentence, but a failure or a timeout repeats with one."""
    if status == Status.SUPERSEDED:
        return superseded()
    try:
        pending = _core.wait(tuple(slots), 0, False, 0) is None
    except Error as error:
        if status in (error.status, Status.PENDING):
            return error
    if status == Status.PENDING:
        timeout: BaseException = _Timeout(_core.last_error() if pending else "the timeout passed")
        return timeout
    return Error(f"the work failed: {Status(status).name}, code {driver_code}", status, driver_code)


def _have_finished(slots: list[_core.Slot]) -> bool:
    """An error is left to the queue, which waits out another thread's capture."""
    try:
        return all(map(_core.ready, slots))
    except Error:
        return False


def _waiter_of(loop: asyncio.AbstractEventLoop) -> _Waiter:
    known = _waiters.get(loop)
    waiter = known() if known else None
    if not waiter:
        waiter = _Waiter(loop)
        _waiters[loop] = weakref.ref(waiter)
    return waiter


async def until_finished(
    parts: Callable[[], Iterable[Part]], timeout: Optional[float], kind: int
) -> None:
    """It asks for the parts when it starts to run."""
    loop = asyncio.get_running_loop()
    deadline = None if timeout is None else loop.time() + nanoseconds(timeout) / 1e9
    slots = slots_of(parts(), kind, 0)
    try:
        if _have_finished(slots):
            await asyncio.sleep(0)  # so that a loop of these gives other tasks their turn
        else:
            await _through_queue(loop, slots, deadline)
    finally:
        slots.clear()  # ends the syncs, which a traceback would keep beyond their streams' lives


async def _through_queue(
    loop: asyncio.AbstractEventLoop, slots: list[_core.Slot], deadline: Optional[float]
) -> None:
    waiter = _waiter_of(loop)
    key, timer = next(waiter.keys), None
    future = waiter.futures[key] = loop.create_future()
    waiter.left[key] = len(slots)
    try:
        for slot in slots:
            _core.add(waiter.queue, slot, key)
        if deadline is not None:
            timer = loop.call_at(deadline, _expire, waiter, key)
        status, driver_code = await future
        if status:
            raise _explain(slots, status, driver_code)
    finally:
        if waiter.left.pop(key):
            _core.forget(waiter.queue, key)
        del waiter.futures[key]
        if timer:
            timer.cancel()


def _expire(waiter: _Waiter, key: int) -> None:
    """Work that has ended in time is never missed, so the queue has the last word."""
    _core.drain(waiter.queue, waiter.deliver)
    future = waiter.futures.get(key)
    if future and not future.done():
        future.set_result((Status.PENDING, 0))
