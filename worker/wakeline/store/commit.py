"""Turns a ledger into writes."""

from typing import Any

import msgspec

from wakeline.rules.records import HistoryEntry, Record, StoredReceipt, Task
from wakeline.rules.state import DeadLetter, Ledger, index_name
from wakeline.rules.tasks.timers import SPAM_TIMER
from wakeline.store.dead_letters import remove_letters
from wakeline.store.redis.link import Store
from wakeline.store.redis.writes import Writes
from wakeline.store.stats import count
from wakeline.timestamps import entry_time, ms
from wakeline_contracts.states import OPEN, WAITING

_EPISODES_KEPT = 50
_REPLY_SECONDS = 120
_encode = msgspec.json.Encoder().encode


def _defaults_from(record: type[Record], first: str) -> bytes:
    fields = msgspec.structs.fields(record)[record.__struct_fields__.index(first) :]
    return b"".join(b"," + _encode(field.default) for field in fields)


# Most records end in these defaults. A reader fills them in, so they need not take up memory.
_USUAL_ENDS = {
    "receipts": _defaults_from(StoredReceipt, "stranger"),
    "history": _defaults_from(HistoryEntry, "blocker"),
    "tasks": _defaults_from(Task, "expires_at"),
}


def encode_records(ledger: Ledger) -> dict[str, dict[str, bytes | None]]:
    """Return the changed records by table and key. None deletes one."""
    return {
        table.name: _encoded(table.changed, _USUAL_ENDS.get(table.name)) for table in ledger.tables if table.changed
    }


def writes_for(store: Store, ledger: Ledger, records: dict[str, dict[str, bytes | None]]) -> Writes:
    writes, keys = Writes(store), store.keys
    for table, changes in records.items():
        if table == "receipts":  # keys of their own, so that Redis expires them
            keep = b"%d" % ms(ledger.timing.keep_receipts)
            writes.calls("SET", [(keys.receipt_prefix + key, raw, b"PX", keep) for key, raw in changes.items()])
        else:
            writes.hash(keys.table(table), changes)
    writes.scores(keys.timers, ledger.timers)
    for part in (_task_indexes, _senders, _pings, _wakes, _episodes, _dead_letters, count):
        part(writes, ledger)
    # Exactly the handled ids: trimming up to an id would lose entries if the stream had been recreated.
    writes.spread("XDEL", keys.intake, [entry.id for entry in ledger.handled])
    writes.call("HSET", keys.meta, "last-id", ledger.new_id())
    return writes


def _encoded(changes: dict[str, Any], end: bytes | None = None) -> dict[str, bytes | None]:
    if end is None:
        return {key: None if record is None else _encode(record) for key, record in changes.items()}
    return {key: record and _encode(record)[:-1].removesuffix(end) + b"]" for key, record in changes.items()}


def _task_indexes(writes: Writes, ledger: Ledger) -> None:
    waiting: dict[str, int | None] = {}
    open_tasks: dict[str, int | None] = {}
    for task_id, before in ledger.tasks_before.items():
        task = ledger.tasks[task_id]
        if task and task.block:
            waiting[task_id] = task.since
        elif before and before[0] in WAITING:
            waiting[task_id] = None
        held_by = before[1] if before and before[0] in OPEN else None
        holder = task.assignee if task and task.state in OPEN else None
        if held_by != holder:
            if held_by:
                open_tasks[f"{held_by} {task_id}"] = None
            if holder:
                open_tasks[f"{holder} {task_id}"] = 0
    writes.scores(writes.keys.waiting, waiting)
    writes.scores(writes.keys.open, open_tasks)
    if ledger.deadlocks:
        writes.hash(writes.keys.deadlocks, _encoded(ledger.deadlocks))


def _senders(writes: Writes, ledger: Ledger) -> None:
    if ledger.replies:
        replies = [(writes.keys.reply(token), _encode((name, fate))) for token, name, fate in ledger.replies]
        writes.calls("RPUSH", replies)
        writes.calls("EXPIRE", [(key, _REPLY_SECONDS) for key, _ in replies])
    writes.spread("SADD", writes.keys.heard, [sender for sender in ledger.heard if sender])


def _pings(writes: Writes, ledger: Ledger) -> None:
    queues = {agent: writes.keys.wake(agent) for agent in ledger.depth_change}
    writes.spread("SADD", writes.keys.agents, list(queues))
    writes.calls("XADD", [(queues[agent], ping_id, b"ping", ping) for ping_id, (agent, ping) in ledger.pings.items()])
    writes.calls("XDEL", [(writes.keys.wake_prefix + agent, ping_id) for agent, ping_id in ledger.withdrawn])
    writes.hash(writes.keys.operator_mail, ledger.operator_mail)


def _wakes(writes: Writes, ledger: Ledger) -> None:
    keys, now, timing = writes.keys, ledger.now, ledger.timing
    # What the surveys decided goes first. They did not see this batch's pings, which can only bring a look forward.
    writes.scores(keys.wake_by, ledger.next_looks)
    writes.spread("ZREM", keys.settled_at, list(ledger.next_looks))
    writes.hash(keys.tickets, ledger.tickets)
    writes.spread("due", now, list(ledger.urgent), "")
    writes.spread("due", now + ms(timing.settle_limit), list(ledger.settling - ledger.urgent), now + ms(timing.settle))
    writes.hash(keys.progress, ledger.progress)


def _episodes(writes: Writes, ledger: Ledger) -> None:
    for agent, episode in ledger.ended:
        writes.call("DEL", writes.keys.lease(agent))
        if episode.ending != "empty":
            writes.spread("LPUSH", writes.keys.episodes(agent), [_encode(episode)])
            writes.call("LTRIM", writes.keys.episodes(agent), 0, _EPISODES_KEPT - 1)
    for agent, pacing in ledger.pacing.changed.items():
        troubled = pacing and (pacing.reported or pacing.failures)
        writes.spread("SADD" if troubled else "SREM", writes.keys.troubled, [agent])


def _dead_letters(writes: Writes, ledger: Ledger) -> None:
    keys = writes.keys
    faults: dict[str, int] = {}
    spam: dict[str, int] = {}
    for letter in ledger.dead_letters:
        if letter.entry.oversize:
            writes.call("bury", letter.entry.id, keys.dead, letter.id, *_letter_fields(letter))
        else:
            writes.call("XADD", keys.dead, letter.id, *_letter_fields(letter), letter.raw)
        (spam if letter.ages_out else faults)[index_name(letter.id, letter.reason, letter.sender)] = entry_time(
            letter.id
        )
    writes.scores(keys.faults, faults)
    if spam:
        writes.scores(keys.spam, spam)
        writes.scores(keys.timers, {SPAM_TIMER: ledger.now + ms(ledger.timing.keep_spam)}, "LT")
    for letter_id, distress in ledger.distress.items():
        if distress:
            writes.call("XADD", keys.distress, letter_id, "distress", _encode(distress))
        else:
            writes.call("XDEL", keys.distress, letter_id)
    if ledger.removed_letters:
        remove_letters(writes, sorted(ledger.removed_letters))


def _letter_fields(letter: DeadLetter) -> tuple[str, ...]:
    """Every field, up to the name of the last one."""
    fields = ("reason", letter.reason, "detail", letter.detail, "from", letter.sender, "intakeId", letter.entry.id)
    return (*fields, "flat", "1", "envelope") if letter.flat else (*fields, "envelope")
