"""Reads tasks, receipts and agents' standing, for people and agents to look at."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from wakeline.rules.inputs import Lease
from wakeline.rules.records import Episode, HistoryEntry, Pacing, StoredReceipt, Task
from wakeline.rules.state import DECODERS, history_key
from wakeline.store.leases import as_lease
from wakeline.store.redis.link import Store, pairs
from wakeline.timestamps import entry_time


class Standing(NamedTuple):
    now: int
    depth: int
    waking_since: int | None
    paused_until: int
    pacing: Pacing
    lease: Lease | None
    ticket: bool


def tasks(store: Store, ids: Sequence[str]) -> list[Task | None]:
    return _records(store, "tasks", ids)


def history(store: Store, places: Sequence[tuple[str, int]]) -> list[HistoryEntry | None]:
    """`places` are task ids, each with an index into its history."""
    return _records(store, "history", [history_key(*place) for place in places])


def dependants(store: Store, task_id: str) -> list[str]:
    return sorted(_records(store, "dependants", [task_id])[0] or ())


def receipts(store: Store, keys: Sequence[str]) -> list[StoredReceipt]:
    found = store.one("MGET", *(store.keys.receipt_prefix + key for key in keys)) if keys else []
    return [DECODERS["receipts"](raw) for raw in found if raw]


def waiting_ids(store: Store, offset: int, count: int) -> list[str]:
    """Return a page of the waiting tasks, oldest first."""
    return [name.decode() for name in store.one("ZRANGE", store.keys.waiting, offset, offset + count - 1)]


def open_task_ids(store: Store, agent: str, count: int) -> list[str]:
    names = store.one("ZRANGE", store.keys.open, f"[{agent} ", f"({agent}!", "BYLEX", "LIMIT", 0, count)
    return [name.decode().partition(" ")[2] for name in names]


def assignees(store: Store) -> Iterator[str]:
    """Yield each agent that has an open task, skipping from one to the next."""
    start = "-"
    with store.link() as link:
        while names := link.one("ZRANGE", store.keys.open, start, "+", "BYLEX", "LIMIT", 0, 200):
            agents = list(dict.fromkeys(name.decode().partition(" ")[0] for name in names))
            yield from agents
            start = f"[{agents[-1]}!"


def deadlocks(store: Store, count: int) -> list[list[str]]:
    found = sorted(pairs(store.one("HGETALL", store.keys.deadlocks)).items())
    return [msgspec.json.decode(raw, type=list[str]) for _, raw in found[:count]]


def pinged_agents(store: Store) -> list[str]:
    return _members(store, store.keys.agents)


def troubled_agents(store: Store) -> list[str]:
    return _members(store, store.keys.troubled)


def senders(store: Store) -> list[str]:
    return _members(store, store.keys.heard)


def paused(store: Store) -> list[str]:
    """Return the agents under a pause of their own, and `*` if everyone is paused."""
    (now, _), fields = store.call(store.script("clock"), ("HGETALL", store.keys.paused))
    pauses = zip(fields[::2], fields[1::2], strict=True)
    return sorted(who.decode() for who, until in pauses if int(until) > now and b" " not in who)


def standings(store: Store, agents: Sequence[str]) -> list[Standing]:
    now, rows = store.run("agents", *agents)
    return [
        Standing(
            now,
            depth,
            entry_time(waking_id.decode()) if waking_id else None,
            paused_until,
            DECODERS["pacing"](pacing) if pacing else Pacing(),
            as_lease(lease),
            bool(ticket),
        )
        for depth, waking_id, paused_until, pacing, lease, ticket in rows
    ]


def episodes(store: Store, agents: Sequence[str], count: int) -> list[list[Episode]]:
    """Return each agent's latest episodes, newest first."""
    replies = store.call(*(("LRANGE", store.keys.episodes(agent), 0, count - 1) for agent in agents))
    return [[msgspec.json.decode(raw, type=Episode) for raw in reply] for reply in replies]


def _members(store: Store, key: str) -> list[str]:
    return sorted(name.decode() for name in store.one("SMEMBERS", key))


def _records(store: Store, table: str, keys: Sequence[str]) -> list[Any]:
    found = store.one("HMGET", store.keys.table(table), *keys) if keys else []
    return [raw and DECODERS[table](raw) for raw in found]
