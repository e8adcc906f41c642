"""Finds cycles in the graph of who waits on whom."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

Neighbours = Callable[[str], Iterable[str]]


def through(start: str, ahead: Neighbours, behind: Neighbours) -> list[str] | None:
    """Return a cycle through `start`, searching both ways in step: either way alone is quadratic on a growing chain."""
    for forward, backward in zip(_search(start, ahead), _search(start, behind), strict=False):
        if forward:
            return forward
        if backward:
            return [start, *reversed(backward[1:])]
    return None


def from_any(starts: Iterable[str], ahead: Neighbours, skip: Callable[[str], bool]) -> Iterator[list[str]]:
    """Yield cycles that `starts` lead to, in one pass. One is left out if `skip` holds for both its ends."""
    finished: set[str] = set()
    for start in starts:
        path, place, unvisited = [start], {start: 0}, [iter(ahead(start))]
        while path and start not in finished:
            name = next(unvisited[-1], None)
            if name is None:
                finished.add(path[-1])
                del place[path.pop()]
                unvisited.pop()
            elif name in place:
                if not (skip(name) and skip(path[-1])):
                    yield path[place[name] :]
            elif name not in finished:
                place[name] = len(path)
                path.append(name)
                unvisited.append(iter(ahead(name)))


def _search(start: str, neighbours: Neighbours) -> Iterator[list[str] | None]:
    """Yield None for each task visited, and the path from `start` once it leads back there."""
    came_from: dict[str, str] = {}
    queue = deque([start])
    while queue:
        name = queue.popleft()
        for neighbour in neighbours(name):
            if neighbour == start:
                path = [name]
                while path[-1] != start:
                    path.append(came_from[path[-1]])
                yield path[::-1]
                return
            if neighbour not in came_from:
                came_from[neighbour] = name
                queue.append(neighbour)
        yield None
