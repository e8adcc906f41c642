"""Agents' wake queues."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wakeline.errors import UsageError
from wakeline.rules.decision import Decision
from wakeline.store import Store, agents
from wakeline.store.redis.writes import Writes
from wakeline.text import cite

_ENTRY_ID = re.compile(r"[0-9]{1,19}-[0-9]{1,19}")


class Head(NamedTuple):
    """Enough of a ping to rank it, without fetching it."""

    id: str
    size: int
    wake: bool
    kind: str  # this and the priority are empty for a quiet ping
    priority: str
    has_blocker: bool


def is_entry_id(text: str) -> bool:
    return _ENTRY_ID.fullmatch(text) is not None


def check_entry_ids(ids: Sequence[str]) -> None:
    for entry_id in ids:
        if not is_entry_id(entry_id):
            raise UsageError(f"{cite(entry_id)} is not an entry id; one looks like 1767348000000-1.")


def heads(store: Store, agent: str, after: str = "0-0") -> Iterator[Head]:
    is_all = False
    while not is_all:
        page, is_all = store.run("heads", agent, after)
        for entry_id, size, wake, kind, priority, has_blocker in page:
            after = entry_id.decode()
            yield Head(after, size, bool(wake), kind.decode(), priority.decode(), bool(has_blocker))


def pings(store: Store, agent: str, ids: Sequence[str]) -> tuple[dict[str, bytes], int]:
    """Return those of `ids` that are still queued, and the length of the queue."""
    key = store.keys.wake(agent)
    depth, *replies = store.call(("XLEN", key), *(("XRANGE", key, ping_id, ping_id) for ping_id in ids))
    found = {}
    for reply in replies:
        for entry_id, (_, ping, *_) in reply:
            found[entry_id.decode()] = ping
    return found, depth


def wait_for_ping(store: Store, agent: str, after: str, seconds: float, stopped: Callable[[], bool]) -> None:
    """Wait a while for any ping later than `after`."""
    with store.link() as link:
        replies = link.send(*link.await_entry(store.keys.wake(agent), after, seconds))
        if link.wait(stopped):
            replies.all()


def acknowledge(store: Store, agent: str, ids: Sequence[str]) -> int:
    check_entry_ids(ids)
    removed: int = store.one("XDEL", store.keys.wake(agent), *ids) if ids else 0
    return removed


def depths(store: Store) -> dict[str, int]:
    """Return the length of every queue that was ever pinged; -1 if its key has the wrong type."""
    names = agents.pinged(store)
    return dict(zip(names, store.run("depths", *names), strict=True))


def write(writes: Writes, decision: Decision) -> None:
    keys, effects = writes.keys, decision.effects
    queues = {agent: keys.wake(agent) for agent in effects.added_to_queue}
    writes.spread("SADD", keys.agents, list(queues))
    writes.calls("XADD", [(queues[ping.agent], ping_id, "ping", ping.json) for ping_id, ping in effects.pings.items()])
    writes.calls("XDEL", [(keys.wake(ping.agent), ping.id) for ping in effects.withdrawn])
    writes.hash(keys.operator_mail, effects.operator_mail)
