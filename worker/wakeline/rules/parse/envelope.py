"""Step 2 of a message's path: from an intake entry's bytes to a `Message`.

`engine/loop.py` calls `parse_all` on each batch. The fold then gives each entry to `rules/handling.py`, which stops
duplicates and passes a valid message to `rules/tasks/move.py` if it has a task state, or delivers it as plain mail.

Parsing needs no stored data. Whatever its bytes, each entry comes out as one of:

    Valid        it may go on; the task's state and parties can still refuse it
    Noise        a bare idle signal, which is counted and dropped
    Invalid      it becomes a dead letter, with its exact bytes, the cause and the fix
    Instruction  no message at all, but a word from one of Wakeline's own processes

A stuck agent often says so badly, and must be heard all the same. So an envelope is first *skimmed*, trusting no type,
for its sender, its words and whether it is *distress*: a sign that the sender is stuck. Only then is it checked. When
distress is refused, the operator is woken with whatever the skim found.

Wakeline's own client adds a *control* field to an entry. It may vouch for the sender, or say that the envelope is the
*replay* of a dead letter, or a line from the *outbox* file that an episode left behind.
"""

from wakeline.rules.inputs import Entry
from wakeline.rules.parse import checks, decoding
from wakeline.rules.parse import task as task_keys
from wakeline.rules.parse.decoding import Document
from wakeline.rules.parse.idle import signals
from wakeline.rules.parse.idle.wording import says_only_thanks
from wakeline.rules.parse.message import Instruction, Invalid, Message, Noise, Parsed, Submission, Valid, fingerprint
from wakeline.rules.refusal import Refusal, internal_error
from wakeline.rules.roster import BROADCAST, Roster
from wakeline_contracts.addresses import WORKER, canonical
from wakeline_contracts.limits import MAX_ID_CHARS
from wakeline_contracts.states import DISTRESS, parse_state


def parse_all(entries: list[Entry], roster: Roster) -> list[Parsed]:
    return [parse(entry, roster) for entry in entries]


def parse(entry: Entry, roster: Roster) -> Parsed:
    """Read one entry. The checks run in the order that docs/refusals.md lists, and the first that fails decides."""
    submission = decoding.unpack(entry)
    if type(submission) is Instruction:
        return submission
    replay = submission.control.replay
    message = Message(sender="", id=replay.intake_id if replay else entry.id)
    try:
        document = _decode(entry, submission, message, roster)
        _skim(document, submission, message, roster)
        checks.check_ids(message, document)
        to = _addressee(document, roster)
        if not message.has_state and (why := _filter_idle(document, submission, message, to)):
            return Noise(entry, submission, message, why)
        _read_content(document, message)
        checks.check_sender(document["from"], roster)
        message.muted = _is_muted(document, message, roster)
        _read_recipients(document, message, to, roster)
        return Valid(entry, submission, message, fingerprint(message))
    except Refusal as refusal:
        return Invalid(entry, submission, message, refusal.with_traceback(None))
    except Exception as bug:  # one bad entry must never stop those behind it
        message.distress = message.distress or decoding.names_distress(submission.raw)
        return Invalid(entry, submission, message, internal_error(), bug)


def _decode(entry: Entry, submission: Submission, message: Message, roster: Roster) -> Document:
    """Return the envelope as a JSON object. If it is none, or is too large, salvage what can be read and refuse it."""
    document: Document = {}
    try:
        if entry.oversize:
            document = decoding.opening_keys(submission)
            raise decoding.oversized(entry.oversize)
        document = decoding.document_of(submission)
        decoding.check_nesting(document)
    except Refusal:
        _skim(document, submission, message, roster)
        # The author of an outbox has exited, and cannot be asked what a broken line meant.
        if submission.control.outbox or decoding.names_distress(submission.raw):
            message.distress = True
        raise
    if submission.control.sender:  # a token or an episode vouches for the sender, whatever the envelope claims
        document["from"] = submission.control.sender
    return document


def _skim(document: Document, submission: Submission, message: Message, roster: Roster) -> None:
    """Note on `message` what even a refusal needs."""
    sender = submission.control.sender or document.get("from")
    if type(sender) is str:
        message.sender = roster.agent(sender) or canonical(sender) or ""
    # An id that is too long is kept just long enough for `check_ids` to refuse it.
    if message_id := task_keys.id_text(document.get("messageId")):
        message.id = message_id[: MAX_ID_CHARS + 1]
    if "inReplyTo" in document and (replied := task_keys.id_text(document["inReplyTo"])):
        message.in_reply_to = replied[: MAX_ID_CHARS + 1]
    if type(subject := document.get("subject")) is str:
        message.subject = subject
    if type(body := document.get("body")) is str:
        message.body = body

    task = document.get("task")
    if type(task) is dict:
        _skim_task(task, message)
    elif task is not None:
        is_bare_state = type(task) is str and parse_state(task) in DISTRESS
        message.distress = is_bare_state or decoding.names_distress(submission.raw)


def _skim_task(task: Document, message: Message) -> None:
    written = task_keys.written_state(task)
    state = parse_state(written) if type(written) is str else None
    if state:
        message.has_state = True
        message.distress = state in DISTRESS
    elif written is not None and not signals.means_idle(written):
        # A state that we do not know, such as "stuck", may well be a cry for help.
        message.has_state = message.distress = True
    if task.get("blocker") is not None:
        message.distress = True
    if "status" in task and not message.body.strip():
        message.body = task_keys.status_text(task)
    message.task_id = task_keys.written_task_id(task, message.body)


def _filter_idle(document: Document, submission: Submission, message: Message, to: str | None) -> str | None:
    """Return why a message with no task state is noise, if it is. Idle talk with words is refused, and so kept."""
    verdict = signals.classify(document, message)
    if verdict == "trouble":
        message.distress = True
    elif not message.distress and to == WORKER:
        return f"{WORKER} reads no mail."
    elif not message.distress and verdict == "noise":
        return "It is an idle signal with nothing else in it."
    elif verdict == "advert" and not submission.control.replay:  # whoever replays it overrules the filter
        raise Refusal(
            "idle",
            "The message says only that its sender is idle or has room; "
            "just end the episode, because an agent is woken when it has work.",
        )
    return None


def _read_content(document: Document, message: Message) -> None:
    """Check every key's type, and read the priority, the task report and the keys that are only passed on."""
    extra = checks.check_types(document)
    if priority := document.get("priority"):
        message.priority = checks.priority(priority)
    task = document.get("task")
    if message.has_state:
        message.report = task_keys.read_report(document["task"], message.body)
    else:
        checks.check_plain(document, message)
        if task is not None:
            extra["task"] = task
    if extra:
        message.extra = task_keys.packed(extra)


def _is_muted(document: Document, message: Message, roster: Roster) -> bool:
    """Whether the message may wait for its recipient's next wake. Distress never does."""
    if message.priority == "high" or message.distress:
        return False
    if message.priority == "low" or document.get("wakeSuppressed"):
        return True
    # The operator's "Thanks" may be an approval.
    return message.sender != roster.operator and says_only_thanks(message.subject, message.body)


def _read_recipients(document: Document, message: Message, to: str | None, roster: Roster) -> None:
    assignee = ""
    if message.report:
        assignee = (document["task"].get("assignee") or "").strip()
    if assignee and roster.resolve(assignee) == BROADCAST:  # this outranks an unknown `to`
        raise checks.broadcast("task.assignee", assignee)

    # A block that is shouted at everyone is still a block. It goes on as if it had no `to`.
    is_for_nobody = to == WORKER or (to == BROADCAST and message.distress)
    written = document.get("to")
    if written and not written.isspace() and not is_for_nobody:
        message.to = checks.recipient("to", written, message.sender, roster)
    if assignee and message.report:
        message.report.assignee = checks.recipient("task.assignee", assignee, message.sender, roster)


def _addressee(document: Document, roster: Roster) -> str | None:
    written = document.get("to")
    return roster.resolve(written) if type(written) is str else None
