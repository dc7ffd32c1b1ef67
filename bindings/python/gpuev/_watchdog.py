# SPDX-License-Identifier: MIT
"""Naming the step that hung."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from typing import Callable, NamedTuple, Optional, Union

from . import _core
from ._errors import Error, Status
from ._foreign import Stream, StreamLike, Where, streams_of

_log = logging.getLogger("gpuev")
_MOST_STEPS = 1024  # for each stream; after that, the newest replaces the one before it
_PER_THREAD_STREAM = 2


class Hang(NamedTuple):
    """What a Watchdog found: a step that has run for `age` seconds, or failed with `error`."""

    label: object
    stream: StreamLike
    age: float
    error: Optional[Error]
    last_finished: object  # the label, or None if no step has finished

    def __str__(self) -> str:
        what = f"failed: {self.error}" if self.error else f"is unfinished after {self.age:.3f} s"
        return (
            f"step {self.label!r} on {self.stream!r} {what}; "
            f"the last step to finish was {self.last_finished!r}"
        )


class _Step(NamedTuple):
    label: object
    stream: StreamLike
    marked: float
    work: Union[list[_core.Slot], Error]

    def has_finished(self) -> bool:
        if isinstance(self.work, Error):
            raise self.work.with_traceback(None)
        return all(map(_core.ready, self.work))


class _Lane:
    """One stream's unfinished steps. The first has run since its mark or the last one's end."""

    def __init__(self) -> None:
        self.steps: deque[_Step] = deque()
        self.progressed = 0.0
        self.reported: Optional[_Step] = None


class Watchdog:
    """Reports a step that runs for more than `timeout` seconds, or fails.

    The working thread calls mark() after launching each step, and before any call that blocks. A
    thread of the watchdog's calls `on_hang` with a Hang, once for each such step; by default it is
    logged. That thread only queries, so it reports on time while the working thread is stuck in
    the driver. Close the watchdog when done, or use it in a with block.
    """

    def __init__(self, timeout: float, on_hang: Optional[Callable[[Hang], object]] = None) -> None:
        if not timeout > 0:
            raise ValueError(f"the timeout must be a positive number of seconds, not {timeout}")
        self._timeout = timeout
        self._on_hang = on_hang or (lambda hang: _log.error("%s", hang))
        self._lanes: dict[tuple[tuple[Where, ...], int], _Lane] = {}
        self._last_finished: object = None
        self._lock = threading.Lock()  # for those two; never held in a call that can stall
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="gpuev-watchdog", daemon=True)
        self._thread.start()

    def mark(self, label: object, stream: StreamLike = None) -> None:
        """End a step: it is the work now on a stream. With no stream, as for Event.record().

        A mark in a graph capture is ignored, since no work runs there.
        """
        if self._closed.is_set() or not self._thread.is_alive():
            raise RuntimeError("the watchdog is closed, or belongs to the parent process")
        streams = streams_of(stream)
        work: Union[list[_core.Slot], Error]
        try:
            work = [slot for where in streams if (slot := _core.mark(where, 0))]
        except Error as error:
            if error.status == Status.CAPTURED:
                return
            work = error
        handle = streams[0][0]
        key = streams, threading.get_ident() if handle == _PER_THREAD_STREAM else 0
        step = _Step(label, Stream(handle) if stream is None else stream, time.monotonic(), work)
        with self._lock:
            lane = self._lanes.get(key) or self._lanes.setdefault(key, _Lane())
            if len(lane.steps) == _MOST_STEPS:
                self._advance(lane)
            if len(lane.steps) == _MOST_STEPS:
                lane.steps.pop()
            lane.steps.append(step)

    def _advance(self, lane: _Lane) -> Optional[Error]:
        """Drops the steps that have finished, and gives the next one's failure if it has one."""
        try:
            while lane.steps and lane.steps[0].has_finished():
                self._last_finished, lane.progressed = lane.steps.popleft().label, time.monotonic()
        except Error as error:
            return error
        return None

    def _look(self) -> list[Hang]:
        hangs = []
        with self._lock:
            for key, lane in list(self._lanes.items()):
                error = self._advance(lane)
                # A failure is the context's, and every later step would only repeat it.
                if error or not lane.steps:
                    del self._lanes[key]
                if not lane.steps:
                    continue
                step = lane.steps[0]
                age = time.monotonic() - max(step.marked, lane.progressed)
                if error or (age > self._timeout and step is not lane.reported):
                    lane.reported = step
                    hangs.append(Hang(step.label, step.stream, age, error, self._last_finished))
        return hangs

    def _watch(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(min(max(self._timeout / 20, 0.001), 0.05))
            for hang in self._look():
                try:
                    self._on_hang(hang)
                except Exception:
                    _log.exception("on_hang failed for: %s", hang)

    def close(self) -> None:
        """Look once more, and stop. It waits for no GPU work."""
        self._closed.set()
        if self._thread is not threading.current_thread():
            self._thread.join()
            self._lanes.clear()

    def __enter__(self) -> Watchdog:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.close()
