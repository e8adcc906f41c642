"""Lays out what waits on what around one task: waiters above, the awaited below."""

from collections import Counter
from typing import NamedTuple

from wakeline.client.operator.tasks import WaitGraph

_WIDTH, _HEIGHT = 150, 44  # of a box
_STEP_X, _STEP_Y = 166, 80  # from one box to the next
_BORDER = 2
_MARGIN = 44  # on the right, for the arrows that run back up


class Box(NamedTuple):
    id: str
    caption: str
    state: str
    x: int
    y: int


class Arrow(NamedTuple):
    path: str  # in SVG's notation
    upward: bool


class Drawing(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int
    complete: bool


def draw(graph: WaitGraph) -> Drawing | None:
    """Put each level in a centred row. None if nothing waits on anything."""
    if not any(node.waits_on for node in graph.nodes):
        return None
    row_sizes = Counter(node.level for node in graph.nodes)
    top, widest = min(row_sizes), max(row_sizes.values())
    placed = Counter[int]()
    boxes = {}
    for node in graph.nodes:
        indent = (widest - row_sizes[node.level]) * _STEP_X // 2
        x = _BORDER + indent + placed[node.level] * _STEP_X
        y = _BORDER + (node.level - top) * _STEP_Y
        placed[node.level] += 1
        boxes[node.id] = Box(node.id, node.assignee or "no such task", node.state or "unknown", x, y)
    return Drawing(
        boxes=list(boxes.values()),
        arrows=[_arrow(boxes[node.id], boxes[other]) for node in graph.nodes for other in node.waits_on],
        width=(widest - 1) * _STEP_X + _WIDTH + _MARGIN,
        height=(len(row_sizes) - 1) * _STEP_Y + _HEIGHT + 2 * _BORDER,
        complete=graph.complete,
    )


def _arrow(source: Box, target: Box) -> Arrow:
    if target.y > source.y:
        middle = _WIDTH // 2
        path = f"M{source.x + middle} {source.y + _HEIGHT} L{target.x + middle} {target.y - _BORDER}"
        return Arrow(path, upward=False)
    bend = max(source.x, target.x) + _WIDTH + _MARGIN
    start, end = source.y + _HEIGHT * 2 // 3, target.y + _HEIGHT // 3
    path = f"M{source.x + _WIDTH} {start} C{bend} {start} {bend} {end} {target.x + _WIDTH + _BORDER} {end}"
    return Arrow(path, upward=True)
