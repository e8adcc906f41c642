"""Leads an episode's process group, and kills it when the trigger host dies, freezes or loses its lease.

Standard input carries deadlines on the machine's monotonic clock, one a line. It runs as a script, without
site-packages, so it may import only the standard library.
"""

import os
import select
import signal
import time

_STDIN = 0
_OWN_GROUP = 0


def watch() -> None:
    """Wait until a deadline passes with no later one sent, or standard input closes. Then kill the group."""
    # These are sent to the whole group, and the watchdog must outlast a command that ignores them.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    while True:
        deadlines = os.read(_STDIN, 4096).split()
        if not deadlines:
            break  # the host is dead
        seconds_left = max(float(deadlines[-1]) - time.monotonic(), 0)
        readable, _, _ = select.select([_STDIN], [], [], seconds_left)
        if not readable:
            break  # the host is frozen, or cannot renew the lease
    os.killpg(_OWN_GROUP, signal.SIGKILL)


if __name__ == "__main__":
    watch()
