# SPDX-License-Identifier: MIT
"""Starting a thread in any interpreter."""

import threading
from typing import Callable


def new_thread(target: Callable[[], object], name: str) -> threading.Thread:
    """A daemon, except in an isolated interpreter, which allows none."""
    try:
        return threading.Thread(target=target, name=name, daemon=True)
    except RuntimeError:
        return threading.Thread(target=target, name=name, daemon=False)
