"""Lays out what waits on what around one task: waiters above, the awaited below."""

from collections import Counter, deque
from typing import NamedTuple

from wakeline.rules.records import Task
from wakeline.store import lookups
from wakeline.store.redis.link import Store

_MOST_NODES = 24
_WIDTH, _HEIGHT, _STEP_X, _STEP_Y, _MARGIN = 150, 44, 166, 80, 44


class Node(NamedTuple):
    id: str
    caption: str
    state: str
    x: int
    y: int


class Graph(NamedTuple):
    nodes: list[Node]
    arrows: list[tuple[str, bool]]  # an SVG path, and whether it runs back up
    width: int
    height: int
    complete: bool


def around(store: Store, centre: Task) -> Graph | None:
    rows, found, queue, complete = {centre.id: 0}, dict[str, Task | None](), deque([centre.id]), True
    while queue:
        name = queue.popleft()
        (task,) = lookups.tasks(store, [name])
        found[name] = task
        neighbours = [(other, 1) for other in _awaited(task)] + [
            (other, -1) for other in lookups.dependants(store, name)
        ]
        for other, step in neighbours:
            if other not in rows and len(rows) < _MOST_NODES:
                rows[other] = rows[name] + step
                queue.append(other)
            complete = complete and other in rows
    edges = [(name, other) for name, task in found.items() for other in _awaited(task) if other in rows]
    if not edges:
        return None
    sizes, placed, top = Counter(rows.values()), Counter[int](), min(rows.values())
    widest, nodes = max(sizes.values()), {}
    for name, row in rows.items():
        x = (widest - sizes[row]) * _STEP_X // 2 + placed[row] * _STEP_X + 2
        placed[row] += 1
        task = found[name]
        state, caption = (task.state, task.assignee) if task else ("unknown", "no such task")
        nodes[name] = Node(name, caption, state, x, (row - top) * _STEP_Y + 2)
    arrows = [_arrow(nodes[name], nodes[other]) for name, other in edges]
    width, height = (widest - 1) * _STEP_X + _WIDTH + _MARGIN, (len(sizes) - 1) * _STEP_Y + _HEIGHT + 4
    return Graph(list(nodes.values()), arrows, width, height, complete)


def _awaited(task: Task | None) -> list[str]:
    return task.block.pending if task and task.block else []


def _arrow(source: Node, target: Node) -> tuple[str, bool]:
    if target.y > source.y:
        return f"M{source.x + _WIDTH // 2} {source.y + _HEIGHT} L{target.x + _WIDTH // 2} {target.y - 2}", False
    bend = max(source.x, target.x) + _WIDTH + _MARGIN
    start, end = source.y + _HEIGHT * 2 // 3, target.y + _HEIGHT // 3
    return f"M{source.x + _WIDTH} {start} C{bend} {start} {bend} {end} {target.x + _WIDTH + 2} {end}", True
