# SPDX-License-Identifier: MIT
"""The paced driver."""

from . import _core


def pace_driver(frugal: bool = False) -> None:
    """Have the NVIDIA driver's own waits sleep instead of spinning, in every thread, for good.

    That reaches .item(), .cpu() and every other wait of a framework, and changes no result. With
    `frugal` the waits use the least CPU time, and end a little later. It may be called at any time.
    It does not initialise the driver, and with no driver it does nothing.
    """
    _core.pace_driver(_core.FRUGAL if frugal else 0)
