# SPDX-License-Identifier: MIT
"""Awaiting. Each loop gets a queue, which its reader keeps alive until the loop is closed."""

from __future__ import annotations

import asyncio
import itertools
import weakref
from typing import Any, Coroutine, Optional

from . import _core
from ._errors import Error, Status
from ._event import Work, nanoseconds
from ._foreign import Where, current_streams_for_later
from ._wait import parts_of, slots_of, superseded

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
        stuck = _core.last_error().partition(", and ")[2] if pending else "the work is unfinished"
        timeout: BaseException = _Timeout(f"the timeout passed, and {stuck}")
        return timeout
    return Error(f"the work failed: {Status(status).name}, code {driver_code}", status, driver_code)


def finished(
    work: Work = None, timeout: Optional[float] = None, *, frugal: bool = False
) -> Coroutine[Any, Any, None]:
    """Await an event, or what is on a stream when the coroutine starts to run.

    With no work, that is the default stream and the framework's stream that is current at this
    call. If `timeout` seconds pass first it raises TimeoutError, which says what is stuck. It uses
    no thread, and the work goes on if it is cancelled. `frugal` is as for wait().
    """
    streams, work_or_owner = current_streams_for_later() if work is None else (None, work)
    return _finished(work_or_owner, streams, timeout, _core.FRUGAL if frugal else 0)


async def _finished(
    work: object, streams: Optional[tuple[Where, ...]], timeout: Optional[float], kind: int
) -> None:
    loop = asyncio.get_running_loop()
    known = _waiters.get(loop)
    waiter = known() if known else None
    if not waiter:
        waiter = _Waiter(loop)
        _waiters[loop] = weakref.ref(waiter)

    seconds = None if timeout is None else nanoseconds(timeout) / 1e9
    # An idle stream goes through the queue too, so that other tasks get their turn.
    slots = slots_of(streams or parts_of(work, kind), kind) or [_core.new_slot()]
    key, timer = next(waiter.keys), None
    future = waiter.futures[key] = loop.create_future()
    waiter.left[key] = len(slots)
    try:
        for slot in slots:
            _core.add(waiter.queue, slot, key)
        if seconds is not None:
            timer = loop.call_later(seconds, _expire, waiter, key)
        status, driver_code = await future
    finally:
        if waiter.left.pop(key):
            _core.forget(waiter.queue, key)
        del waiter.futures[key]
        if timer:
            timer.cancel()
    if status:
        raise _explain(slots, status, driver_code)


def _expire(waiter: _Waiter, key: int) -> None:
    """Work that has ended in time is never missed, so the queue has the last word."""
    _core.drain(waiter.queue, waiter.deliver)
    future = waiter.futures.get(key)
    if future and not future.done():
        future.set_result((Status.PENDING, 0))
