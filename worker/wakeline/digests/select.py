"""Chooses the pings that make up one digest."""

import time
from collections.abc import Callable

from wakeline.digests.prompt import ping_section
from wakeline.store import lookups, queues
from wakeline.store.queues import Head
from wakeline.store.redis.link import Store
from wakeline.timestamps import id_parts
from wakeline_contracts.digest import Brief, Digest, QueuedPing

MOST_CHARS = 48_000
_MOST_PINGS = 200
_MOST_BYTES = 4 * 1024 * 1024


def collect(store: Store, agent: str, attempt: int = 1, most_chars: int = MOST_CHARS) -> Digest:
    """Take distress, then other waking pings, then quiet ones, for as long as they fit. The first always does."""
    chosen = _most_pressing(store, agent)
    raw, depth = queues.pings(store, agent, [head.id for head in chosen])
    found = [QueuedPing.model_validate_json(b'{"id":"%s",%s' % (name.encode(), ping[1:])) for name, ping in raw.items()]
    task_ids = list(dict.fromkeys(ping.task.id for ping in found if ping.task))
    entries = dict(zip(task_ids, lookups.history(store, [(task_id, 0) for task_id in task_ids]), strict=True))

    pings: list[QueuedPing] = []
    briefs: dict[str, Brief] = {}
    for ping in found:
        task_id = ping.task.id if ping.task else ""
        entry = None if task_id in briefs else entries.get(task_id)
        brief = Brief(subject=entry.subject, body=entry.body) if entry else None
        most_chars -= len(ping_section(ping, brief))
        if pings and most_chars < 0:
            break
        pings.append(ping)
        if brief:
            briefs[task_id] = brief
    ranks = {head.id: _rank(head) for head in chosen}
    pings.sort(key=lambda ping: (ranks[ping.id] > 0, id_parts(ping.id)))
    return Digest(agent=agent, attempt=attempt, pings=pings, briefs=briefs, remaining=depth - len(pings))


def wait_for_waking_ping(store: Store, agent: str, seconds: float, stopped: Callable[[], bool]) -> None:
    deadline, seen = time.monotonic() + seconds, "0-0"
    while not stopped():
        for head in queues.heads(store, agent, seen):
            if head.wake:
                return
            seen = head.id
        if (left := deadline - time.monotonic()) <= 0:
            return
        if first := queues.wait_for_ping(store, agent, seen, left, stopped):
            if first.wake:
                return
            seen = first.id


def _most_pressing(store: Store, agent: str) -> list[Head]:
    by_rank: tuple[list[Head], ...] = ([], [], [])
    for head in queues.heads(store, agent):
        if len(peers := by_rank[_rank(head)]) < _MOST_PINGS:
            peers.append(head)
        if len(by_rank[0]) == _MOST_PINGS:
            break
    chosen, size = [], 0
    for head in [head for peers in by_rank for head in peers][:_MOST_PINGS]:
        if size > _MOST_BYTES:
            break
        chosen.append(head)
        size += head.size
    return chosen


def _rank(head: Head) -> int:
    if not head.wake:
        return 2
    return 0 if head.priority == "high" and head.kind in ("blocked", "failed", "refused", "deadlock", "message") else 1
