"""Suspends an episode's processes while its lease is in doubt, and kills them when the trigger host dies.

It is a process of its own, because a host that is killed or frozen can do neither. Its argument is the episode's mark.
Its standard input carries lines: `until TIME`, by `wakes.clock`, with each renewal, and `group PID` once the command
has started.
"""

import os
import select
import signal
import sys

from wakeline.clock import uptime
from wakeline.wakes.processes.tree import ProcessTree

_STDIN = 0
_TICK = 0.1  # `select` does not count the machine's sleep, so it must never wait for long


def watch(tree: ProcessTree) -> None:
    """Return when standard input closes."""
    safe_until, is_suspended = 0.0, False
    while True:
        readable, _, _ = select.select([_STDIN], [], [], _TICK)
        if readable:
            lines = os.read(_STDIN, 1 << 20).splitlines()
            if not lines:
                return
            for word, number in map(bytes.split, lines):
                if word == b"group":
                    tree.groups.add(int(number))
                else:
                    safe_until = max(safe_until, float(number))

        in_doubt = uptime() > safe_until
        if in_doubt and (readable or not is_suspended):  # a line may announce the command itself
            tree.suspend()
        elif is_suspended and not in_doubt:
            tree.resume()
        is_suspended = in_doubt


def main() -> None:
    # A command may send these to its whole group, and the kernel sends SIGHUP to a suspended one whose host has died.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    tree = ProcessTree(sys.argv[1], watchdog=os.getpid())
    try:
        watch(tree)
    finally:
        tree.kill()


if __name__ == "__main__":
    main()
