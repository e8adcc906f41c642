"""What the worker remembers between messages.

Records are stored as JSON arrays, so the order of fields is part of the storage format: only append, with a default.
"""

from typing import Literal

from msgspec import Raw, Struct, field

from wakeline_contracts.receipt import Outcome, Reason
from wakeline_contracts.states import State

NO_EXTRA = Raw(b"{}")

PingRef = tuple[str, str]  # the agent, and the entry id on its queue


class Record(Struct, array_like=True, gc=False):
    pass


class Blocker(Struct, rename="camel", gc=False):
    summary: str | None = None
    requested_input: str | None = None
    retry: str | None = None
    artifact_link: str | None = None
    waiting_on: list[str] = []


class Block(Record):
    """A task's present stay in a waiting state."""

    entry: int  # the history entry that raised it
    blocker: Blocker | None  # None if it is too large to carry along: the history entry has it
    message_ids: list[str]
    pings: list[PingRef] = []
    pending: list[str] = []  # the tasks in `waitingOn` that have not ended
    remind_at: int | None = None
    reminder: PingRef | None = None
    deadlocks: list[str] = []  # the ids of the pings that reported a cycle through it


class Task(Record):
    id: str
    state: State
    originator: str
    assignee: str
    subject: str
    since: int  # when it entered this state, or this block
    states_seen: int = 0  # one bit for each of STATES
    entries: int = 0  # the length of its history
    asked: list[str] = []
    block: Block | None = None
    earlier_blocks: list[str] = []  # message ids
    work_pings: list[PingRef] = []  # `assigned` and `resumed`
    stall_pings: list[PingRef] = []
    heard_at: int = 0  # the assignee's last word
    silent_at: int | None = None  # when its silence will be reported
    expires_at: int | None = None
    stamps: dict[str, int] | None = None  # each sender's last `status.timestamp`, in microseconds


class HistoryEntry(Record):
    at: int
    kind: str
    state: State
    sender: str
    to: str | None
    message_id: str
    subject: str
    body: str
    blocker: Blocker | None = None
    extra: Raw = NO_EXTRA
    task_extra: Raw = NO_EXTRA


class StoredReceipt(Record):
    """A stored receipt. Its key holds the message id."""

    at: int
    sender: str
    outcome: Outcome
    fingerprint: str = ""
    task_id: str | None = None
    woken: list[str] = []
    quiet: list[str] = []
    stranger: str | None = None  # `to`, if it has never been heard from
    reason: Reason | None = None
    detail: str | None = None
    dead_letter_id: str | None = None


class OpenRefusals(Record):
    """The refusals that one sender's next accepted move on one task would settle."""

    sender_pings: list[str] = []
    distress: list[tuple[str, str]] = []  # the dead letter's id, and the id of the operator's ping


class Distress(Record):
    """Refused distress, as it shows among the blocked tasks."""

    at: int
    sender: str
    message_id: str
    task_id: str | None
    reason: Reason
    detail: str
    text: str
    ping: PingRef


class Storm(Record):
    """The latest dead letters other than spam."""

    letters: list[tuple[int, str, str]] = []  # time, sender, reason
    reported_at: int | None = None


Limit = Literal["failures", "daily-limit", "spacing"]


class Pacing(Record):
    """How an agent's recent episodes went."""

    attempts: int = 0  # since the last success
    failures: int = 0
    error: str = ""
    retry_at: int = 0
    fruitless: int = 0
    last_end: int = 0
    attended_at: int = 0  # until when its queue counts as looked after
    day_start: int = 0
    day_count: int = 0
    reported: dict[str, PingRef] = field(default_factory=dict)  # what the operator has been told, by topic


Ending = Literal["succeeded", "failed", "cannot-start", "later", "stopped", "empty"]


class Episode(Record):
    """One run of an agent's trigger."""

    started_at: int
    attempt: int
    host: str
    ending: Ending = "failed"
    ended_at: int = 0
    pings: int = 0
    exit_code: int | None = None
    error: str = ""
    output: str = ""  # its end
    tasks_given: list[str] = []  # the tasks that a command was assigned or resumed for


class LetterKey(Struct, frozen=True, gc=False):
    """What the index knows of a dead letter: enough to filter and group without reading it."""

    id: str
    reason: str
    sender: str  # empty if unknown
