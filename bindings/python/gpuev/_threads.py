# SPDX-License-Identifier: MIT
"""Starting and ending a thread in any interpreter."""

import atexit
import threading
import weakref
from typing import Callable

from . import _core

ending = threading.Event()  # set when a sub-interpreter ends, which no thread of its may outlive
_threads: "weakref.WeakSet[threading.Thread]" = weakref.WeakSet()
_lock = threading.Lock()


def _allows_daemons() -> bool:
    """An isolated interpreter does not."""
    try:
        return threading.Thread(daemon=True).daemon
    except RuntimeError:
        return False


_DAEMON = _allows_daemons()
_IN_MAIN = _core.in_main_interpreter()


def new_thread(target: Callable[[], object], name: str) -> threading.Thread:
    """The target must return once `ending` is set, or once a function of at_exit() has run."""
    thread = threading.Thread(target=target, name=name, daemon=_DAEMON)
    if not _IN_MAIN:
        with _lock:
            _threads.add(thread)
    return thread


def at_exit(function: Callable[[], object]) -> None:
    """An interpreter joins any thread that is no daemon before it runs atexit's functions."""
    if _DAEMON:
        atexit.register(function)
    else:
        getattr(threading, "_register_atexit")(function)


def _join_all() -> None:
    ending.set()
    with _lock:
        threads = [thread for thread in _threads if thread.is_alive()]
    for thread in threads:
        thread.join()


# Python aborts if a sub-interpreter still has a thread at its end. The first to register runs last.
if not _IN_MAIN:
    at_exit(_join_all)
