"""Step 2 of a message's path: from an intake entry's bytes to a `Message`.

`engine/loop.py` calls `parse_all` on each batch. The fold then gives each entry to `rules/handling.py`, which stops
duplicates and passes a valid message to `rules/tasks/move.py` if it has a task state, or delivers it as plain mail.

Parsing needs no stored data. Whatever its bytes, each entry comes out as one of:

    Valid        it may go on; the task's state and parties can still refuse it
    Noise        a bare idle signal, which is counted and dropped
    Invalid      it becomes a dead letter, with its exact bytes, the cause and the fix
    Instruction  no message at all, but a word from one of Wakeline's own processes

A stuck agent often says so badly, and must be heard all the same. So a misshapen envelope is first put into shape
where its meaning is plain. Then it is *skimmed*, trusting no type, for its sender, its words and whether it is
*distress*: a sign that the sender is stuck. Only then is it checked. Distress always reaches the operator: as a block
or a failure, as an *alarm* on a message that is otherwise delivered as usual, or as a refusal that quotes what the skim
found. Most envelopes are *regular*, which is to say written just as documented, and skip the checks of their shape.

Wakeline's own client adds a *control* field to an entry. It may vouch for the sender, or say that the envelope is the
*replay* of a dead letter, or a line from the *outbox* file that an episode left behind.
"""

from collections.abc import Callable
from typing import cast, final

from msgspec import Struct

from wakeline.rules.inputs import Entry
from wakeline.rules.parse import checks, decoding, distress, recipients, shapes
from wakeline.rules.parse import task as task_keys
from wakeline.rules.parse.acknowledgements import only_acknowledges
from wakeline.rules.parse.decoding import Document
from wakeline.rules.parse.idle import signals
from wakeline.rules.parse.labels import labelled_values
from wakeline.rules.parse.message import Instruction, Invalid, Message, Noise, Parsed, Submission, Valid, fingerprint
from wakeline.rules.parse.regular import is_regular
from wakeline.rules.refusal import Refusal, internal_error
from wakeline.rules.roster import Roster
from wakeline.text import cite
from wakeline_contracts.addresses import WORKER, canonical
from wakeline_contracts.envelope import ENVELOPE_KEYS
from wakeline_contracts.limits import MAX_ID_CHARS
from wakeline_contracts.states import DISTRESS, parse_state


@final
class Draft(Struct):
    """An envelope on its way through the steps, which fill in its message."""

    entry: Entry
    submission: Submission
    message: Message
    document: Document
    roster: Roster
    is_reply: bool  # it answers a question although it has no `inReplyTo`
    is_regular: bool = False
    outcome: Valid | Noise | Invalid | None = None


def parse_all(entries: list[Entry], roster: Roster, *, is_reply: bool = False) -> list[Parsed]:
    """Take each entry through `_STEPS`, until one gives it its outcome.

    No entry depends on another, so each step does the whole batch before the next begins. A processor runs such short
    loops far faster than one long one.
    """
    opened = [_open(entry, roster, is_reply) for entry in entries]
    drafts = [each for each in opened if type(each) is Draft]
    for step in _STEPS:
        for draft in drafts:
            try:
                if draft.outcome is None:
                    step(draft)
            except Exception as error:  # even a bug must never stop the entries behind it
                draft.outcome = _as_invalid(draft, error)
    return cast("list[Parsed]", [each.outcome if type(each) is Draft else each for each in opened])


def parse(entry: Entry, roster: Roster, *, is_reply: bool = False) -> Parsed:
    return parse_all([entry], roster, is_reply=is_reply)[0]


def _open(entry: Entry, roster: Roster, is_reply: bool) -> Draft | Instruction:
    submission = decoding.unpack(entry)
    if type(submission) is Instruction:
        return submission
    replay = submission.control.replay
    return Draft(entry, submission, Message("", replay.intake_id if replay else entry.id), {}, roster, is_reply)


def _decode(draft: Draft) -> None:
    """Read the envelope as a JSON object. If it is none, or is too large, salvage what can be read and refuse it."""
    submission, message = draft.submission, draft.message
    try:
        if draft.entry.oversize:
            draft.document = decoding.opening_keys(submission)
            raise decoding.oversized(draft.entry.oversize)
        draft.document = decoding.document_of(submission)
        draft.is_regular = is_regular(draft.document)
        if not draft.is_regular:
            decoding.check_nesting(draft.document)
    except Refusal:
        _skim(draft)
        # The author of an outbox has exited, and cannot be asked what a broken line meant.
        if submission.control.outbox or decoding.names_distress(submission.raw):
            message.distress = True
        message.distress = message.distress or distress.has_blocked_subject(message.subject)
        raise


def _put_into_shape(draft: Draft) -> None:
    if not draft.is_regular:
        draft.message.warnings = tuple(shapes.reshape(draft.document))


def _skim(draft: Draft) -> None:
    """Note on the message what even a refusal needs."""
    document, message = draft.document, draft.message
    if vouched := draft.submission.control.sender:  # by a token or an episode, whatever the envelope claims
        document["from"] = vouched
    if type(sender := document.get("from")) is str:
        message.sender = draft.roster.agent(sender) or canonical(sender) or ""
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
        message.distress = is_bare_state or decoding.names_distress(draft.submission.raw)


def _skim_task(task: Document, message: Message) -> None:
    written = task_keys.written_state(task)
    state = parse_state(written) if type(written) is str else None
    if state:
        message.has_state = True
        message.distress = state in DISTRESS
    elif written is not None and not signals.means_idle(written):
        # A state that we do not know, such as "stuck", may well be a cry for help.
        message.has_state = message.distress = True
    if not message.distress and (blocker := task.get("blocker")) is not None:
        if not state:
            message.distress = True
        elif task_keys.has_question(blocker):
            _raise_alarm(message, f"It has a blocker, but a task that is {state} waits for no answer")
    if "status" in task and not message.body.strip():
        message.body = task_keys.a2a_body(task)
    message.task_id = task_keys.written_task_id(task, message.body)


def _look_for_distress(draft: Draft) -> None:
    """Find the signs of a stuck sender that stand outside the task's own state."""
    document, message = draft.document, draft.message
    if message.distress:
        return
    key = None if draft.is_regular else distress.key_in(document)
    if not message.has_state:  # with a state, the body may be a result or an answer, and the subject name the thread
        key = key or distress.key_in_body(message.body)
        if message.subject and distress.has_blocked_subject(message.subject):
            _raise_alarm(message, "Its subject says that you are blocked, but it blocks no task")
            return
    if key is None:
        return
    is_mail = message.has_words and (recipients.names_in(document.get("to")) or message.body.lstrip().startswith("{"))
    if not (message.has_state or is_mail or signals.has_signal_type(document)):
        message.distress = True
        detail = f"The key {cite(key)} reports trouble, but is no task's state; send `task.state` and `task.blocker`."
        raise Refusal("invalid-envelope", detail)
    _raise_alarm(message, f"Its key {cite(key)} reports trouble")


def _check_ids(draft: Draft) -> None:
    checks.check_ids(draft.message, draft.document)


def _filter_idle(draft: Draft) -> None:
    """Stop a message with no task state if it is noise. Idle talk with words is refused, and so kept."""
    document, message, roster = draft.document, draft.message, draft.roster
    if message.has_state or message.distress:
        return
    verdict = signals.classify(document, message)
    if verdict == "trouble":
        _raise_alarm(message, "It reports a failure")
        return
    written = document.get("to")
    to = roster.resolve(written) if type(written) is str else None
    if to == WORKER or verdict == "noise":
        why = f"{WORKER} reads no mail." if to == WORKER else "It is an idle signal with nothing else in it."
        draft.outcome = Noise(draft.entry, draft.submission, message, why)
        return
    # Whoever replays it wants it delivered.
    if verdict == "mail" or draft.is_reply or draft.submission.control.replay or message.sender == roster.operator:
        return
    if verdict == "wording":
        # "Available." is idle talk on its own, and an answer if someone asked about a domain name.
        if message.in_reply_to or str(document.get("priority")).strip().lower() == "high":
            return
        if to:
            message.to = (to,)  # for `handling.py` to see whether that agent is waiting for a reply
    raise Refusal(
        "idle",
        "The message says only that its sender is idle or has room; "
        "just end the episode, because an agent is woken when it has work.",
    )


def _check_types(draft: Draft) -> None:
    if not draft.is_regular:
        checks.check_types(draft.document)
    if priority := draft.document.get("priority"):
        draft.message.priority = checks.priority(priority)


def _read_report(draft: Draft) -> None:
    document, message = draft.document, draft.message
    if message.has_state:
        message.report = task_keys.read_report(document["task"], message.body)
    else:
        checks.check_plain(document, message)


def _read_extra(draft: Draft) -> None:
    """Keep the keys that are only passed on."""
    document, message = draft.document, draft.message
    extra = {} if ENVELOPE_KEYS.issuperset(document) else task_keys.unknown_keys(document, ENVELOPE_KEYS)
    if not message.has_state and document.get("task") is not None:
        extra["task"] = document["task"]
    to = document.get("to")
    if (type(to) is list or (to and "," in to)) and len(names := recipients.names_in(to)) > 1:
        extra["to"] = names  # each reader should know who else has it
    if extra:
        message.answers_distress = task_keys.id_text(extra.get("answersDistress"))
        message.answers_mail = task_keys.id_text(extra.get("answersMail"))
        message.retry_of = task_keys.task_id_text(extra["retryOf"]) if "retryOf" in extra else None
        message.extra = task_keys.packed(extra)


def _read_addresses(draft: Draft) -> None:
    control = draft.submission.control
    if not (control.sender and (control.episode or control.outbox) and draft.message.sender):
        checks.check_sender(draft.document["from"], draft.roster)
    recipients.read(draft.document, draft.message, draft.roster)


def _read_urgency(draft: Draft) -> None:
    """Note whether the message may wait for its recipient's next wake. Distress never does."""
    message = draft.message
    if message.priority == "high" or message.distress:
        return
    if message.priority == "low" or draft.document.get("wakeSuppressed"):
        message.muted = True
    elif not message.has_state and message.sender != draft.roster.operator:  # the operator's "Thanks" may approve
        message.only_acknowledges = only_acknowledges(message.subject, message.body)


def _doubt_progress(draft: Draft) -> None:
    """An agent may report `working` in the words of a block. An A2A agent's own state is taken as it is."""
    message, report = draft.message, draft.message.report
    if report and (remote := draft.submission.control.remote):
        report.remote = remote
    elif report and report.state == "working":
        message.sounds_blocked = _sounds_blocked(draft.document, message)


def _accept(draft: Draft) -> None:
    message, submission = draft.message, draft.submission
    draft.outcome = Valid(draft.entry, submission, message, submission.control.fingerprint or fingerprint(message))


# The first step that refuses an envelope decides, which gives the order of the reasons in docs/refusals.md.
_STEPS: tuple[Callable[[Draft], None], ...] = (
    _decode,
    _put_into_shape,
    _skim,
    _look_for_distress,
    _check_ids,
    _filter_idle,
    _check_types,
    _read_report,
    _read_extra,
    _read_addresses,
    _read_urgency,
    _doubt_progress,
    _accept,
)


def _as_invalid(draft: Draft, error: Exception) -> Invalid:
    message, submission = draft.message, draft.submission
    if not isinstance(error, Refusal):
        message.distress = message.distress or decoding.names_distress(submission.raw)
        return Invalid(draft.entry, submission, message, internal_error(), error)
    # A copy, since one that was raised holds on to every frame above it, and so to the whole batch.
    return Invalid(draft.entry, submission, message, Refusal(error.reason, error.detail, mendable=error.mendable))


def _sounds_blocked(document: Document, message: Message) -> bool:
    if message.subject and distress.has_blocked_subject(message.subject):
        return True
    if ":" not in message.body:  # both labelled lines and JSON have one
        return False
    labels = labelled_values(message.body) if shapes.has_labels(document) else {}
    return shapes.name_a_blocker(labels) or distress.key_in_body(message.body) is not None


def _raise_alarm(message: Message, cause: str) -> None:
    message.distress = message.alarm = True
    message.warnings += (f"{cause}, so the operator has a copy. To wait for an answer, report input-required.",)
