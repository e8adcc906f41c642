"""Masks what an agent prints, and passes it on to the episode's log."""

import re
import threading
from typing import IO, Self

from wakeline.masking import Mask
from wakeline.store.episode_logs import Stream
from wakeline.text import printable
from wakeline.wakes.episode_log import EpisodeLog

LONGEST_FINAL_MESSAGE = 32_000
_EXCERPT_CHARS = 4_000
_LONGEST_HELD = 128 * 1024  # of a line that has not ended
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")  # it may stand in the middle of a secret


class Output:
    """One stream. Only whole lines are passed on, since a secret that comes in two pieces could not be masked."""

    def __init__(self, stream: Stream, mask: Mask, log: EpisodeLog) -> None:
        self._stream = stream
        self._mask = mask
        self._log = log
        self._held = b""
        self._end = ""
        self._reader: threading.Thread | None = None

    def drain(self, pipe: IO[bytes] | None) -> Self:
        """Read a pipe all the time, or a program that prints much would block on it."""
        self._reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self._reader.start()
        return self

    def write(self, chunk: bytes) -> None:
        held = self._held + chunk
        cut = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
        self._pass_on(held[:cut].decode(errors="replace"))
        self._held = held[cut:]
        if len(self._held) > _LONGEST_HELD:
            self._pass_on_half()

    def end_line(self) -> None:
        if self._held:
            self.write(b"\n")

    def end(self) -> str:
        """Return the last of it, once the program is dead."""
        if self._reader:
            self._reader.join(1)  # a process that got away may hold the pipe open
        return printable(self._end).strip()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(65_536):
                self.write(chunk)
        self._pass_on(self._held.decode(errors="replace"))

    def _pass_on_half(self) -> None:
        """Mask before cutting, so that the cut splits no secret."""
        masked = self._mask.text(self._held.decode(errors="surrogateescape"))
        middle = len(masked) // 2
        self._pass_on(masked[:middle])
        self._held = masked[middle:].encode(errors="surrogateescape")

    def _pass_on(self, text: str) -> None:
        if text:
            text = self._mask.text(_COLOUR.sub("", text)).encode(errors="replace").decode()
            self._log.write(self._stream, text)
            self._end = (self._end + text)[-LONGEST_FINAL_MESSAGE:]


def excerpt(stdout: str, stderr: str, *, succeeded: bool) -> str:
    """Return what the operator is shown of an episode.

    After a success that is the final message, without the banner and the progress that some programs put on standard
    error. The cause of a failure may be on either.
    """
    if succeeded or not (stdout and stderr):
        return (stdout or stderr)[-_EXCERPT_CHARS:]
    return f"{stdout[-_EXCERPT_CHARS // 2 :]}\n{stderr[1 - _EXCERPT_CHARS // 2 :]}"
