"""Tasks, their histories and timers, and the indexes that list them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from wakeline.rules.decision import Decision
from wakeline.rules.inputs import RecordTable
from wakeline.rules.records import HistoryEntry, Task, history_id
from wakeline.rules.state import DECODERS
from wakeline.store import Store
from wakeline.store.keys import Keys
from wakeline.store.redis.link import pairs
from wakeline.store.redis.scripts import Command
from wakeline.store.redis.writes import Writes
from wakeline_contracts.states import OPEN, WAITING

TIMER_PREFIX = "task:"


class Workload(NamedTuple):
    total: int
    first_ids: list[str]


def find(store: Store, ids: Sequence[str]) -> list[Task | None]:
    return _records(store, "tasks", ids)


def history(store: Store, places: Sequence[tuple[str, int]]) -> list[HistoryEntry | None]:
    """`places` are task ids, each with an index into its history."""
    return _records(store, "history", [history_id(task_id, index) for task_id, index in places])


def dependants(store: Store, task_id: str) -> list[str]:
    return sorted(_records(store, "dependants", [task_id])[0] or ())


def named_after(store: Store, message_id: str) -> list[str]:
    """Return the tasks that a message's id leads to without a receipt."""
    return sorted(_records(store, "message_tasks", [message_id])[0] or ())


def waiting_ids(store: Store, offset: int, count: int) -> list[str]:
    """Return a page of the waiting tasks, oldest first."""
    return [name.decode() for name in store.one("ZRANGE", store.keys.waiting, offset, offset + count - 1)]


def setbacks(store: Store, offset: int, count: int) -> tuple[list[str], int]:
    """Return a page of the ids of setbacks, newest first, and how many there are."""
    key = store.keys.setbacks
    names, total = store.call(("ZRANGE", key, offset, offset + count - 1, "REV"), ("ZCARD", key))
    return [name.decode() for name in names], total


def unlist_setback(store: Store, task_id: str) -> bool:
    """Return whether it was listed."""
    return bool(store.one("ZREM", store.keys.setbacks, task_id))


def open_ids(store: Store, agent: str, count: int) -> list[str]:
    return workloads(store, [agent], count)[0].first_ids


def workloads(store: Store, agents: Sequence[str], count: int) -> list[Workload]:
    """Return how many open tasks each agent has, with the ids of up to `count`."""
    commands: list[Command] = []
    for agent in agents:
        commands += [("ZLEXCOUNT", store.keys.open, *_range_of(agent)), read_open(store.keys, agent, count)]
    replies = store.call(*commands)
    return [Workload(total, as_open_ids(names)) for total, names in zip(replies[::2], replies[1::2], strict=True)]


def read_open(keys: Keys, agent: str, count: int) -> Command:
    return ("ZRANGE", keys.open, *_range_of(agent), "BYLEX", "LIMIT", 0, count)


def as_open_ids(names: list[bytes]) -> list[str]:
    return [name.decode().partition(" ")[2] for name in names]


def assignees(store: Store) -> Iterator[str]:
    """Yield each agent that has an open task, skipping from one to the next."""
    start = "-"
    with store.link() as link:
        while names := link.one("ZRANGE", store.keys.open, start, "+", "BYLEX", "LIMIT", 0, 200):
            agents = list(dict.fromkeys(name.decode().partition(" ")[0] for name in names))
            yield from agents
            start = f"[{agents[-1]}!"


def deadlocks(store: Store) -> list[list[str]]:
    found = sorted(pairs(store.one("HGETALL", store.keys.table("deadlocks"))).items())
    return [msgspec.json.decode(raw, type=list[str]) for _, raw in found]


def write(writes: Writes, decision: Decision) -> None:
    """Keep the indexes and timers in step with the records."""
    keys, effects = writes.keys, decision.effects
    waiting: dict[str, int | None] = {}
    by_assignee: dict[str, int | None] = {}
    for change in decision.tasks:
        task = change.task
        if task and task.block:
            waiting[change.id] = task.since
        elif change.old_state in WAITING:
            waiting[change.id] = None
        old_holder = change.old_assignee if change.old_state in OPEN else None
        holder = task.assignee if task and task.state in OPEN else None
        if old_holder and old_holder != holder:
            by_assignee[f"{old_holder} {change.id}"] = None
        if holder and holder != old_holder:
            by_assignee[f"{holder} {change.id}"] = 0
    writes.scores(keys.waiting, waiting)
    writes.scores(keys.open, by_assignee)
    writes.scores(keys.setbacks, effects.setbacks)
    writes.scores(keys.timers, {TIMER_PREFIX + task_id: due for task_id, due in effects.timers.items()})


def _range_of(agent: str) -> tuple[str, str]:
    """`!` is the character after the space, so this is all that starts with the agent's name and a space."""
    return f"[{agent} ", f"({agent}!"


def _records(store: Store, table: RecordTable, ids: Sequence[str]) -> list[Any]:
    if not ids:
        return []
    return [DECODERS[table](raw) if raw else None for raw in store.one("HMGET", store.keys.table(table), *ids)]
