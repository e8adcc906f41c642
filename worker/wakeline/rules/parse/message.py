"""What parsing gives: a message in one spelling, and whether it may go on."""

from typing import final

from msgspec import Raw, Struct, to_builtins
from xxhash import xxh3_64_hexdigest

from wakeline.rules import records
from wakeline.rules.inputs import Action, Control, Entry, RemoteNews, Settlement
from wakeline.rules.records import NO_EXTRA, ApprovalRequest, RemoteIds, StoredBlocker
from wakeline.rules.refusal import Refusal
from wakeline.timestamps import Microstamp, Timestamp
from wakeline_contracts.ping import Priority
from wakeline_contracts.states import TaskState


class Report(Struct, gc=False):
    """What a message says of a task."""

    state: TaskState
    assignee: str | None = None
    blocker: StoredBlocker | None = None  # for a waiting or failed state; its summary is empty if none was given
    expected_state: TaskState | None = None
    expires_at: Timestamp | None = None
    stamp: Microstamp | None = None
    extra: Raw = NO_EXTRA
    expected_block: str | None = None
    option: int | None = None
    stray_blocker: StoredBlocker | None = None  # given with a state that takes none
    remote: RemoteIds | None = None  # if it is the state of an A2A agent's own task


class Message(Struct, gc=False):
    sender: str  # empty if unknown
    id: str
    to: tuple[str, ...] = ()
    subject: str = ""
    body: str = ""
    priority: Priority = "normal"
    muted: bool = False
    distress: bool = False  # it says that its sender is stuck, well or badly
    task_id: str | None = None  # as written; it may also follow from `in_reply_to`
    in_reply_to: str | None = None
    has_state: bool = False  # it names a task state, valid or not
    report: Report | None = None
    extra: Raw = NO_EXTRA
    cc: tuple[str, ...] = ()
    alarm: bool = False  # it is distress, but not as a block or a failure, so the operator needs a copy
    sounds_blocked: bool = False  # it reports `working` in the words of a block
    only_acknowledges: bool = False
    answers_distress: str | None = None  # a dead letter's id
    answers_mail: str | None = None  # its id in the operator's mailbox
    retry_of: str | None = None  # a task's id
    warnings: tuple[str, ...] = ()  # for the receipt

    @property
    def has_words(self) -> bool:
        return bool(self.subject.strip() or self.body.strip())

    @property
    def default_task_id(self) -> str:
        return f"{self.sender}/{self.id}"


@final
class Submission(Struct, gc=False):
    """An envelope as it was sent."""

    control: Control
    raw: bytes  # what a dead letter would keep
    flat_fields: dict[bytes, bytes] | None = None  # if the entry had no `envelope` field


class ParsedMessage(Struct, gc=False):
    entry: Entry
    submission: Submission
    message: Message  # as much as could be read


@final
class Valid(ParsedMessage):
    fingerprint: str


@final
class Noise(ParsedMessage):
    """An idle signal with nothing in it. It is counted and dropped."""

    why: str


@final
class Invalid(ParsedMessage, gc=True):  # a bug's traceback leads back to it
    refusal: Refusal
    bug: Exception | None = None  # if the parser itself failed


@final
class Instruction(Struct):
    """An entry with no message, from one of Wakeline's own processes."""

    entry: Entry
    action: Action
    agent: str
    detail: ApprovalRequest | Settlement | RemoteNews | None = None


Parsed = Valid | Noise | Invalid | Instruction


def fingerprint(message: Message) -> str:
    """Hash all that a message says. Two messages with the same fingerprint are duplicates.

    Fingerprints are stored in receipts, so a message must keep its fingerprint from one release to the next.
    """
    said_of_task: list[object] | None = None
    if report := message.report:
        blocker = None
        if report.blocker:
            blocker = to_builtins(report.blocker)
            blocker["summary"] = report.blocker.summary or None
            if not report.blocker.options:
                del blocker["options"]
        said_of_task = [
            report.state, report.assignee, blocker, report.expected_state, report.expires_at, report.stamp,
            report.extra,
        ]  # fmt: skip
        if report.expected_block or report.option is not None:
            said_of_task += [report.expected_block, report.option]
    to = message.to[0] if message.to else None  # if there are several, `extra` has them all
    content = (
        message.sender, message.id, to, message.subject, message.body, message.priority, message.muted,
        message.distress, message.task_id, message.in_reply_to, said_of_task, message.extra,
    )  # fmt: skip
    return xxh3_64_hexdigest(records.encode(content))
