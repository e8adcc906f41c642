"""Stores who the operator is. If that changes, one commit hands over all that belongs to the role."""

import time
from collections.abc import Iterator, Mapping
from secrets import token_hex
from typing import Any

from wakeline.errors import UsageError
from wakeline.rules.inputs import RecordTable
from wakeline.rules.records import encode
from wakeline.rules.roster import Roster
from wakeline.rules.state import DECODERS
from wakeline.rules.succession import Succession
from wakeline.store import Store, merge
from wakeline.store.redis import health
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Applied, Writes
from wakeline_contracts.states import OPEN

_PAGE = 2_000
_RETRY = 0.05
_PRESUMED_DEAD = 15_000  # an idle worker gives a sign of life at least every 7 s


class Superseded(UsageError):
    """Another worker has named another operator. This one would ping the former, and let it keep its powers."""

    def __init__(self, stored: str, own: str) -> None:
        super().__init__(f"Another worker has made {stored} the operator, not {own}; give all the same settings.")


def operator(store: Store) -> str | None:
    _, name = store.call(store.scripts.command("clock"), ("HGET", store.keys.meta, "operator"))
    return name.decode() if name else None


def is_served_by_another(store: Store, own: str) -> bool:
    """Whether a live worker goes by an operator other than `own`."""
    fields = ("HMGET", store.keys.meta, "operator", "worker-seen")
    (now, _), (name, seen) = store.call(store.scripts.command("clock"), fields)
    return name not in (None, own.encode()) and now - int(seen or 0) < _PRESUMED_DEAD


def publish(store: Store, roster: Roster, fields: Mapping[str, Any]) -> None:
    """Set `fields` in `meta`, together with the roster's operator."""
    while operator(store) not in (None, roster.operator):
        if _hand_over(store, roster, fields):
            return
        time.sleep(_RETRY)
    writes = Writes(store)
    writes.hash(store.keys.meta, fields)
    writes.call("HSETNX", store.keys.meta, "operator", roster.operator)  # only a hand-over replaces one
    writes.apply()


def version_and_operator(store: Store) -> tuple[bytes, str | None]:
    meta = store.keys.meta
    _, (version, name) = store.call(("HSETNX", meta, "version", token_hex(8)), ("HMGET", meta, "version", "operator"))
    return version, name and name.decode()


def commit(store: Store, writes: Writes, version: bytes) -> bool:
    """Returns False if another commit came first, and then nothing has changed."""
    reply = store.one(*writes.command(version, token_hex(8).encode()))
    if reply is None:
        return False
    Applied(*reply).check()
    return True


def _hand_over(store: Store, roster: Roster, fields: Mapping[str, Any]) -> bool:
    keys, new = store.keys, roster.operator
    version, old = version_and_operator(store)
    if old is None or old == new:
        return False
    health.set_aside_wrong_types(store, {keys.wake(old): "stream", keys.wake(new): "stream"})

    succession = Succession(old, new, old_stays=old in roster.agents)
    writes = Writes(store)
    pass_pings(store, writes, succession)
    pass_tasks(store, writes, succession)
    _pass_pacing(store, writes, succession)
    writes.hash(keys.meta, {**fields, "operator": new})
    return commit(store, writes, version)


def pass_pings(store: Store, writes: Writes, succession: Succession) -> None:
    queue = merge.read_queue(store, succession.old)
    owners = {ping_id: succession.owner(raw) for ping_id, raw in queue.items()}
    succession.kept = {ping_id for ping_id, owner in owners.items() if owner == "agent"}
    succession.shared = {ping_id for ping_id, owner in owners.items() if owner == "both"}
    passing = {ping_id: succession.follow_ping(raw) for ping_id, raw in queue.items() if ping_id not in succession.kept}
    merge.merge_queue(store, writes, succession.old, succession.new, passing, also_stay=succession.shared)


def pass_tasks(store: Store, writes: Writes, succession: Succession) -> None:
    changed: dict[str, bytes] = {}
    by_assignee: dict[str, int | None] = {}
    for task_id, task in _records(store, "tasks", mentioning=encode(succession.old)):
        assignee = task.assignee
        succession.follow_task(task)
        changed[task_id] = encode(task)
        if task.assignee != assignee and task.state in OPEN:
            by_assignee |= {f"{assignee} {task_id}": None, f"{task.assignee} {task_id}": 0}
    writes.hash(store.keys.table("tasks"), changed)
    writes.scores(store.keys.open, by_assignee)


def _pass_pacing(store: Store, writes: Writes, succession: Succession) -> None:
    keys = store.keys
    changed: dict[str, bytes | None] = {}
    for agent, pacing in _records(store, "pacing"):
        succession.follow_pacing(agent, pacing)
        changed[agent] = encode(pacing)
    if not succession.old_stays:  # or it would be listed, perhaps as failing, for good
        changed[succession.old] = None
        writes.calls("SREM", [(keys.troubled, succession.old), (keys.agents, succession.old)])
    writes.hash(keys.table("pacing"), changed)
    writes.call("ZADD", keys.wake_by, 0, succession.new)  # pings of its own may have been held back


def _records(store: Store, table: RecordTable, mentioning: bytes = b"") -> Iterator[tuple[str, Any]]:
    cursor = None
    while cursor != b"0":
        cursor, page = store.one("HSCAN", store.keys.table(table), cursor or 0, "COUNT", _PAGE)
        for name, raw in pairs(page).items():
            if mentioning in raw:
                try:
                    yield name, DECODERS[table](raw)
                except ValueError:  # a damaged record is for the fold to meet
                    continue
