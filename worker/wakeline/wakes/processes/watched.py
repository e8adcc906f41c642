"""The host's end of a command that runs under a watchdog."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from wakeline import episode_mark
from wakeline.wakes.lease import LeaseRenewer
from wakeline.wakes.processes.tree import ProcessTree

# Without `site` it starts sooner. It is given this process's module path instead.
_WATCHDOG = [sys.executable, "-P", "-S", "-m", "wakeline.wakes.processes.watchdog"]


class WatchedCommand:
    """A command that runs only while its lease is certain. Its whole tree is killed at the end of a `with` block."""

    def __init__(self, mark: str, lease: LeaseRenewer) -> None:
        """The watchdog is started first, so that the command never runs unwatched."""
        self._mark = mark
        self._watchdog = subprocess.Popen(
            [*_WATCHDOG, mark],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            process_group=0,
        )
        self._process: subprocess.Popen[bytes] | None = None
        self.tree = ProcessTree(mark, self._watchdog.pid)
        lease.on_renewal = self._extend
        self._extend(lease.safe_until)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tree.kill()  # also what the command left running in the background
        self._watchdog.kill()
        self._watchdog.communicate()
        if self._process:
            self._process.wait()

    @property
    def is_watched(self) -> bool:
        return self._watchdog.poll() is None

    def start(
        self, command: list[str], cwd: Path | None, env: dict[str, str], stdin: IO[bytes] | int
    ) -> subprocess.Popen[bytes]:
        """Start the command, with a pipe for each of its outputs. Raises `OSError` if it cannot be run."""
        self._process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env | {episode_mark.VARIABLE: self._mark},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            process_group=self._watchdog.pid,
        )
        self.tree.groups.add(self._process.pid)  # it may drop the mark, and start a group of its own
        self._tell(f"group {self._process.pid}")
        return self._process

    def _extend(self, safe_until: float) -> None:
        self._tell(f"until {safe_until}")

    def _tell(self, line: str) -> None:
        with suppress(OSError, ValueError):  # the episode is over
            if self._watchdog.stdin:
                self._watchdog.stdin.write(f"{line}\n".encode())
