"""What the worker remembers between messages.

Records are stored as JSON arrays, so the order of fields is part of the storage format: only append, with a default.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from msgspec import Raw, Struct, field, json, structs

from wakeline.timestamps import Microstamp, Timestamp
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.receipt import Outcome, Reason
from wakeline_contracts.states import TaskState

T = TypeVar("T")

NO_EXTRA = Raw(b"{}")
APPROVAL_PREFIX = "ap-"


class Record(Struct, array_like=True, gc=False):
    pass


class PingRef(Record):
    """Where a ping is, so that it can be withdrawn."""

    agent: str
    id: str  # its entry id on the agent's queue


class Spent(Record):
    """What an agent says that it has used."""

    tokens: int = 0
    money: dict[str, float] = {}  # by currency; empty if it names no price

    def plus(self, other: "Spent | None") -> "Spent":
        if other is None:
            return self
        currencies = self.money | other.money
        money = {each: round(self.money.get(each, 0) + other.money.get(each, 0), 9) for each in currencies}
        return Spent(self.tokens + other.tokens, money)

    def share(self, ways: int) -> "Spent":
        return Spent(self.tokens // ways, {currency: amount / ways for currency, amount in self.money.items()})


class StoredBlocker(Struct, rename="camel", frozen=True, gc=False):
    """A blocker in the form that is quick to read and write. Its JSON is that of `Blocker`, which readers get."""

    summary: str
    requested_input: str | None = None
    options: list[str] = []
    retry: str | None = None
    artifact_link: str | None = None
    waiting_on: list[str] = []

    def for_readers(self) -> Blocker:
        return Blocker.model_validate(structs.asdict(self))


class Block(Record):
    """A task's present stay in a waiting state."""

    entry: int  # the history entry that raised it
    blocker: StoredBlocker | None  # None if it is too large to carry along: the history entry has it
    message_ids: list[str]  # the message that raised it, then those that repeated it
    pings: list[PingRef] = []
    pending: list[str] = []  # the tasks in `waitingOn` that have not ended
    remind_at: Timestamp | None = None
    reminder: PingRef | None = None
    deadlocks: list[str] = []  # the ids of the pings that reported a cycle through it
    is_last_words: bool = False  # its assignee did not report it
    gist: str = ""  # a hash of all that it says; empty once someone has added to that


class Question(Record):
    """A block that is no longer the task's present one."""

    id: str
    entry: int  # the history entry that raised it
    settled_by: int | None = None  # the one that answered or withdrew it; None while it is open behind a newer one
    is_wait: bool = False  # it names tasks to wait on


class RemoteIds(Record):
    """What an A2A agent calls a task."""

    task_id: str  # empty if it replied with a message, and made no task
    context_id: str


class Task(Record):
    id: str
    state: TaskState
    originator: str
    assignee: str
    subject: str
    since: Timestamp  # when it entered this state, or this block
    states_seen: int = 0  # one bit for each of STATES
    entries: int = 0  # the length of its history
    asked: list[str] = []
    block: Block | None = None
    earlier_blocks: list[str] = []  # message ids
    work_pings: list[PingRef] = []  # `assigned` and `resumed`
    stall_pings: list[PingRef] = []
    heard_at: Timestamp = 0  # the assignee's last report; a bare `working` is none
    silent_at: Timestamp | None = None  # when its silence will be reported
    expires_at: Timestamp | None = None
    stamps: dict[str, Microstamp] | None = None  # each sender's last `status.timestamp`
    questions: list[Question] = []
    former_assignees: tuple[str, ...] = ()
    closed_by: str | None = None
    has_approvals: bool = False  # some of its assignee's approvals name it
    spent: Spent | None = None
    remote: RemoteIds | None = None
    handed_over_at: Timestamp = 0
    retry_of: str | None = None
    retried_as: str | None = None  # the latest retry
    stall: str = ""  # what the operator was told with `stall_pings`


class HistoryEntry(Record):
    at: Timestamp
    kind: str
    state: TaskState
    sender: str
    to: str | None
    message_id: str
    subject: str
    body: str
    blocker: StoredBlocker | None = None
    extra: Raw = NO_EXTRA
    task_extra: Raw = NO_EXTRA
    choice: str | None = None


def history_id(task_id: str, index: int) -> str:
    return f"{index}:{task_id}"


class StoredReceipt(Record, omit_defaults=True):
    """What became of a message. It is stored under the message's id."""

    at: Timestamp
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
    warnings: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    other_tasks: tuple[str, ...] = ()  # of earlier messages with this id, "" for none; two make a reply ambiguous
    own_other_tasks: tuple[str, ...] = ()  # likewise, of this sender's
    mentioned_task: str | None = None  # by plain mail
    is_alarm: bool = False
    mailbox_id: str | None = None  # if it is in the operator's mailbox

    def warn(self, sentence: str) -> None:
        self.warnings += (sentence,)


class Said(Record):
    """When some distress last woke the operator."""

    at: Timestamp
    letter_id: str | None = None  # if it was refused


class DistressRef(Record):
    letter_id: str
    ping_id: str  # on the operator's queue


class OpenRefusals(Record):
    """One sender's refusals on one task, which its next accepted move there makes stale."""

    sender_pings: list[str] = []
    distress: list[DistressRef] = []


class Distress(Record):
    """Refused distress, as it shows among the blocked tasks."""

    at: Timestamp
    sender: str
    message_id: str
    task_id: str | None
    reason: Reason
    detail: str
    text: str
    ping: PingRef


class LetterKey(Struct, frozen=True, gc=False):
    """What the index knows of a dead letter: enough to filter and group without reading it."""

    id: str
    reason: str
    sender: str  # empty if unknown


class Fault(Record):
    """A dead letter other than spam."""

    at: Timestamp
    sender: str
    reason: str


class Storm(Record):
    """The latest faults, and when the operator was last told of too many."""

    faults: list[Fault] = []
    reported_at: Timestamp | None = None


class Strangers(Record):
    """One day's alerts about names that are not listed, have done nothing, and leave their pings unread."""

    since: Timestamp
    names: list[str] = []  # those with an alert of their own
    has_one_notice: bool = False  # for all of them, and for any more


ApprovalVerdict = Literal["allowed", "allowed-again", "denied", "withdrawn"]


class ApprovalRequest(Record):
    """What an agent asks leave to do."""

    id: str
    text: str  # the exact command or diff
    folder: str
    fingerprint: str  # the same for an identical request
    task_ids: list[str]  # those that it may be for
    tasks_given: list[str] = []  # this and the mail are what the episode still owes a word on, if it ends to wait
    operators_mail: str | None = None


class Approval(Record):
    request: ApprovalRequest
    at: Timestamp
    task_ids: list[str]  # those of the request's that are still the agent's
    ping_id: str | None = None  # this and the reminder are on the operator's queue
    reminder_id: str | None = None
    remind_at: Timestamp | None = None
    verdict: ApprovalVerdict | None = None  # None while it is open
    reason: str = ""
    settled_at: Timestamp = 0
    settlement: str = ""  # the token of the one that counted
    answer_id: str | None = None  # on the agent's queue
    settled_by: str = ""  # the person, if a channel names one


Ending = Literal["succeeded", "failed", "cannot-start", "later", "limited", "signed-out", "stopped", "empty"]


class Episode(Record):
    """One run of an agent's trigger."""

    started_at: Timestamp
    attempt: int
    host: str
    ending: Ending = "failed"
    ended_at: Timestamp = 0  # 0 while it runs
    pings: int = 0
    exit_code: int | None = None
    error: str = ""
    output: str = ""  # its end
    tasks_given: list[str] = []  # the tasks that it was woken to work on, and must report on
    timed_out: bool = False
    words_read: list[str] = []  # a hash of what each waking ping said
    id: str = ""  # names its log
    final_message: str = ""  # kept only until it is judged
    operators_mail: str | None = None  # the id of the operator's message that woke it
    spent: Spent | None = None
    tasks_worked: list[str] = []  # those that share its cost
    limit_resets_at: Timestamp | None = None  # if it met a usage limit or a Retry-After, and was told
    has_distress: bool = False  # among its pings
    refused: list[str] = []  # the pings that its agent answered with an error, which a retry is unlikely to mend


class Pacing(Record):
    """How an agent's recent episodes went."""

    attempts: int = 0  # since the last success
    failures: int = 0  # in a row
    error: str = ""
    retry_at: Timestamp = 0
    fruitless: int = 0  # episodes in a row that moved no task on; talkative ones count as a fraction
    last_end: Timestamp = 0
    attended_at: Timestamp = 0  # until when its queue counts as looked after
    day_start: Timestamp = 0
    day_count: int = 0
    alerts: dict[str, PingRef] = field(default_factory=dict)  # what the operator has been told, by topic
    last_start: Timestamp = 0
    served_at: Timestamp = 0  # the start of the last episode that succeeded
    postponements: int = 0  # episodes in a row that asked to be tried later
    talkative: int = 0  # episodes since the last progress that read or said something new
    recent_words: list[str] = []  # their hashes
    passes: list[Timestamp] = []  # the latest episodes that the operator's mail got past a hold
    unjudged: list[Episode] = []  # booked, but what they sent may still be in intake
    grace_until: Timestamp = 0  # until when a host whose lease has run out is still waited for
    remind_at: Timestamp | None = None  # of the first of its open approvals
    is_signed_out: bool = False
    spent: Spent | None = None
    spent_by_day: dict[Timestamp, Spent] = {}
    budget_used: Spent | None = None  # on the last of those days, since any `resume`
    burst: int = 0  # the operator's episodes in quick succession
    burst_of_distress: int = 0  # those of them that had distress
    refused: list[str] = []  # as in its last episode
    day_forgiven: int = 0  # the part of `day_count` from before a `resume`, which the daily limit leaves out


encode: Callable[[Any], bytes] = json.Encoder().encode


def decoder(record: type[T]) -> Callable[[bytes], T]:
    """Return the function that reads a stored record. It raises ValueError for a damaged one."""
    return json.Decoder(record).decode
