# SPDX-License-Identifier: MIT
"""The one exception."""

import enum


class Status(enum.IntEnum):
    """What went wrong: gpuev.h's statuses, without their prefix."""

    PENDING = 1
    INVALID = -1
    NO_MEMORY = -2
    NO_GPU = -3
    NULL_EVENT = -4
    CONTEXT = -5
    LOST = -6
    FORKED = -7
    CAPTURED = -8
    NOT_TIMED = -9
    NOT_RECORDED = -10
    UNSUPPORTED = -11
    DRIVER = -12
    SYSTEM = -13
    SUPERSEDED = -14


class Error(RuntimeError):
    """A failure, with its `status`, the driver's own `driver_code` or 0, and a sentence."""

    def __init__(self, sentence: str, status: int, driver_code: int = 0) -> None:
        super().__init__(sentence, status, driver_code)
        self.status = Status(status)
        self.driver_code = driver_code

    def __str__(self) -> str:
        return str(self.args[0])


def superseded() -> Error:
    sentence = "the event was recorded again: use an event for each piece of work"
    return Error(sentence, Status.SUPERSEDED)
