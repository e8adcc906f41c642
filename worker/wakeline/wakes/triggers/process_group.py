"""A command in a process group that cannot outlive its trigger host or its lease.

A host that is killed or frozen cannot stop anything, so the group is led by a separate process, `watchdog.py`. It is
started before the command, which therefore never runs unwatched.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from wakeline.text import printable

_WATCHDOG = [sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py"))]
_OUTPUT_KEPT = 4_000  # bytes


class ProcessGroup:
    """A group that is killed at the end of a `with` block, or at its deadline if that comes first."""

    def __init__(self, deadline: float) -> None:
        """`deadline` is a time on the monotonic clock."""
        self._watchdog = subprocess.Popen(
            _WATCHDOG,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            process_group=0,
        )
        self._process: subprocess.Popen[bytes] | None = None
        self._reader: threading.Thread | None = None
        self._tail = b""
        self.extend(deadline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.signal(signal.SIGKILL)  # also what the command left running in the background
        if self._process:
            self._process.kill()  # in case it left the group
            self._process.wait()
        self._watchdog.communicate()
        if self._reader:
            self._reader.join(1)  # a daemon that it started may hold the pipe open

    @property
    def output(self) -> str:
        """The end of what the command printed."""
        return printable(self._tail.decode(errors="replace")).strip()

    def start(
        self, command: list[str], cwd: Path | None, env: dict[str, str], stdin: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        """Start the command in the group. Raises `OSError` if it cannot be run."""
        self._process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            process_group=self._watchdog.pid,
        )
        # The pipe is drained all the time, or a command that prints much would block on it.
        self._reader = threading.Thread(target=self._keep_tail, args=(self._process.stdout,), daemon=True)
        self._reader.start()
        return self._process

    def extend(self, deadline: float) -> None:
        """Give the watchdog a new deadline. It may be called from any thread, even after the group has ended."""
        with suppress(OSError, ValueError):  # the group is already gone
            if self._watchdog.stdin:
                self._watchdog.stdin.write(b"%f\n" % deadline)

    def signal(self, number: signal.Signals) -> None:
        """Send a signal to every process that is left in the group."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._watchdog.pid, number)

    def _keep_tail(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(65_536):
                self._tail = (self._tail + chunk)[-_OUTPUT_KEPT:]
