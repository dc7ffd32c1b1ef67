# SPDX-License-Identifier: MIT
"""Whether there is a GPU, and if not, why."""

from typing import Optional

from . import _core
from ._foreign import vendor
from ._timeout import nanoseconds


def _flags(hip: Optional[bool], passive: bool, retry: bool) -> int:
    return vendor(hip) | (_core.PASSIVE if passive else 0) | (_core.RETRY if retry else 0)


def device_count(*, hip: Optional[bool] = None, passive: bool = False, retry: bool = False) -> int:
    """Count the usable GPUs. `hip` is as for Stream.

    This initialises the driver, after which a forked child cannot use it. With `passive` it does
    not, and gives 0 unless someone else has. A failure is remembered until a call with `retry`.
    """
    return _core.probe(_flags(hip, passive, retry))[0]


def available(
    timeout: Optional[float] = None,
    *,
    hip: Optional[bool] = None,
    passive: bool = False,
    retry: bool = False,
) -> bool:
    """Tell whether device_count() finds a GPU.

    With a `timeout`, a child process tries the driver, which stays uninitialised in this one. A
    driver that crashes, or has not started after that many seconds, counts as no GPU.
    """
    if timeout is None:
        return device_count(hip=hip, passive=passive, retry=retry) > 0
    return _core.probe_isolated(_flags(hip, passive, retry), nanoseconds(timeout))


def describe(*, hip: Optional[bool] = None, passive: bool = False, retry: bool = False) -> str:
    """Probe as device_count() does, and give the state, its cause and any remedy."""
    return _core.probe(_flags(hip, passive, retry))[1]
