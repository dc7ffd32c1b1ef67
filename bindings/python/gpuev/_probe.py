# SPDX-License-Identifier: MIT
"""Whether there is a GPU, and if not, why."""

from typing import Optional

from . import _core
from ._errors import in_python
from ._foreign import vendor


def _probe(hip: Optional[bool], passive: bool, retry: bool) -> tuple[int, str]:
    flags = (_core.PASSIVE if passive else 0) | (_core.RETRY if retry else 0)
    return _core.probe(vendor(hip) | flags)


def device_count(*, hip: Optional[bool] = None, passive: bool = False, retry: bool = False) -> int:
    """Count the usable GPUs. `hip` is as for Stream.

    This initialises the driver, after which a forked child cannot use it. With `passive` it does
    not, and gives 0 unless someone else has. A failure is remembered until a call with `retry`.
    """
    return _probe(hip, passive, retry)[0]


def available(*, hip: Optional[bool] = None, passive: bool = False, retry: bool = False) -> bool:
    """Tell whether device_count() finds a GPU."""
    return _probe(hip, passive, retry)[0] > 0


def describe(*, hip: Optional[bool] = None, passive: bool = False, retry: bool = False) -> str:
    """Probe as device_count() does, and give the state, its cause and any remedy."""
    return in_python(_probe(hip, passive, retry)[1])
