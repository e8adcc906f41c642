"""Log set-up, for Wakeline's own commands. As a library it configures nothing."""

import atexit
import logging
import os
import queue
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import cache

import structlog

from wakeline.text import one_line

_STANDARD_ERROR = 2
_MOST_WAITING = 10_000


class _Logger:
    """Writes from a thread of its own: a pipe that is closed or not read, or a full disk, must not stop the work."""

    def __init__(self) -> None:
        self._lines: queue.Queue[str] = queue.Queue(_MOST_WAITING)
        threading.Thread(target=self._write_lines, daemon=True).start()
        atexit.register(self._flush)

    def write(self, line: str) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(line)

    debug = info = warning = error = critical = write

    def _write_lines(self) -> None:
        while True:
            line = self._lines.get()
            with suppress(OSError):
                os.write(_STANDARD_ERROR, f"{line}\n".encode(errors="backslashreplace"))
            self._lines.task_done()

    def _flush(self) -> None:
        deadline = time.monotonic() + 1
        while self._lines.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.005)


@cache
def _logger() -> _Logger:
    return _Logger()


def configure(level: int = logging.INFO) -> None:
    """Log to standard error: for people on a terminal, as JSON anywhere else."""
    terminal = sys.stderr.isatty()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%H:%M:%S" if terminal else "iso", utc=not terminal),
            structlog.dev.ConsoleRenderer(sort_keys=False, pad_event_to=16, pad_level=False)
            if terminal
            else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _logger(),
    )


def log_bug(culprit: str, error: Exception) -> None:
    # An exception's text may quote a message, so only its type and its frames are logged.
    frames = "".join(traceback.format_tb(error.__traceback__))
    shown = f"Traceback (most recent call last):\n{frames}{type(error).__name__}"
    structlog.get_logger().error("internal error", input=one_line(culprit), exception=shown)
