"""One batch's working copy of the stored records, and every effect that it will commit."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from wakeline.rules.delivery.outgoing import Outgoing
from wakeline.rules.inputs import Entry
from wakeline.rules.policy import Policy
from wakeline.rules.records import (
    Distress,
    Episode,
    HistoryEntry,
    OpenRefusals,
    Pacing,
    PingRef,
    StoredReceipt,
    Storm,
    Task,
)
from wakeline.timestamps import ms
from wakeline_contracts.receipt import Reason
from wakeline_contracts.states import State

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode
_RECORDS: dict[str, Any] = {
    "tasks": Task,
    "history": HistoryEntry,
    "receipts": StoredReceipt,
    "dependants": set[str],
    "told": dict[str, int],
    "unmended": OpenRefusals,
    "pacing": Pacing,
    "storm": Storm,
}
_EXPENDABLE = frozenset({"told", "unmended", "pacing", "storm"})  # a damaged one is started afresh
DECODERS: dict[str, Callable[[bytes], Any]] = {
    table: msgspec.json.Decoder(record).decode for table, record in _RECORDS.items()
}


class Source(Protocol):
    """The stored data as it was before the batch."""

    now: int
    last_id: tuple[int, int]
    fetched: dict[str, dict[str, bytes | None]]  # read ahead, by table and key

    def fetch(self, table: str, key: str) -> bytes | None: ...
    def is_heard(self, agent: str) -> bool: ...
    def queue_depth(self, agent: str) -> int: ...
    def episode_running(self, agent: str) -> bool: ...
    def has_dead_letter(self, letter_id: str) -> bool: ...
    def distress(self, letter_id: str) -> Distress | None: ...
    def oldest_spam(self, count: int) -> list[tuple[str, int]]: ...
    def agents(self) -> list[str]: ...


class Table(dict[str, T | None], Generic[T]):
    """Records by key, decoded on first use. None means that there is none."""

    __slots__ = ("_fetched", "_source", "changed", "name")

    def __init__(self, name: str, source: Source) -> None:
        self.name = name
        self.changed: dict[str, T | None] = {}
        self._source = source
        self._fetched = source.fetched.get(name, {})
        for key, raw in self._fetched.items():  # most keys have no record, and need no further step
            if raw is None:
                self[key] = None

    def __missing__(self, key: str) -> T | None:
        raw = self._fetched[key] if key in self._fetched else self._source.fetch(self.name, key)
        record: T | None = None
        if raw is not None:
            try:
                record = DECODERS[self.name](raw)
            except ValueError:
                if self.name not in _EXPENDABLE:
                    raise
        self[key] = record
        return record

    def put(self, key: str, record: T | None) -> None:
        self[key] = self.changed[key] = record


class DeadLetter(msgspec.Struct, gc=False):
    id: str
    reason: Reason
    detail: str
    sender: str
    entry: Entry
    raw: bytes
    flat: bool
    ages_out: bool


def history_key(task_id: str, index: int) -> str:
    return f"{index}:{task_id}"


def index_name(letter_id: str, reason: str, sender: str) -> str:
    """How the index lists a dead letter: enough to filter and group without reading it."""
    return f"{letter_id} {reason} {sender}"


class Ledger:
    def __init__(self, policy: Policy, source: Source) -> None:
        self.policy = policy
        self.timing = policy.timing
        self.silence = ms(policy.timing.silent_task)
        self.operator = policy.roster.operator
        self.source = source
        self.now = source.now
        self.at = source.now  # when the input in hand happened
        self.size = 0  # bytes of pings so far
        # Stream ids above all earlier ones, given out here so that a ping can be withdrawn before it is written.
        time, sequence = max(source.last_id, (source.now, 0))
        self.new_id: Callable[[], str] = map(f"{time}-%d".__mod__, count(sequence + 1)).__next__

        self.tables: list[Table[Any]] = []
        self.tasks: Table[Task] = self._table("tasks")
        self.history: Table[HistoryEntry] = self._table("history")
        self.receipts: Table[StoredReceipt] = self._table("receipts")
        self.dependants: Table[set[str]] = self._table("dependants")
        self.told: Table[dict[str, int]] = self._table("told")
        self.unmended: Table[OpenRefusals] = self._table("unmended")
        self.pacing: Table[Pacing] = self._table("pacing")
        self.storm: Table[Storm] = self._table("storm")
        self.tasks_before: dict[str, tuple[State, str] | None] = {}  # state and assignee, for the indexes

        self.handled: list[Entry] = []
        self.fates: list[tuple[str, StoredReceipt]] = []
        self.replies: list[tuple[str, str, StoredReceipt]] = []  # token, message id, fate
        self.heard: set[str] = set()

        self.pings: dict[str, tuple[str, bytes]] = {}
        self.withdrawn: list[PingRef] = []
        self.depth_change: defaultdict[str, int] = defaultdict(int)
        self.urgent: set[str] = set()
        self.settling: set[str] = set()
        self.operator_mail: dict[str, str] = {}
        self.progress: dict[str, int] = {}

        self.dead_letters: list[DeadLetter] = []
        self.removed_letters: set[str] = set()  # by index name
        self.distress: dict[str, Distress | None] = {}
        self.deadlocks: dict[str, list[str] | None] = {}

        self.timers: dict[str, int | None] = {}
        self.due_timers: list[tuple[int, str]] = []  # a heap of those that may fire within this batch
        self.next_looks: dict[str, int | None] = {}
        self.tickets: dict[str, int | None] = {}  # the attempt that an agent may start
        self.ended: list[tuple[str, Episode]] = []

    def ping(self, agent: str, wake: bool, content: Outgoing) -> PingRef:
        content.to, content.wake = agent, wake
        ping_id, encoded = self.new_id(), _encode(content)
        self.pings[ping_id] = agent, encoded
        self.size += len(encoded)
        self.depth_change[agent] += 1
        if wake:
            (self.urgent if content.priority == "high" or content.kind == "resumed" else self.settling).add(agent)
        return agent, ping_id

    def withdraw(self, pings: list[PingRef]) -> None:
        """Take pings off their queues, and empty the list."""
        for ping in pings:
            if self.pings.pop(ping[1], None):
                self.depth_change[ping[0]] -= 1
            else:
                self.withdrawn.append(ping)
        pings.clear()

    def queue_depth(self, agent: str) -> int:
        return self.source.queue_depth(agent) + self.depth_change[agent]

    def _table(self, name: str) -> Table[Any]:
        self.tables.append(Table(name, self.source))
        return self.tables[-1]
