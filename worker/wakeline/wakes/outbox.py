"""The files in which a command leaves envelopes. The agent can write there, so nothing about them is trusted."""

import errno
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path

import structlog

from wakeline.client import files

log = structlog.get_logger()

# Each of these is the agent's own doing, and would be so again. After any other error, the outbox is kept.
_NOT_A_READABLE_FILE = (errno.ELOOP, errno.ENOENT, errno.ENXIO, errno.EACCES, errno.EINVAL)
_LARGEST_WATCHED = 1024 * 1024  # a tool that can only overwrite writes small files


class Outbox:
    """`outbox.jsonl` in an episode's workspace, and any other `outbox*.jsonl` or `.json` beside it."""

    def __init__(self, workspace: Path, rescued: Path) -> None:
        """`rescued` is a folder out of the agent's reach, for what it overwrites."""
        self.path = workspace / "outbox.jsonl"
        self._rescued = rescued
        self._seen = b""
        self._seen_version = (0, 0)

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
                copy = self._rescued / f"{len(list(self._rescued.iterdir())):09}"
                copy.write_bytes(self._seen)
                written_at, _ = self._seen_version
                os.utime(copy, ns=(written_at, written_at))
            self._seen, self._seen_version = content, version

    def envelopes(self) -> Iterator[list[bytes]]:
        """Yield them in groups, oldest first. Once the command is dead, every call yields the same groups."""
        last_version: list[bytes] = []
        for path in self._paths():
            if path.parent == self._rescued:
                # A broken line is left out: it was half written, or the agent overwrote it in order to mend it.
                version = [raw for group in _read(path) for raw in group if files.is_object(raw)]
                yield from _without(last_version, [version])
                last_version = version or last_version
            else:
                yield from _without(last_version if path == self.path else [], _read(path))

    def _paths(self) -> list[Path]:
        """Return the rescued versions and the agent's files, in the order of their writing."""
        paths = sorted(self._rescued.glob("*"))
        if not self.path.parent.is_symlink():
            found = [path for path in self.path.parent.glob("outbox*") if path.suffix in (".jsonl", ".json")]
            paths += sorted(found, key=lambda path: (path != self.path, path))
        return sorted(paths, key=lambda path: path.lstat().st_mtime_ns)


def _read(path: Path) -> Iterator[list[bytes]]:
    try:
        stream = _open_regular(path)
    except OSError as error:
        if error.errno not in _NOT_A_READABLE_FILE:
            raise
        log.warning("outbox not read", path=str(path), cause=error.strerror)
        return
    with stream:
        for group in files.envelopes(stream):
            yield [item.raw for item in group]


def _without(sent: list[bytes], groups: Iterable[list[bytes]]) -> Iterator[list[bytes]]:
    """A tool that overwrites may write the earlier lines again."""
    written_again = Counter(sent)
    for group in groups:
        if new := [raw for raw in group if not _take_one(written_again, raw)]:
            yield new


def _open_regular(path: Path) -> BufferedReader:
    """A link would make the host read a file that the agent's sandbox forbids, and a pipe would hang it."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    found = os.fstat(descriptor)
    if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
        os.close(descriptor)
        raise OSError(errno.EINVAL, "It is not a regular file")
    return os.fdopen(descriptor, "rb")


def _take_one(counts: Counter[bytes], raw: bytes) -> bool:
    if counts[raw] <= 0:
        return False
    counts[raw] -= 1
    return True
