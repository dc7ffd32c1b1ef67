# SPDX-License-Identifier: MIT
"""Awaiting. Each loop gets a queue, which its reader keeps alive until the loop is closed."""

import asyncio
import itertools
import weakref

from . import _core
from ._errors import Error, Status
from ._event import Event, as_event


class _Waiter:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.queue = _core.Queue()
        self.keys = itertools.count(1)
        self.futures: dict[int, asyncio.Future[tuple[int, int]]] = {}
        loop.add_reader(self.queue.fileno(), self.queue.drain, self.deliver)

    def deliver(self, key: int, status: int, driver_code: int) -> None:
        future = self.futures.pop(key, None)
        if future and not future.done():
            future.set_result((status, driver_code))


_waiters: "weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, weakref.ref[_Waiter]]"
_waiters = weakref.WeakKeyDictionary()


def _explain(event: Event, status: int, driver_code: int) -> Error:
    """A completion has no sentence, but a failure repeats."""
    if status == Status.SUPERSEDED:
        return Error("the event was recorded again: use an event for each piece of work", status)
    try:
        event.ready()
    except Error as error:
        if error.status == status:
            return error
    return Error(f"the work failed: {Status(status).name}, code {driver_code}", status, driver_code)


async def finished(work: object = None, *, frugal: bool = False) -> None:
    """Await an event, or what is on a stream when this starts to run; None is the default stream.

    It uses no thread. Cancel it, or give it a timeout, as any coroutine: the work goes on.
    `frugal` is as for wait().
    """
    loop = asyncio.get_running_loop()
    known = _waiters.get(loop)
    waiter = known() if known else None
    if not waiter:
        waiter = _Waiter(loop)
        _waiters[loop] = weakref.ref(waiter)

    event, key = as_event(work, frugal), next(waiter.keys)
    future = waiter.futures[key] = loop.create_future()
    try:
        waiter.queue.add(event, key)
        status, driver_code = await future
    except BaseException:
        waiter.queue.forget(key)
        waiter.futures.pop(key, None)
        raise
    if status:
        raise _explain(event, status, driver_code)
