"""Which project a folder is in, and which private home is that project's.

A *project* is one settings file, known by its path. Each home has a `projects.json` that names the project of each
swarm in it, so that one project's tasks never reach another's agents.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path

from wakeline import defaults
from wakeline.errors import UsageError

_OWNERS_FILE = "projects.json"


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


def project_of(config: Path | None) -> Path | None:
    """Return a settings file's path in its one spelling. A stand-in such as /dev/null is no project."""
    if config is None or not config.is_file():
        return None
    return config.parent.resolve() / config.name  # a link to a shared file is still a project of its own


def named_by(place: Path) -> Path:
    """Return the project that a folder or a file stands for, which need not exist any more."""
    place = place.expanduser().absolute()
    if place.suffix != ".toml":
        place /= defaults.CONFIG_FILE
    return place.parent.resolve() / place.name


def label(project: Path) -> str:
    """Return how people know a project: by its folder."""
    return str(project.parent if project.name == defaults.CONFIG_FILE else project)


def owners(home: Path) -> dict[str, Path]:
    """Return the project of each swarm in a home."""
    path = home / _OWNERS_FILE
    try:
        return {swarm: Path(project) for swarm, project in json.loads(path.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, AttributeError, TypeError):
        raise UsageError(f"Cannot read {path}; mend it, or delete it and run `wakeline up` in its project.") from None


def homes() -> list[Path]:
    """Return the default home, and those that were made for later projects."""
    return [default_home(), *sorted(path.parent for path in default_home().glob(f"projects/*/{_OWNERS_FILE}"))]


def home_for(project: Path) -> Path:
    """Return the project's home; else the default home, if no project has that; else a new one. Nothing is written."""
    owned = {home: owners(home) for home in homes()}
    for home, projects in owned.items():
        if project in projects.values():
            return home
    if not owned[default_home()]:
        return default_home()

    name = re.sub(r"[^\w.-]", "_", project.parent.name, flags=re.ASCII)[:12]  # short, since a socket's path must be
    digest = sha256(os.fsencode(project)).hexdigest()
    candidates = (default_home() / "projects" / f"{name}-{digest[:length]}" for length in range(6, len(digest)))
    return next(home for home in candidates if home not in owned)  # one that moved from this path may have the first


def check(home: Path, swarm: str, project: Path) -> None:
    """Raise UsageError if that swarm in that home is another project's."""
    owner = owners(home).get(swarm, project)
    if owner != project:
        raise UsageError(
            f"Swarm {swarm} in {home} belongs to the project {label(owner)}, not to {label(project)}. "
            "Take out `home` and WAKELINE_HOME, and this project gets a home of its own. "
            f"If it is the same project and has moved, run `wakeline home --reclaim {label(owner)}`."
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


def claim(home: Path, swarm: str, project: Path) -> bool:
    """Make a swarm in a `locked` home the project's. Returns whether the home was new to the project."""
    check(home, swarm, project)
    known = owners(home)
    if swarm not in known:
        _write_owners(home, known | {swarm: project})
    return project not in known.values()


def reclaim(former: Path, project: Path, current_home: Path) -> Path:
    """Give `project` the data that it had under the path `former`, and return that home.

    If it has been run at its new place meanwhile, that data goes to the former path. So nothing is lost, and doing it
    again undoes it.
    """
    every_home = list(dict.fromkeys([current_home, *homes()]))
    wanted = next((home for home in every_home if former in owners(home).values()), None)
    if wanted is None:
        raise UsageError(f"No home belongs to {label(former)}; `wakeline home --all` lists them.")
    swap = {former: project, project: former}
    for home in every_home:
        if swap.keys() & set(owners(home).values()):
            with locked(home):
                _write_owners(home, {swarm: swap.get(owner, owner) for swarm, owner in owners(home).items()})
    return wanted


def vanished() -> list[Path]:
    """Return the projects that have a home but are no longer where they were."""
    return list(dict.fromkeys(project for home in homes() for project in owners(home).values() if not project.exists()))


def _write_owners(home: Path, projects: dict[str, Path]) -> None:
    draft = home / f"{_OWNERS_FILE}.new"
    try:
        draft.write_text(json.dumps({swarm: str(project) for swarm, project in projects.items()}, indent=2))
        draft.replace(home / _OWNERS_FILE)
    except OSError as error:
        raise UsageError(f"Cannot write in {home}: {error.strerror}.") from None
