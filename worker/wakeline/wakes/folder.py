"""An episode's folder, which outlasts its host.

    HOME/episodes/SWARM ID/EPISODE ID/     locked by the host for as long as it lives
        result.json                        how to close the episode, should the host die now
        rescued/                           what the agent overwrote in its outbox
        workspace/                         the digest and the outbox; a sandbox is given only this

So a folder that has a result and no lock is one whose host has died, and any host on the machine can close it.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

import msgspec
import structlog

from wakeline.client.swarm import Swarm
from wakeline.disks import full_disk, temporary_folder
from wakeline.rules.records import Episode
from wakeline.store.leases import Claim
from wakeline.wakes.outbox import Outbox

log = structlog.get_logger()

_LONGEST_TURN = 3.0


class Closing(msgspec.Struct):
    """All that `leases.finish` needs."""

    claim: Claim
    record: Episode
    delivered: list[str] = []  # the ids of the pings to acknowledge
    secrets: dict[str, int] = {}  # the fingerprints of those that the episode could have come by


class EpisodeFolder:
    """Nothing is on disk until `create`, so a notification goes out even when the disk is full."""

    def __init__(self, path: Path, closing: Closing) -> None:
        self.closing = closing
        self.workspace = path / "workspace"
        self.outbox = Outbox(self.workspace, path / "rescued")
        self._path = path
        self._lock: int | None = None

    @classmethod
    def of(cls, swarm: Swarm, closing: Closing) -> Self:
        claim = closing.claim
        if claim.agent == swarm.operator and full_disk(swarm.settings.home):  # this episode may be what tells them
            return cls(temporary_folder() / f"wakeline-{claim.token}", closing)
        return cls(_root(swarm) / claim.token, closing)

    @classmethod
    def abandoned(cls, swarm: Swarm) -> Iterator[Self]:
        """Yield the folders of dead hosts, each locked while it is in hand."""
        results = sorted(_root(swarm).glob("*/result.json"))
        if not results:
            return
        with _turn_to_recover(_root(swarm)):
            for result in results:
                try:
                    lock = _lock(result.parent, fcntl.LOCK_NB)
                except OSError:  # its host is alive, or has just removed it
                    continue
                if closing := _read_result(result):
                    with cls(result.parent, closing) as folder:
                        folder._lock = lock
                        yield folder
                else:
                    os.close(lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Give up the lock. Unless the folder was removed, it is now abandoned."""
        if self._lock is not None:
            os.close(self._lock)

    def create(self) -> None:
        """Raises `OSError`."""
        self._path.mkdir(0o700, parents=True)
        self._lock = _lock(self._path)
        self._write_result()
        self.workspace.mkdir()

    def note_result(self, closing: Closing) -> None:
        self.closing = closing
        if self._lock is not None:
            with suppress(OSError):  # on a full disk, it must still be sent
                self._write_result()

    def remove(self) -> None:
        if self._lock is not None:
            shutil.rmtree(self.workspace, ignore_errors=True)  # first, so that no outbox is ever without its result
            shutil.rmtree(self._path, ignore_errors=True)

    def _write_result(self) -> None:
        draft = self._path / "result.new"
        draft.write_bytes(msgspec.json.encode(self.closing))
        draft.replace(self._path / "result.json")


def _root(swarm: Swarm) -> Path:
    return swarm.settings.home / "episodes" / swarm.identity


@contextmanager
def _turn_to_recover(root: Path) -> Iterator[None]:
    """A folder that another thread or host is closing would look like a live host's, and its agent be started early."""
    deadline = time.monotonic() + _LONGEST_TURN  # the other may be frozen
    with ExitStack() as stack:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                stack.callback(os.close, _lock(root, fcntl.LOCK_NB))
                break
            time.sleep(0.002)
        yield


def _read_result(path: Path) -> Closing | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Closing)
    except OSError:  # it was closed just before the lock was taken
        return None
    except ValueError:  # as after a power cut
        log.error("an episode cannot be recovered; its outbox is kept for `wakeline send`", path=str(path.parent))
        path.rename(path.with_suffix(".damaged"))
        return None


def _lock(folder: Path, flags: int = 0) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
