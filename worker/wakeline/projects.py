"""Which project a folder is in, and which private home is that project's.

A *project* is one settings file, known by its path and its folder. Each home has a `projects.json` that names the
project of each swarm in it, so that one project's tasks never reach another's agents.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from wakeline import defaults
from wakeline.errors import UsageError

UP_LOCK = "up.lock"
_OWNERS_FILE = "projects.json"
_RESERVED = "*"  # in place of a swarm: the project has sent to this home, and is the one that may claim it


class Project(NamedTuple):
    file: Path
    folder_id: int  # its inode, which tells it from a new folder at the same path

    @property
    def label(self) -> str:
        """How people know it: by its folder."""
        return str(self.file.parent if self.file.name == defaults.CONFIG_FILE else self.file)

    @property
    def exists(self) -> bool:
        return project_of(self.file) == self


def default_home() -> Path:
    return user_state_path("wakeline")


def nearest_file(start: Path) -> Path | None:
    """Return the wakeline.toml in a folder or the nearest one above it."""
    for folder in (start, *start.parents):
        path = folder / defaults.CONFIG_FILE
        if not os.path.lexists(path):
            continue
        # The file names commands to run, and anyone can put one in a folder such as /tmp.
        if folder != start and path.lstat().st_uid not in (os.getuid(), start.stat().st_uid, 0):
            raise UsageError(f"{path} belongs to another user; if you trust it, name it with --config.")
        return path
    return None


def project_of(config: Path | None) -> Project | None:
    """A stand-in such as /dev/null is no project. A link to a shared file is one of its own."""
    if config is None or not config.is_file():
        return None
    return Project(config.parent.resolve() / config.name, config.parent.stat().st_ino)


def named_by(place: Path) -> Path:
    """Return the settings file that a folder or a file stands for, which need not exist any more."""
    place = place.expanduser().absolute()
    if place.suffix != ".toml":
        place /= defaults.CONFIG_FILE
    return place.parent.resolve() / place.name


def owners(home: Path) -> dict[str, Project]:
    """Return the project of each swarm in a home."""
    path = home / _OWNERS_FILE
    try:
        return {
            swarm: Project(Path(file), folder_id) for swarm, (file, folder_id) in json.loads(path.read_bytes()).items()
        }
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, AttributeError, TypeError):
        raise UsageError(f"Cannot read {path}; mend it, or delete it and run `wakeline up` in its project.") from None


def homes() -> list[Path]:
    """Return the default home, and those that were made for later projects."""
    return [default_home(), *sorted(path.parent for path in default_home().glob(f"projects/*/{_OWNERS_FILE}"))]


def home_for(project: Project) -> Path:
    """Return the project's home; else the default home, if no project has that; else a new one. Nothing is written."""
    owned = {home: owners(home) for home in homes()}
    for home, projects in owned.items():
        if project in projects.values():
            return home
    if not owned[default_home()]:
        return default_home()

    name = re.sub(r"[^\w.-]", "_", project.file.parent.name, flags=re.ASCII)[
        :12
    ]  # short, since a socket's path must be
    digest = sha256(os.fsencode(project.file)).hexdigest()
    candidates = (default_home() / "projects" / f"{name}-{digest[:length]}" for length in range(6, len(digest)))
    return next(home for home in candidates if home not in owned)  # one that moved from this path may have the first


def check(home: Path, swarm: str, project: Project) -> None:
    """Raise UsageError if that swarm in that home is another project's."""
    known = owners(home)
    owner = known.get(swarm) or known.get(_RESERVED, project)
    if owner.file != project.file:  # whoever names a home means it, also in a new clone
        raise UsageError(
            f"Swarm {swarm} in {home} belongs to the project {owner.label}, not to {project.label}. "
            "Take out `home` and WAKELINE_HOME, and this project gets a home of its own. "
            f"If it is the same project and has moved, run `wakeline home --reclaim {owner.label}`."
        )


@contextmanager
def locked(home: Path) -> Iterator[None]:
    """Create a home, and keep others from claiming it meanwhile."""
    try:
        home.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(home, os.O_RDONLY)
    except OSError as error:
        raise UsageError(f"Cannot make the home {home}: {error.strerror}.") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def claim(home: Path, swarm: str, project: Project) -> bool:
    """Make a swarm in a `locked` home the project's. Returns whether the home was new to the project."""
    check(home, swarm, project)
    known = owners(home)
    known.pop(_RESERVED, None)
    if known.get(swarm) != project:
        _write_owners(home, known | {swarm: project})
    return project not in known.values()


def reserve(home: Path, swarm: str, project: Project) -> None:
    """Keep a home that has no owner for this project. Raises UsageError if another was quicker."""
    with locked(home):
        check(home, swarm, project)
        if not owners(home):
            _write_owners(home, {_RESERVED: project})


def reclaim(former: Path, project: Project, current_home: Path) -> Path:
    """Give `project` the data that it had under the path `former`, and return that home.

    If it has been run at its new place meanwhile, that data goes to the former path. So nothing is lost, and doing it
    again undoes it.
    """
    every_home = list(dict.fromkeys([current_home, *homes()]))
    found = [(home, owner) for home in every_home for owner in owners(home).values() if owner.file == former]
    found = [(home, owner) for home, owner in found if owner != project]
    if not found:
        raise UsageError(f"No other home belongs to {former.parent}; `wakeline home --all` lists them.")
    wanted, owner = min(found, key=lambda each: each[1].exists)
    if owner.exists:
        raise UsageError(f"{owner.label} is still there, so this is a copy. To take its data, first remove {former}.")
    if _is_up(wanted):
        raise UsageError(f"`wakeline up` is still running with the settings of {owner.label}; stop it first.")

    swap = {owner: project, project: owner}
    for home in every_home:
        if swap.keys() & set(owners(home).values()):
            with locked(home):
                _write_owners(home, {swarm: swap.get(each, each) for swarm, each in owners(home).items()})
    return wanted


def reclaim_hints() -> list[str]:
    """Say, for a few projects that have a home but are no longer where they were, how to get their data."""
    places = dict.fromkeys(project.label for home in homes() for project in owners(home).values() if not project.exists)
    return [
        f"If this project was {place}, `wakeline home --reclaim {place}` brings its data back." for place in places
    ][:3]


def _is_up(home: Path) -> bool:
    with (home / UP_LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _write_owners(home: Path, projects: dict[str, Project]) -> None:
    draft = home / f"{_OWNERS_FILE}.new"
    try:
        draft.write_text(json.dumps(projects, default=str, indent=2))
        draft.replace(home / _OWNERS_FILE)
    except OSError as error:
        raise UsageError(f"Cannot write in {home}: {error.strerror}.") from None
