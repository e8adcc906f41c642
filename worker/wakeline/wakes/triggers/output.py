"""Reads what a command prints."""

import re
import threading
from typing import IO

from wakeline.masking import Mask
from wakeline.store.episode_logs import Stream
from wakeline.text import printable
from wakeline.wakes.episode_log import EpisodeLog

_END_CHARS = 4_000
_LONGEST_HELD = 128 * 1024  # of a line that has not ended
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")  # it may stand in the middle of a secret


class Output:
    """Drains one pipe into the episode's log, all the time, or a command that prints much would block on it."""

    def __init__(self, stream: Stream, pipe: IO[bytes], mask: Mask, log: EpisodeLog) -> None:
        self._stream = stream
        self._mask = mask
        self._log = log
        self._end = ""
        self._reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self._reader.start()

    def end(self) -> str:
        """Return the last of it, once the command is dead."""
        self._reader.join(1)  # a process that got away may hold the pipe open
        return printable(self._end).strip()[-_END_CHARS:]

    def _read(self, pipe: IO[bytes]) -> None:
        # Only whole lines are passed on, since a secret that is split between two reads could not be masked.
        held = b""
        with pipe:
            while chunk := pipe.read(65_536):
                held += chunk
                cut = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
                self._pass_on(held[:cut].decode(errors="replace"))
                held = held[cut:]
                if len(held) > _LONGEST_HELD:
                    held = self._pass_on_half(held)
        self._pass_on(held.decode(errors="replace"))

    def _pass_on_half(self, line: bytes) -> bytes:
        """Mask before cutting, so that the cut splits no secret. Returns the rest."""
        masked = self._mask.text(line.decode(errors="surrogateescape"))
        middle = len(masked) // 2
        self._pass_on(masked[:middle])
        return masked[middle:].encode(errors="surrogateescape")

    def _pass_on(self, text: str) -> None:
        if text:
            text = self._mask.text(_COLOUR.sub("", text)).encode(errors="replace").decode()
            self._log.write(self._stream, text)
            self._end = (self._end + text)[-_END_CHARS:]


def last_words(stdout: Output, stderr: Output, *, succeeded: bool) -> str:
    """Return what the operator is shown of an episode.

    After a success that is the final message, without the banner and the progress that some programs put on standard
    error. The cause of a failure may be on either.
    """
    said, complained = stdout.end(), stderr.end()
    if succeeded or not (said and complained):
        return said or complained
    return f"{said[-_END_CHARS // 2 :]}\n{complained[1 - _END_CHARS // 2 :]}"
