"""Leads an episode's process group, and kills it when the trigger dies, freezes or loses its lease.

Standard input carries deadlines on the machine's monotonic clock, one a line. It runs as a script, without
site-packages, so it may import only the standard library.
"""

import os
import select
import signal
import time


def watch() -> None:
    for name in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(name, signal.SIG_IGN)
    while lines := os.read(0, 4096).split():
        if not select.select([0], [], [], max(float(lines[-1]) - time.monotonic(), 0))[0]:
            break
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    watch()
