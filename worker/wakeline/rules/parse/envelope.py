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
found.

Wakeline's own client adds a *control* field to an entry. It may vouch for the sender, or say that the envelope is the
*replay* of a dead letter, or a line from the *outbox* file that an episode left behind.
"""

from wakeline.rules.inputs import Entry
from wakeline.rules.parse import checks, decoding, distress, recipients, shapes
from wakeline.rules.parse import task as task_keys
from wakeline.rules.parse.acknowledgements import only_acknowledges
from wakeline.rules.parse.decoding import Document
from wakeline.rules.parse.idle import signals
from wakeline.rules.parse.labels import labelled_values
from wakeline.rules.parse.message import Instruction, Invalid, Message, Noise, Parsed, Submission, Valid, fingerprint
from wakeline.rules.refusal import Refusal, internal_error
from wakeline.rules.roster import Roster
from wakeline.text import cite
from wakeline_contracts.addresses import WORKER, canonical
from wakeline_contracts.limits import MAX_ID_CHARS
from wakeline_contracts.states import DISTRESS, parse_state


def parse_all(entries: list[Entry], roster: Roster) -> list[Parsed]:
    return [parse(entry, roster) for entry in entries]


def parse(entry: Entry, roster: Roster, *, is_reply: bool = False) -> Parsed:
    """Read one entry. The checks run in the order that docs/refusals.md lists, and the first that fails decides.

    `is_reply` says that the entry answers a question although it has no `inReplyTo`.
    """
    submission = decoding.unpack(entry)
    if type(submission) is Instruction:
        return submission
    control = submission.control
    message = Message(sender="", id=control.replay.intake_id if control.replay else entry.id)
    document: Document = {}
    try:
        document = _decode(entry, submission, message, roster)
        is_regular = shapes.is_regular(document)
        if not is_regular:
            message.warnings = tuple(shapes.reshape(document))
        if control.sender:  # a token or an episode vouches for the sender, whatever the envelope claims
            document["from"] = control.sender
        _skim(document, submission, message, roster)
        if not (is_regular and message.has_state):
            _look_for_distress(document, message, is_regular=is_regular)

        checks.check_ids(message, document)
        if not (message.has_state or message.distress):
            overruled = is_reply or control.replay is not None  # whoever replays it wants it delivered
            if why := _filter_idle(document, message, roster, overruled=overruled):
                return Noise(entry, submission, message, why)
        _read_content(document, message)
        if not (control.sender and (control.episode or control.outbox) and message.sender):
            checks.check_sender(document["from"], roster)
        recipients.read(document, message, roster)
        _read_urgency(document, message, roster)
        if message.report and control.remote:
            message.report.remote = control.remote
        elif message.report and message.report.state == "working":
            message.sounds_blocked = _sounds_blocked(document, message)
        return Valid(entry, submission, message, control.fingerprint or fingerprint(message))
    except Refusal as refusal:
        if refusal.reason == "invalid-envelope" and distress.key_in(document):  # say, in a `body` that is an object
            message.distress = True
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
        if not decoding.is_plainly_shallow(submission.raw):
            decoding.check_nesting(document)
    except Refusal:
        _skim(document, submission, message, roster)
        # The author of an outbox has exited, and cannot be asked what a broken line meant.
        if submission.control.outbox or decoding.names_distress(submission.raw):
            message.distress = True
        message.distress = message.distress or distress.has_blocked_subject(message.subject)
        raise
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
    if not message.distress and (blocker := task.get("blocker")) is not None:
        if not state:
            message.distress = True
        elif task_keys.has_question(blocker):
            _raise_alarm(message, f"It has a blocker, but a task that is {state} waits for no answer")
    if "status" in task and not message.body.strip():
        message.body = task_keys.a2a_body(task)
    message.task_id = task_keys.written_task_id(task, message.body)


def _look_for_distress(document: Document, message: Message, *, is_regular: bool) -> None:
    """Find the signs of a stuck sender that stand outside the task's own state."""
    if message.distress:
        return
    key = None if is_regular else distress.key_in(document)
    if not message.has_state:  # with a state, the body may be a result or an answer, and the subject name the thread
        key = key or distress.key_in_body(message.body)
        if message.subject and distress.has_blocked_subject(message.subject):
            _raise_alarm(message, "Its subject says that you are blocked, but it blocks no task")
            return
    if key is None:
        return
    is_mail = message.has_words and (document.get("to") or message.body.lstrip().startswith("{"))
    if not (message.has_state or is_mail or signals.has_signal_type(document)):
        message.distress = True
        detail = f"The key {cite(key)} reports trouble, but is no task's state; send `task.state` and `task.blocker`."
        raise Refusal("invalid-envelope", detail)
    _raise_alarm(message, f"Its key {cite(key)} reports trouble")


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


def _filter_idle(document: Document, message: Message, roster: Roster, *, overruled: bool) -> str | None:
    """Return why a message with no task state is noise, if it is. Idle talk with words is refused, and so kept."""
    verdict = signals.classify(document, message)
    written = document.get("to")
    to = roster.resolve(written) if type(written) is str else None
    if verdict == "trouble":
        _raise_alarm(message, "It reports a failure")
        return None
    if to == WORKER:
        return f"{WORKER} reads no mail."
    if verdict == "noise":
        return "It is an idle signal with nothing else in it."
    if verdict == "mail" or overruled or message.sender == roster.operator:
        return None
    if verdict == "wording":
        # "Available." is idle talk on its own, and an answer if someone asked about a domain name.
        if message.in_reply_to or str(document.get("priority")).strip().lower() == "high":
            return None
        if to:
            message.to = (to,)  # for `handling.py` to see whether that agent is waiting for a reply
    raise Refusal(
        "idle",
        "The message says only that its sender is idle or has room; "
        "just end the episode, because an agent is woken when it has work.",
    )


def _read_content(document: Document, message: Message) -> None:
    """Check every key's type, and read the task report and the keys that are only passed on."""
    extra = checks.check_types(document)
    if priority := document.get("priority"):
        message.priority = checks.priority(priority)
    if message.has_state:
        message.report = task_keys.read_report(document["task"], message.body)
    else:
        checks.check_plain(document, message)
        if document.get("task") is not None:
            extra["task"] = document["task"]
    to = document.get("to")
    if (type(to) is list or (to and "," in to)) and len(names := recipients.names_in(to)) > 1:
        extra["to"] = names  # each reader should know who else has it
    if extra:
        message.answers_distress = task_keys.id_text(extra.get("answersDistress"))
        message.answers_mail = task_keys.id_text(extra.get("answersMail"))
        message.retry_of = task_keys.task_id_text(extra["retryOf"]) if "retryOf" in extra else None
        message.extra = task_keys.packed(extra)


def _read_urgency(document: Document, message: Message, roster: Roster) -> None:
    """Note whether the message may wait for its recipient's next wake. Distress never does."""
    if message.priority == "high" or message.distress:
        return
    if message.priority == "low" or document.get("wakeSuppressed"):
        message.muted = True
    elif not message.has_state and message.sender != roster.operator:  # the operator's "Thanks" may be an approval
        message.only_acknowledges = only_acknowledges(message.subject, message.body)
