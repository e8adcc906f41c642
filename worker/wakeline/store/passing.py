"""Passes pings and tasks from one name to another, for a new operator or a renamed agent."""

from collections.abc import Iterator
from secrets import token_hex
from typing import Any

from wakeline.rules.inputs import RecordTable
from wakeline.rules.records import encode
from wakeline.rules.state import DECODERS
from wakeline.rules.succession import Succession
from wakeline.store import Store, merge
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Applied, Writes
from wakeline_contracts.states import OPEN

_PAGE = 2_000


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
    for task_id, task in records(store, "tasks", mentioning=encode(succession.old)):
        assignee = task.assignee
        succession.follow_task(task)
        changed[task_id] = encode(task)
        if task.assignee != assignee and task.state in OPEN:
            by_assignee |= {f"{assignee} {task_id}": None, f"{task.assignee} {task_id}": 0}
    writes.hash(store.keys.table("tasks"), changed)
    writes.scores(store.keys.open, by_assignee)


def records(store: Store, table: RecordTable, mentioning: bytes = b"") -> Iterator[tuple[str, Any]]:
    cursor = None
    while cursor != b"0":
        cursor, page = store.one("HSCAN", store.keys.table(table), cursor or 0, "COUNT", _PAGE)
        for name, raw in pairs(page).items():
            if mentioning in raw:
                try:
                    yield name, DECODERS[table](raw)
                except ValueError:  # a damaged record is for the fold to meet
                    continue
