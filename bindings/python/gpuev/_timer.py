# SPDX-License-Identifier: MIT
"""Timing a block."""

from __future__ import annotations

import contextlib
import threading
import time
from functools import partial
from typing import Optional

from . import _core
from ._errors import Error, Status
from ._event import Event
from ._foreign import StreamLike, current_streams, streams_of, torch_has_gpu
from ._threads import ending, new_thread

_LOOK_EVERY_S = 0.0002


class Timer:
    """What timer() gives. After its block, `seconds` waits for the work and gives its time."""

    def __init__(self, stream: StreamLike) -> None:
        self._stream = stream
        self._ended: Optional[float] = None

    def _find_streams(self) -> None:
        given = self._stream
        self._streams, self._alive = current_streams() if given is None else (streams_of(given), 0)

    def _mark(self) -> Optional[Event]:
        """Gives None where there is no GPU, or no context yet. It starts neither."""
        event = Event(timing=True)
        event._flags |= _core.PASSIVE
        try:
            event._record(self._streams)
        except Error as error:
            if error.status not in (Status.CONTEXT, Status.NO_GPU):
                raise
            if not all(map(_core.is_idle, self._streams)):
                raise
        return event if _core.record_id(event._slot) else None

    def __enter__(self) -> Timer:
        self._ended = None
        self._observer: Optional[threading.Thread] = None
        self._torch_had_gpu = torch_has_gpu()
        self._find_streams()
        self._start = self._mark()
        self._began = time.monotonic()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        ended = time.monotonic()
        # A framework shows its current stream only once it is in use.
        if not self._start or torch_has_gpu() != self._torch_had_gpu:
            self._find_streams()
        self._end = self._mark()
        self._ended = ended
        if self._end and not self._start:
            self._observer = new_thread(partial(self._observe, self._end), "gpuev-timer")
            self._observer.start()

    def _observe(self, end: Event) -> None:
        """The block started the GPU, whose clock has no mark of its beginning. The host's has."""
        with contextlib.suppress(Error):  # which `seconds` meets again
            while not end.ready() and not ending.is_set():
                time.sleep(_LOOK_EVERY_S)
        self._ended = time.monotonic()

    @property
    def seconds(self) -> float:
        if self._ended is None:
            raise RuntimeError("the timer has not ended: read `seconds` after its with block")
        if self._end:
            self._end.wait()
            if self._start:
                return self._start.elapsed(self._end)
        if self._observer:
            self._observer.join()
        return self._ended - self._began


def timer(stream: StreamLike = None) -> Timer:
    """Time the work that a with block puts on a stream. Read `seconds` after the block.

    With no stream, it is the framework's current one. It uses the GPU's clock if the GPU is in use
    when the block begins, and otherwise the host's. It never starts the driver or makes a context.
    """
    return Timer(stream)
