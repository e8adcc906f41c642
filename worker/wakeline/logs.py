"""Log set-up, for Wakeline's own commands. As a library it configures nothing."""

import logging
import os
import sys
import traceback
from contextlib import suppress

import structlog

from wakeline.text import one_line


class _Logger:
    """A line that cannot be written is dropped: a closed pipe or a full disk is no reason to stop the work."""

    def write(self, line: str) -> None:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="backslashreplace"))

    debug = info = warning = error = critical = write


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
        logger_factory=lambda *_: _Logger(),
    )


def log_bug(culprit: str, error: Exception) -> None:
    # An exception's text may quote a message, so only its type and its frames are logged.
    frames = "".join(traceback.format_tb(error.__traceback__))
    shown = f"Traceback (most recent call last):\n{frames}{type(error).__name__}"
    structlog.get_logger().error("internal error", input=one_line(culprit), exception=shown)
