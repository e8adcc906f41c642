"""One batch's working copy of the stored records, and every effect that it will commit."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from wakeline.rules.inputs import Entry
from wakeline.rules.policy import Policy
from wakeline.rules.records import Distress, Episode, Fate, HistoryEntry, Pacing, PingRef, Storm, Task, Unmended
from wakeline_contracts.receipt import Reason
from wakeline_contracts.states import State

T = TypeVar("T")

_RECORDS: dict[str, Any] = {
    "tasks": Task,
    "history": HistoryEntry,
    "receipts": Fate,
    "dependants": set[str],
    "told": dict[str, int],
    "unmended": Unmended,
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

    def __init__(self, name: str, source: Source) -> None:
        self.name = name
        self.changed: dict[str, T | None] = {}
        self._source = source
        self._fetched = source.fetched.get(name, {})
        self._decode = DECODERS[name]

    def __missing__(self, key: str) -> T | None:
        raw = self._fetched[key] if key in self._fetched else self._source.fetch(self.name, key)
        record: T | None = None
        if raw is not None:
            try:
                record = self._decode(raw)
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
        self.operator = policy.directory.operator
        self.source = source
        self.now = source.now
        self.at = source.now  # when the input in hand happened
        self.size = 0  # bytes of pings so far
        stored_time, stored_sequence = source.last_id
        self._id_time = max(stored_time, source.now)
        self._id_sequence = stored_sequence if self._id_time == stored_time else 0

        self.tasks = Table[Task]("tasks", source)
        self.history = Table[HistoryEntry]("history", source)
        self.receipts = Table[Fate]("receipts", source)
        self.dependants = Table[set[str]]("dependants", source)
        self.told = Table[dict[str, int]]("told", source)
        self.unmended = Table[Unmended]("unmended", source)
        self.pacing = Table[Pacing]("pacing", source)
        self.storm = Table[Storm]("storm", source)
        self.tasks_before: dict[str, tuple[State, str] | None] = {}  # state and assignee, for the indexes

        self.handled: list[Entry] = []
        self.fates: list[tuple[str, Fate]] = []
        self.replies: list[tuple[str, str, Fate]] = []  # token, message id, fate
        self.heard: set[str] = set()
        self.counts: Counter[str] = Counter()

        self.pings: dict[str, tuple[str, bytes]] = {}
        self.withdrawn: list[PingRef] = []
        self.depth_change: Counter[str] = Counter()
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

    @property
    def last_id(self) -> str:
        return f"{self._id_time}-{self._id_sequence}"

    def new_id(self) -> str:
        """Return a stream id above all before it, so that a ping can be withdrawn before it is written."""
        self._id_sequence += 1
        return f"{self._id_time}-{self._id_sequence}"

    def ping(self, agent: str, wake: bool, content: bytes, urgent: bool = False) -> PingRef:
        """Queue a ping. `content` is a JSON object of all that its recipients share."""
        ping_id = self.new_id()
        # Readers rank a ping by its first bytes, so these keys and the content's first ones keep their order.
        self.pings[ping_id] = (
            agent,
            b'{"v":1,"wake":%s,%s,"to":"%s"}' % (b"true" if wake else b"false", content[1:-1], agent.encode()),
        )
        self.size += len(content)
        self.depth_change[agent] = self.depth_change.get(agent, 0) + 1
        if wake:
            (self.urgent if urgent else self.settling).add(agent)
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
