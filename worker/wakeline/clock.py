"""The clock of a lease's deadline. All processes on a machine share it."""

import time

# Linux's monotonic clock stands still while the machine sleeps, and the lease runs out all the same.
_CLOCK: int = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def uptime() -> float:
    """Return the seconds since some fixed moment, sleep included."""
    return time.clock_gettime(_CLOCK)
