"""The stored data, as one batch sees it.

A rule gets a record from a table and changes it in place. At the end, every record that differs from its stored bytes
is committed, so there is no `save()` to forget.

Nothing here reads Redis. If a rule asks for something that the snapshot lacks, it is told that there is none, and the
id is noted. `fold` then throws its work away and returns the noted ids, for the engine to load.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec import Struct

from wakeline.rules import records
from wakeline.rules.inputs import AgentFacts, FactTable, Needs, RecordTable, Snapshot, TableName
from wakeline.rules.policy import Policy
from wakeline.rules.records import (
    Approval,
    Distress,
    HistoryEntry,
    LetterKey,
    OpenRefusals,
    Pacing,
    Said,
    StoredReceipt,
    Storm,
    Strangers,
    Task,
)
from wakeline.timestamps import Timestamp
from wakeline_contracts.states import OPEN, TaskState

T = TypeVar("T")

WHOLE_LIST = ""
"""The id to use for a fact of which there is only one."""

MOST_OPEN_TASKS = 50
"""How many of an agent's open tasks the rules look at."""

_NOT_LOADED = object()
DECODERS: dict[RecordTable, Callable[[bytes], Any]] = {
    "tasks": records.decoder(Task),
    "history": records.decoder(HistoryEntry),
    "deadlocks": records.decoder(list[str]),
    "message_tasks": records.decoder(set[str]),
    "replies_owed": records.decoder(int),
    "said_before": records.decoder(Said),
    "receipts": records.decoder(StoredReceipt),
    "dependants": records.decoder(set[str]),
    "refusal_times": records.decoder(dict[str, Timestamp]),
    "open_refusals": records.decoder(OpenRefusals),
    "pacing": records.decoder(Pacing),
    "approvals": records.decoder(list[Approval]),
    "storm": records.decoder(Storm),
    "strangers": records.decoder(Strangers),
    "distress": records.decoder(Distress),
}
# These hold nothing that is not kept elsewhere or asked for again, so a damaged one is started afresh.
_EXPENDABLE = frozenset(DECODERS) - {"tasks", "history", "dependants", "receipts", "message_tasks"}


class Facts(Generic[T]):
    """Things that the rules read and never write."""

    def __init__(self, name: FactTable, snapshot: Snapshot, missing: Needs, until_loaded: T) -> None:
        self._name = name
        self._loaded: dict[str, T] = snapshot.tables[name]
        self._missing = missing
        self._until_loaded = until_loaded

    def get(self, key: str) -> T:
        if key in self._loaded:
            return self._loaded[key]
        _note(self._missing, self._name, key)
        return self._until_loaded


class Table(Generic[T]):
    """Records by id, decoded on first use."""

    def __init__(self, name: RecordTable, snapshot: Snapshot, missing: Needs) -> None:
        self.name = name
        self._stored = snapshot.tables[name]
        self._missing = missing
        self._records: dict[str, T | None] = {}

    def get(self, key: str) -> T | None:
        if key in self._records:
            return self._records[key]
        raw = self._stored.get(key, _NOT_LOADED)
        if raw is None:
            return None
        if raw is _NOT_LOADED:
            _note(self._missing, self.name, key)
            return None
        record = self._records[key] = self._decode(raw)
        return record

    def put(self, key: str, record: T) -> None:
        self._records[key] = record

    def delete(self, key: str) -> None:
        self._records[key] = None

    def changes(self) -> dict[str, bytes | None]:
        """Return the records that differ from what is stored. None means deleted."""
        changes = {}
        for key, record in self._records.items():
            raw = None if record is None else records.encode(record)
            if raw != self._stored.get(key, _NOT_LOADED):
                changes[key] = raw
        return changes

    def _decode(self, raw: bytes) -> T | None:
        try:
            record: T = DECODERS[self.name](raw)
        except ValueError:
            if self.name in _EXPENDABLE:
                return None
            raise
        return record


class TaskChange(Struct, gc=False):
    """What the store needs to keep its indexes and counts of tasks."""

    id: str
    old_state: TaskState | None  # None for a new task
    old_assignee: str | None
    task: Task | None  # None if it is deleted


class TaskTable(Table[Task]):
    """Also notes which tasks each input has touched, so that their timers can be derived again."""

    def __init__(self, snapshot: Snapshot, missing: Needs) -> None:
        super().__init__("tasks", snapshot, missing)
        self.touched: dict[str, Task] = {}
        self._given: dict[str, list[str]] = {}  # by assignee, in this batch
        self._before: dict[str, tuple[TaskState, str]] = {}

    def get(self, key: str) -> Task | None:
        task = self._records.get(key) or Table.get(self, key)
        if task:
            self.touched[key] = task
        return task

    def put(self, key: str, record: Task) -> None:
        """Call this for a new task, and for one that has a new assignee."""
        self._records[key] = self.touched[key] = record
        self._given.setdefault(record.assignee, []).append(key)

    def open_of(self, agent: str, before_this_batch: list[str]) -> list[str]:
        """Bring a list of an agent's open tasks up to date."""

        def still_is(task_id: str) -> bool:
            if task_id not in self._records:
                return True
            task = self._records[task_id]
            return task is not None and task.assignee == agent and task.state in OPEN

        given = self._given.get(agent, [])[-MOST_OPEN_TASKS:]
        return sorted(filter(still_is, {*before_this_batch, *given}))

    def delete(self, key: str) -> None:
        self._records[key] = None
        self.touched.pop(key, None)

    def change_of(self, task_id: str) -> TaskChange:
        old_state, old_assignee = self._before.get(task_id, (None, None))
        return TaskChange(task_id, old_state, old_assignee, self._records[task_id])

    def _decode(self, raw: bytes) -> Task:
        task: Task = DECODERS["tasks"](raw)
        self._before[task.id] = task.state, task.assignee
        return task


class State:
    """The settings, the time, the records that a rule may read and change, and the facts that it may read."""

    def __init__(self, policy: Policy, snapshot: Snapshot) -> None:
        self.policy = policy
        self.timing = policy.timing
        self.operator = policy.roster.operator
        self.now = snapshot.now
        self.at = snapshot.now  # when the input in hand happened; in a backlog, well before `now`
        missing: Needs = {}
        self.missing = missing

        self.tasks = TaskTable(snapshot, missing)
        self.history: Table[HistoryEntry] = Table("history", snapshot, missing)
        self.dependants: Table[set[str]] = Table("dependants", snapshot, missing)  # who waits on each task
        self.deadlocks: Table[list[str]] = Table("deadlocks", snapshot, missing)  # by the ping that reported each
        self.message_tasks: Table[set[str]] = Table("message_tasks", snapshot, missing)
        self.replies_owed: Table[int] = Table("replies_owed", snapshot, missing)
        self.said_before: Table[Said] = Table("said_before", snapshot, missing)
        self.receipts: Table[StoredReceipt] = Table("receipts", snapshot, missing)
        self.refusal_times: Table[dict[str, Timestamp]] = Table("refusal_times", snapshot, missing)
        self.open_refusals: Table[OpenRefusals] = Table("open_refusals", snapshot, missing)
        self.pacing: Table[Pacing] = Table("pacing", snapshot, missing)
        self.storm: Table[Storm] = Table("storm", snapshot, missing)
        self.strangers: Table[Strangers] = Table("strangers", snapshot, missing)
        self.approvals: Table[list[Approval]] = Table("approvals", snapshot, missing)  # by agent

        self.distress: Table[Distress] = Table("distress", snapshot, missing)  # only `Effects` changes it

        self.heard = Facts("heard", snapshot, missing, True)  # whether an agent has ever spoken
        self.depths = Facts("depths", snapshot, missing, 0)  # the length of an agent's queue
        self.queued = Facts("queued", snapshot, missing, False)  # by agent and id: whether a ping is still there
        self.agents: Facts[AgentFacts | None] = Facts("agents", snapshot, missing, None)
        self.maybe_held = snapshot.maybe_held
        self.leased = Facts("leased", snapshot, missing, False)  # whether an agent has an episode
        self.open_tasks: Facts[list[str]] = Facts("open_tasks", snapshot, missing, [])  # some ids, by assignee
        self.latest_senders: Facts[list[str]] = Facts("latest_senders", snapshot, missing, [])  # to an agent
        self.dead_letters = Facts("dead_letters", snapshot, missing, True)  # whether one is still on the stream
        self.mailbox = Facts("mailbox", snapshot, missing, True)  # whether a piece of mail is still there
        self.oldest_spam: Facts[list[LetterKey]] = Facts("oldest_spam", snapshot, missing, [])

    def changes(self) -> dict[RecordTable, dict[str, bytes | None]]:
        """Return every changed record, by table and id."""
        tables: list[Table[Any]] = [table for table in vars(self).values() if isinstance(table, Table)]
        tables.remove(self.distress)
        return {table.name: table.changes() for table in tables}


def _note(missing: Needs, table: TableName, key: str) -> None:
    missing.setdefault(table, set()).add(key)
