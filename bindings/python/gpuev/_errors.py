# SPDX-License-Identifier: MIT
"""The one exception, and the library's sentences in Python's words."""

import enum
import re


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


_IN_PYTHON = {
    r"^gpuev_\w+: ": "",
    r"GPUEV_(TIMING|HOST_CLOCK|INTERPROCESS|EXTERNAL|PASSIVE|RETRY)\b": lambda name: (
        name[1].lower() + "=True"
    ),
    r"\bprobe( again)? with": r"call gpuev.available()\1 with",
    r"GPUEV_ERR_": "Status.",
    r"GPUEV_STREAM_HOST": "gpuev.HOST",
    r"make the event for GPUEV_DEVICE_HOST": "record a new Event on gpuev.HOST",
    r"GPUEV_ON_DEVICE\(\)": "gpuev.Stream",
    r"gpuev_describe\(\)": "gpuev.describe()",
    r"gpuev-info": "python -m gpuev",
}


def in_python(sentence: str) -> str:
    """Has a remedy name what Python can pass."""
    for pattern, replacement in _IN_PYTHON.items():
        sentence = re.sub(pattern, replacement, sentence)  # type: ignore[call-overload]
    return sentence


def from_c(sentence: str, status: int, driver_code: int) -> Error:
    return Error(in_python(sentence), status, driver_code)
