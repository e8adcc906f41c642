"""Finds and signals every process that an episode started.

A process group is not enough: `timeout`, shells and the coding agents put their children in groups of their own, and
when a parent dies, nothing leads to its children any more. So a process also belongs to the tree if it has inherited
the episode's mark in its environment.
"""

import os
import signal
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import psutil

from wakeline import episode_mark


class ProcessTree:
    """The processes that carry a mark or are in one of some groups, and all of their descendants."""

    def __init__(self, mark: str, watchdog: int | None = None) -> None:
        """The `watchdog` leads the first group, and is itself no member."""
        self.groups = {watchdog} if watchdog else set()
        self._mark = mark
        self._outsiders = {os.getpid(), watchdog}
        self._members: list[psutil.Process] = []

    def members(self) -> list[psutil.Process]:
        """Return the living ones. One that was found once stays a member, even after its parent has died."""
        found: dict[int, psutil.Process] = {}
        children = defaultdict(list)
        for pid in set(psutil.pids()) - self._outsiders:
            with suppress(psutil.Error, OSError):  # it has just exited
                process = psutil.Process(pid)
                with process.oneshot():
                    if process.status() == psutil.STATUS_ZOMBIE:
                        continue
                    children[process.ppid()].append(process)
                if self._belongs(process):
                    found[pid] = process
        unvisited = list(found)
        while unvisited:
            for child in children.pop(unvisited.pop(), ()):
                found[child.pid] = child
                unvisited.append(child.pid)
        self._members = [found[pid] for pid in sorted(found)]
        return self._members

    def suspend(self) -> list[psutil.Process]:
        """Stop them all, and return them. It looks again until none is new, since one may fork meanwhile."""
        stopped: list[psutil.Process] = []
        while running := [process for process in self.members() if process not in stopped]:
            stopped += running
            if not _send(signal.SIGSTOP, running):
                break  # they are another user's, and could fork for ever
        return stopped

    def resume(self) -> None:
        """Children go first, or a shell would see its job stopped and go on without it."""
        _send(signal.SIGCONT, reversed(self.members()))

    def ask_to_exit(self) -> None:
        _send(signal.SIGTERM, self.members())

    def kill(self) -> None:
        _send(signal.SIGKILL, self.suspend())

    def _belongs(self, process: psutil.Process) -> bool:
        if process.pid in self.groups or os.getpgid(process.pid) in self.groups or process in self._members:
            return True
        return process.environ().get(episode_mark.VARIABLE) == self._mark


def _send(number: signal.Signals, processes: Iterable[psutil.Process]) -> bool:
    """Return whether any of them was ours to signal."""
    any_ours = False
    for process in processes:
        with suppress(psutil.AccessDenied):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
            any_ours = True
    return any_ours
