# SPDX-License-Identifier: MIT
"""Timeouts, as the library takes them."""

from typing import Optional

NO_TIMEOUT = -1
LONGEST_NS = 1 << 62


def nanoseconds(timeout: Optional[float]) -> int:
    if timeout is None:
        return NO_TIMEOUT
    if not hasattr(timeout, "__float__"):
        raise TypeError(f"the timeout must be a number of seconds, not {type(timeout).__name__}")
    if timeout != timeout:
        raise ValueError("the timeout is not a number")
    return int(min(max(timeout * 1e9, 1), LONGEST_NS)) if timeout > 0 else 0
