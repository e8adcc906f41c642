"""The files in which a command leaves envelopes. The agent can write there, so nothing about them is trusted."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader, BytesIO
from pathlib import Path

import structlog

from wakeline.client import files

log = structlog.get_logger()

_LARGEST_WATCHED = 1024 * 1024  # a tool that can only overwrite writes small files


class Outbox:
    """`outbox.jsonl` in an episode's workspace, and any other `outbox*` beside it."""

    def __init__(self, workspace: Path, rescued: Path) -> None:
        """`rescued` is a folder out of the agent's reach, for what it overwrites."""
        self.path = workspace / "outbox.jsonl"
        self._rescued = rescued
        self._seen = b""
        self._seen_version: tuple[int, int] | None = None

    def watch(self) -> None:
        """Keep what was in the file, if it has been overwritten since the last call. Some tools cannot append."""
        with suppress(OSError):  # it is being replaced, or the disk is full; the next call tries again
            found = self.path.lstat()
            version = (found.st_mtime_ns, found.st_size)
            if version == self._seen_version or found.st_size > _LARGEST_WATCHED:
                return
            with _open_regular(self.path) as stream:
                content = stream.read(_LARGEST_WATCHED)
            if not content.startswith(self._seen):
                self._rescued.mkdir(exist_ok=True)
                (self._rescued / f"{len(list(self._rescued.iterdir())):09}").write_bytes(self._seen)
            self._seen, self._seen_version = content, version

    def envelopes(self) -> Iterator[list[bytes]]:
        """Yield them in groups, oldest first. Once the command is dead, every call yields the same groups."""
        overwritten = self._overwritten()
        if overwritten:
            yield overwritten
        written_again = Counter(overwritten)
        for path in self._paths():
            try:
                stream = _open_regular(path)
            except OSError as error:
                log.warning("outbox not read", path=str(path), cause=error.strerror)
                continue
            with stream:
                for group in files.envelopes(stream):
                    if new := [raw for _, raw in group if not _take_one(written_again, raw)]:
                        yield new

    def _overwritten(self) -> list[bytes]:
        """A broken line is left out: it was half written, or the agent overwrote it in order to mend it."""
        found: dict[bytes, None] = {}
        for copy in sorted(self._rescued.glob("*")):
            for group in files.envelopes(BytesIO(copy.read_bytes())):
                found.update({raw: None for _, raw in group if files.is_object(raw)})
        return list(found)

    def _paths(self) -> list[Path]:
        workspace = self.path.parent
        if workspace.is_symlink():
            return []
        return sorted(workspace.glob("outbox*"), key=lambda path: (path.lstat().st_mtime_ns, path != self.path, path))


def _open_regular(path: Path) -> BufferedReader:
    """A link would make the host read a file that the agent's sandbox forbids, and a pipe would hang it."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    found = os.fstat(descriptor)
    if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
        os.close(descriptor)
        raise OSError(0, "It is not a regular file")
    return os.fdopen(descriptor, "rb")


def _take_one(counts: Counter[bytes], raw: bytes) -> bool:
    if counts[raw] <= 0:
        return False
    counts[raw] -= 1
    return True
