"""What the rules are given: intake entries, and a snapshot of the stored data."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from wakeline.rules.records import ApprovalVerdict, Episode, RemoteIds
from wakeline.timestamps import Milliseconds, StreamId, Timestamp

ENVELOPE_FIELD = b"envelope"
CONTROL_FIELD = b"wakeline:control"
EVERYONE = "*"
NEVER: Timestamp = 2**62


class Entry(Struct, gc=False):
    """One entry of the intake stream."""

    id: str
    at: Timestamp
    fields: list[bytes]  # names and values in turn
    oversize: int = 0  # its real size, if `fields` holds only excerpts


class Replay(Struct, frozen=True):
    """The dead letter that an intake entry repeats."""

    id: str
    reason: str
    sender: str
    intake_id: str


class Control(Struct, omit_defaults=True, frozen=True, gc=False):
    """What Wakeline's own client sends along with an envelope."""

    reply: str | None = None  # the sender waits for the receipt under this token
    sender: str | None = None  # vouched for, whatever the envelope's `from` says
    outbox: bool = False  # its author has exited, so a broken line must reach the operator
    replay: Replay | None = None
    fingerprint: str | None = None  # of what the caller asked for, where the client has filled in the rest
    episode: bool = False  # from a running episode, which may finish although a reload has removed its agent
    remote: RemoteIds | None = None  # Wakeline wrote the envelope, from what an A2A agent said of this task


Action = Literal[
    "look",  # the agent's episode has ended, or has come back
    "resume",  # lift the limits on the agent
    "probe",  # wake the agent, to test its trigger
    "ask",  # for an approval, on behalf of the agent
    "settle",  # one of its approvals
    "follow",  # take news of its remote tasks
]
"""What an entry with no message may ask of the worker."""


class Settlement(Struct, frozen=True):
    """The operator's word on an approval."""

    id: str
    verdict: ApprovalVerdict
    reason: str
    token: str  # by which its sender knows whether it was the one that counted
    by: str = ""


class RemoteNews(Struct, frozen=True):
    """What a trigger host has found out about an A2A agent."""

    about: Literal["alive", "lost", "too-large", "unconfirmed", "not-canceled", "out-of-reach", "in-reach"]
    task_id: str | None = None
    cause: str = ""


class Timer(NamedTuple):
    """When a task next needs attention. Timers sort by that time."""

    due: Timestamp
    task_id: str


class FailedWrite(NamedTuple):
    """A write that Redis refused in an earlier commit."""

    number: int
    command: str
    key: str
    error: str
    agent: str | None  # whose wake queue the key is, if it is one
    lost: str  # the ping, or the dead letter's envelope; empty for any other write


class Lease(Struct):
    """An agent's right to run one episode. It stays, with the result, until the worker has booked that."""

    until: Timestamp
    episode: Episode
    was_given_up: bool = False  # it ran out and was booked as a failure, but its host has come back

    def is_running(self, now: Timestamp) -> bool:
        return not self.episode.ended_at and now < self.until


class AgentFacts(Struct):
    """What an agent's wake depends on, besides its pacing record."""

    agent: str
    depth: int = 0  # pings on its queue
    waking_since: Timestamp | None = None  # the time of its oldest waking ping
    operator_mail_at: Timestamp = 0  # the time of the operator's latest waking ping, if that is still queued
    progress_at: Timestamp = 0
    paused_until: Timestamp = 0
    lease: Lease | None = None
    has_ticket: bool = False
    work_at: Timestamp = 0  # when it was last woken for a task's move
    last_words: str = ""  # a hash of the last mail with which it woke someone
    woke_others_at: Timestamp = 0  # with work or mail
    told_operator_at: Timestamp = 0
    distress_at: Timestamp = 0  # when it was last woken for a block, or other distress
    woken_at: Timestamp = 0  # for anything


RecordTable = Literal[
    "tasks", "history", "dependants", "deadlocks", "message_tasks", "receipts", "replies_owed", "said_before",
    "refusal_times", "open_refusals", "distress", "storm", "strangers", "pacing", "approvals",
]  # fmt: skip
FactTable = Literal[
    "heard", "depths", "queued", "agents", "leased", "open_tasks", "latest_senders", "dead_letters", "mailbox",
    "oldest_spam",
]  # fmt: skip
TableName = RecordTable | FactTable

Needs = dict[TableName, set[str]]
"""What to load: ids by table."""


@dataclass(slots=True)
class Snapshot:
    """What has been read from Redis for one batch. The rules never change it."""

    now: Timestamp
    horizon: Timestamp  # every message from before this time is in the batch, or already handled
    last_id: StreamId = field(default_factory=lambda: StreamId(0, 0))  # the last one that a worker gave out
    timers: list[Timer] = field(default_factory=list)  # those that are due, oldest first
    timer_horizon: Timestamp = NEVER  # every timer from before this time is among them
    spam_is_due: bool = False
    next_due: Timestamp | None = None  # the first timer or wake, whether it is due or not
    due_agents: list[AgentFacts] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)  # names and open refusals that nothing has touched for long
    maybe_held: set[str] = field(default_factory=set)  # all who are paused or limited; EVERYONE may be among them
    failed_writes: list[FailedWrite] = field(default_factory=list)  # those that the operator has not been told of
    # By table and id. A record is its stored bytes, or None if there is no such record.
    tables: defaultdict[TableName, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def has_work_due(self) -> bool:
        return bool(self.timers or self.spam_is_due or self.due_agents or self.failed_writes or self.unused)

    @property
    def due_in(self) -> Milliseconds | None:
        return None if self.next_due is None else self.next_due - self.now
