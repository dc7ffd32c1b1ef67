# SPDX-License-Identifier: MIT
"""The paced driver."""

from typing import Optional

from . import _core
from ._timeout import nanoseconds


def _after_ns(name: str, seconds: float) -> int:
    if isinstance(seconds, bool) or not hasattr(seconds, "__float__"):
        raise TypeError(f"{name} must be a number of seconds, not {type(seconds).__name__}")
    if not seconds >= 0:
        raise ValueError(f"{name} must be a number of seconds that is not negative, not {seconds}")
    return nanoseconds(seconds)


def pace_driver(
    frugal: bool = False, warn_after: Optional[float] = None, abort_after: Optional[float] = None
) -> None:
    """Have the NVIDIA driver's own waits sleep instead of spinning, in every thread, for good.

    That reaches .item(), .cpu() and every other wait of a framework, and changes no result. With
    `frugal` the waits use the least CPU time, and end a little later. It may be called at any time.
    It does not initialise the driver, and with no driver it does nothing.

    Once a single wait has lasted `warn_after` seconds, its thread and its stack are written to
    standard error, whoever holds the GIL. After `abort_after` seconds the same is written, and
    SIGABRT ends the process. 0 turns either off, and None leaves it as an earlier call set it. A
    wait that blocks or polls, as JAX's does, is not seen: use a Watchdog for that.

    These alarms are apart from those of gpuev-run, which this call cannot turn off. It reads
    neither GPUEV_WARN_AFTER nor GPUEV_ABORT_AFTER.
    """
    if frugal not in (False, True, None):
        raise TypeError(f"frugal is True or False: for a time, pass warn_after={frugal!r}")
    times = (False, "warn_after", warn_after), (True, "abort_after", abort_after)
    alarms = [(aborts, _after_ns(name, time)) for aborts, name, time in times if time is not None]
    _core.pace_driver(_core.FRUGAL if frugal else 0)
    for aborts, after_ns in alarms:
        _core.on_hang(aborts, after_ns)
