# SPDX-License-Identifier: MIT
"""Naming the step that hung. A native thread finds it, and a Python thread calls on_hang."""

from __future__ import annotations

import atexit
import contextlib
import enum
import inspect
import logging
import os
import sys
import threading
import time
from contextvars import ContextVar
from traceback import format_exc
from typing import Callable, ContextManager, NamedTuple, Optional

from . import _core
from ._errors import Error
from ._foreign import (
    LAST_DEFAULT,
    PER_THREAD,
    Stream,
    StreamLike,
    Where,
    current_streams,
    on_current_device,
    streams_of,
)
from ._threads import at_exit, new_thread
from ._timeout import nanoseconds

_log = logging.getLogger("gpuev")
_STDERR = 2
_FINISH_PAUSE = 0.005
_OTHERS_SHOWN = 16
_LATE = {
    "block": "its block has not ended",
    "work": "its GPU work has not ended",
    "queued": "its GPU work is behind an earlier step's",
}
_NO_LOOP = (
    "on_hang runs in a thread with no event loop, so it cannot be async: "
    "have it call asyncio.run_coroutine_threadsafe()"
)


class Hang(NamedTuple):
    """What a Watchdog found: a step that is overdue after `age` seconds, or failed with `error`.

    `late` is "block" if its with block has not ended, "work" if its GPU work has not, and "queued"
    if that work is behind an earlier step's. A stuck step can stall those of other threads, so the
    cause may be among the `others`. Those whose work is late come first.
    """

    label: object
    stream: StreamLike
    age: float
    error: Optional[Error]
    last_finished: object  # the label of the last step to finish on this stream, or None
    late: str = "block"
    thread: str = ""  # the name of the one that began it
    inside: tuple[object, ...] = ()  # the labels of the steps around it, from the innermost out
    others: tuple[Hang, ...] = ()  # every other step that is unfinished

    def _line(self) -> str:
        overdue = f"is unfinished after {self.age:.3f} s: {_LATE[self.late]}"
        inside = "".join(f", inside {label!r}" for label in self.inside)
        return (
            f"step {self.label!r} on {self.stream!r} "
            f"{f'failed: {self.error}' if self.error else overdue}; "
            f"it began in thread {self.thread!r}{inside}; "
            f"the last step to finish on its stream was {self.last_finished!r}"
        )

    def __str__(self) -> str:
        lines = [hang._line() for hang in (self, *self.others[:_OTHERS_SHOWN])]
        if len(self.others) > _OTHERS_SHOWN:
            lines.append(f"{len(self.others) - _OTHERS_SHOWN} more steps are unfinished")
        return "\nalso, ".join(lines)


_About = tuple[object, StreamLike, int, str]  # a step's label, stream, handle and thread


def _hang_of(steps: list[_About], age: float, late: str, last: Optional[_About]) -> Hang:
    label, given, handle, thread = steps[0]
    stream = Stream(handle) if given is None else given
    inside = tuple(step[0] for step in steps[1:])
    return Hang(label, stream, age, None, last and last[0], late, thread, inside)


def _positive_ns(timeout: float) -> int:
    timeout_ns = nanoseconds(timeout)
    if timeout_ns <= 0:
        raise ValueError(f"the timeout must be a positive number of seconds, not {timeout}")
    return timeout_ns


def _tell(form: str, hang: Hang) -> None:
    """Log an error. By default, logging.config disables every logger that already exists."""
    if _log.isEnabledFor(logging.ERROR):
        _log.error(form, hang, exc_info=sys.exc_info()[1])
        return
    with contextlib.suppress(Exception):
        cause = format_exc() if sys.exc_info()[1] else ""
        os.write(_STDERR, f"gpuev: {form % (hang,)}\n{cause}".encode(errors="replace"))


def _name_of(label: object) -> str:
    """For a report that is written with no GIL. Any other repr(), as a tensor's, might block."""
    if label is None or isinstance(label, (str, int, float, bytes, enum.Enum)):
        return repr(label)
    if isinstance(label, tuple):
        return f"({', '.join(map(_name_of, label))})"
    return f"<{type(label).__name__}>"


def _lane_of(stream: Where) -> tuple[int, int]:
    """Two numbers that are the same however a stream was named."""
    handle = stream[0]
    if handle == PER_THREAD:
        return handle, threading.get_ident()
    if 0 <= handle <= LAST_DEFAULT:
        flags = on_current_device(stream)[1]
        return 0, flags if flags & ~(_core.CUDA | _core.HIP) else flags | _core.on_device(0)
    return handle, 0


class _Step:
    __slots__ = ("_watchdog", "_label", "_stream", "_ns", "_streams", "_owner", "_armed", "_token")

    def __init__(self, watchdog: Watchdog, label: object, stream: StreamLike, ns: int) -> None:
        self._watchdog, self._label, self._stream, self._ns = watchdog, label, stream, ns

    def __enter__(self) -> None:
        if hasattr(self, "_armed"):
            raise RuntimeError("this step is under way: call step() for each with block")
        given, innermost = self._stream, self._watchdog._innermost
        self._streams, self._owner = (
            current_streams(for_step=True) if given is None else (streams_of(given), 0)
        )
        first, thread = self._streams[0], threading.current_thread().name
        self._armed = _core.arm(
            self._watchdog._watch,
            innermost.get(None),
            _lane_of(first),
            self._ns,
            _name_of(self._label).encode(errors="replace"),
            repr(thread).encode(),
            (self._label, given, first[0], thread),
        )
        self._token = innermost.set(self._armed)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        streams, armed = self._streams, self._armed
        try:
            if self._stream is None and (now := current_streams(for_step=True)[0]) != streams:
                streams = tuple({*streams, *now})
        finally:
            _core.end_step(armed, streams)
            del self._armed
            try:
                self._watchdog._innermost.reset(self._token)
            except ValueError:
                pass  # a generator has been resumed in another task


class Watchdog:
    """Reports a step that is unfinished after `timeout` seconds, or fails.

    A thread of the watchdog's calls `on_hang` with a Hang, once for each such step; by default it
    is logged. Finding a hang needs neither the GIL nor a driver call that can stall. If `on_hang`
    has not returned a second later, as when a stuck call holds the GIL, the report is written to
    standard error.

    With `abort`, the first report ends the process, after every unfinished step and every thread's
    stack has been printed. If `on_hang` has begun within that second, it first gets up to `timeout`
    seconds more.

    Use it in a with block, whose end waits until each ended step has finished or been reported,
    unless an exception ends it. Otherwise close it when done.
    """

    def __init__(
        self,
        timeout: float,
        on_hang: Optional[Callable[[Hang], object]] = None,
        abort: bool = False,
    ) -> None:
        timeout_ns = _positive_ns(timeout)
        if on_hang is not None and not callable(on_hang):
            raise TypeError(f"on_hang must be a function, not {type(on_hang).__name__}")
        if inspect.iscoroutinefunction(on_hang):
            raise TypeError(_NO_LOOP)
        if abort:
            with contextlib.suppress(ImportError):  # an isolated interpreter may lack it
                import faulthandler

                if not faulthandler.is_enabled():
                    faulthandler.enable(_STDERR)
        self._on_hang = (lambda hang: _tell("%s", hang)) if on_hang is None else on_hang
        self._innermost: ContextVar[_core.Step] = ContextVar("gpuev.step")
        self._thread = new_thread(self._report, "gpuev-watchdog")
        self._watch = _core.new_watch(timeout_ns, abort)
        self._exiting = False
        self._thread.start()
        at_exit(self._stop_for_exit)  # no query may meet the driver's own shutdown

    def step(
        self, label: object, stream: StreamLike = None, timeout: Optional[float] = None
    ) -> ContextManager[None]:
        """Watch a with block, and the work that is on a stream when the block ends.

        The step has finished when both have. It is overdue `timeout` seconds after it began, or
        after the step before it on its stream finished, whichever is later. Steps nest, and a
        report names the innermost. With no stream, it is the current one, as for wait().
        JAX has none: pass gpuev.HOST, and end the block with block_until_ready().

        With no `timeout`, it has that of the step around it, or else the watchdog's. While it is
        unfinished, the time of any step around it that has a shorter timeout stays at zero.
        """
        if self._exiting:
            return contextlib.nullcontext()
        return _Step(self, label, stream, 0 if timeout is None else _positive_ns(timeout))

    def _report(self) -> None:
        while found := _core.next_report(self._watch):
            first, *others = (_hang_of(*finding) for finding in found[1])
            hang = first._replace(error=found[0], others=tuple(others))
            try:
                if inspect.iscoroutine(result := self._on_hang(hang)):
                    result.close()
                    raise TypeError(_NO_LOOP)
            except BaseException:  # even sys.exit() must not silence the later reports
                _tell("on_hang failed for: %s", hang)

    def _stop_for_exit(self) -> None:
        """Other exit handlers, such as one that saves a checkpoint, may still take steps."""
        self._exiting = True
        _core.stop_watch(self._watch)

    def close(self) -> None:
        """Look once more, and stop. It waits for on_hang, but for no GPU work."""
        _core.stop_watch(self._watch)
        atexit.unregister(self._stop_for_exit)
        if self._thread is not threading.current_thread():
            self._thread.join()

    def __enter__(self) -> Watchdog:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            last = 0 if kind else _core.last_unfinished(self._watch)
            while last:  # steps that other threads end meanwhile do not prolong this
                time.sleep(_FINISH_PAUSE)
                last = _core.last_unfinished(self._watch, last)
        finally:
            self.close()
