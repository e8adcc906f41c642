"""A message with every spelling settled."""

from msgspec import Raw, Struct

from wakeline.rules.inputs import Control, Entry
from wakeline.rules.records import NO_EXTRA, Blocker
from wakeline_contracts.ping import Priority
from wakeline_contracts.receipt import Reason
from wakeline_contracts.states import State


class Report(Struct, array_like=True, gc=False):
    """What a message says of a task."""

    state: State
    assignee: str | None = None
    blocker: Blocker | None = None
    expected_state: State | None = None
    expires_at: int | None = None
    stamp: int | None = None
    extra: Raw = NO_EXTRA


class Message(Struct, array_like=True, gc=False):
    """Every field is content: two messages are duplicates when all are equal."""

    sender: str  # empty if unknown
    id: str
    to: str | None = None
    subject: str = ""
    body: str = ""
    priority: Priority = "normal"
    muted: bool = False
    distress: bool = False
    task_id: str | None = None  # as written; it may also follow from `in_reply_to`
    in_reply_to: str | None = None
    report: Report | None = None
    extra: Raw = NO_EXTRA


class Reading(Struct, gc=False):
    """All that can be known of an intake entry without looking at stored data."""

    entry: Entry
    control: Control
    raw: bytes  # what a dead letter would keep
    message: Message  # as much as could be read
    fingerprint: str = ""  # empty unless it is a valid envelope
    stateful: bool = False  # it has a task state, valid or not
    flat: bool = False
    dropped: str | None = None  # why it is noise
    refusal: tuple[Reason, str] | None = None
