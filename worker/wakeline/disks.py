"""Names a full disk, which otherwise shows only as some other failure."""

import os
from contextlib import suppress
from pathlib import Path

_LEAST_FREE = 256 * 1024


def temporary_folder() -> Path:
    """Return the one that agents' programs use. `tempfile` would pass over it if it were full."""
    return Path(os.environ.get("TMPDIR") or "/tmp")


def full_disk(*folders: Path | None) -> str | None:
    """Say in a sentence which of the folders is on a full disk, if any is. A folder need not exist yet."""
    for folder in filter(None, folders):
        with suppress(OSError, StopIteration):
            disk = os.statvfs(next(place for place in (folder, *folder.parents) if place.exists()))
            is_out_of_space = disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE
            if is_out_of_space or (disk.f_files and not disk.f_favail):
                return f"The disk that holds {folder} is full."
    return None
