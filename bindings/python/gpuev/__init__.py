# SPDX-License-Identifier: MIT
"""Wait for GPU work with a timeout, or await it. With no GPU, everything is ready at once.

Work is a stream or an event of PyTorch, CuPy, cuda.core or Numba, or a plain stream handle. None
means the current stream of PyTorch or CuPy, or with neither the default stream. synchronize()
covers a whole device. Times are in seconds. Importing this loads no driver.

Each of these has a help() of its own:
    Event     a point in a stream's work
    Watchdog  reports the step that hung, as a Hang
    Stream    a plain handle, with its device and vendor; HOST is the CPU's stream
    Error     a failure, with a Status
"""

from . import _core
from ._errors import Error as Error
from ._errors import Status as Status
from ._event import Event as Event
from ._foreign import Host as _Host
from ._foreign import Stream as Stream
from ._pace import pace_driver as pace_driver
from ._probe import available as available
from ._probe import describe as describe
from ._probe import device_count as device_count
from ._timer import timer as timer
from ._wait import finished as finished
from ._wait import synchronize as synchronize
from ._wait import wait as wait
from ._wait import wait_all as wait_all
from ._wait import wait_any as wait_any
from ._watchdog import Hang as Hang
from ._watchdog import Watchdog as Watchdog

HOST = _Host.HOST
__version__ = _core.VERSION

# With no __all__, help() shows what says that it is this module's. It would put the classes first,
# with pages of all that they inherit.
for _function in (
    available, describe, device_count, finished, pace_driver, synchronize, timer, wait, wait_all,
    wait_any,
):
    _function.__module__ = __name__
