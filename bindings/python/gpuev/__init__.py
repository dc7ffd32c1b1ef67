# SPDX-License-Identifier: MIT
"""Wait for GPU work with a timeout, or await it. With no GPU, everything is ready at once.

A stream is one of PyTorch, CuPy or cuda.core, a gpuev.Stream, a plain handle, or None for the
default stream. Importing this loads no driver.
"""

from typing import Optional

from . import _core
from ._asyncio import finished
from ._errors import Error, Status
from ._event import Event, wait, wait_all, wait_any
from ._foreign import Stream
from ._foreign import vendor as _vendor

__all__ = [
    "Error",
    "Event",
    "Status",
    "Stream",
    "available",
    "describe",
    "device_count",
    "finished",
    "wait",
    "wait_all",
    "wait_any",
]
__version__ = _core.VERSION


def device_count(*, hip: Optional[bool] = None, passive: bool = False) -> int:
    """Count the usable GPUs. `hip` is as for Stream.

    This initialises the driver, after which a forked child cannot use it. With `passive` it does
    not, and gives 0 unless someone else has.
    """
    return _core.probe(_vendor(hip) | (_core.PASSIVE if passive else 0))[0]


def available(*, hip: Optional[bool] = None, passive: bool = False) -> bool:
    """Tell whether device_count() finds a GPU."""
    return device_count(hip=hip, passive=passive) > 0


def describe(*, hip: Optional[bool] = None, passive: bool = False) -> str:
    """Probe as device_count() does, and give the state, its cause and any remedy."""
    return _core.probe(_vendor(hip) | (_core.PASSIVE if passive else 0))[1]
