"""Reads one intake entry, and applies every refusal that needs no stored data, in the documented order."""

from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from wakeline.rules.inputs import CONTROL_FIELD, ENVELOPE_FIELD, Control, Entry
from wakeline.rules.parse import checks, decoding
from wakeline.rules.parse.decoding import Document
from wakeline.rules.parse.idle import signals
from wakeline.rules.parse.idle.wording import says_only_thanks
from wakeline.rules.parse.message import Message, Reading
from wakeline.rules.parse.task import (
    id_text,
    known_state,
    packed,
    read_report,
    status_text,
    written_state,
    written_task_id,
)
from wakeline.rules.refusal import Refusal
from wakeline.rules.roster import BROADCAST, Roster
from wakeline_contracts.addresses import WORKER, canonical
from wakeline_contracts.limits import MAX_ID_CHARS
from wakeline_contracts.states import DISTRESS, State, parse_state

_NO_CONTROL = Control()
_NO_TASK: Document = {}
_decode_control = msgspec.json.Decoder(Control).decode
_encode = msgspec.json.Encoder().encode


def read(entry: Entry, roster: Roster) -> Reading:
    reading, flat_fields = unread(entry)
    control = reading.control
    if control.look or control.resume or control.probe:
        return reading
    document: Document = {}
    try:
        if entry.oversize:
            document = decoding.from_flat_fields(flat_fields) if flat_fields else decoding.opening_keys(reading.raw)
            raise decoding.oversized(entry.oversize)
        document = decoding.from_flat_fields(flat_fields) if flat_fields else decoding.from_json_object(reading.raw)
        decoding.check_nesting(document)
    except Refusal as unreadable:
        refusal = decoding.oversized(entry.oversize) if entry.oversize else unreadable
        _skim(document, reading, roster)
        reading.message.distress |= control.outbox or decoding.names_distress(reading.raw)
        reading.refusal = refusal.reason, refusal.detail
        return reading
    if control.sender:
        document["from"] = control.sender
    try:
        _interpret(document, reading, roster)
    except Refusal as invalid:
        reading.refusal = invalid.reason, invalid.detail
    return reading


def unread(entry: Entry) -> tuple[Reading, dict[bytes, bytes] | None]:
    """Return a reading of the entry's outside alone, and its fields if it has no `envelope`."""
    if len(entry.fields) == 2 and entry.fields[0] == ENVELOPE_FIELD:
        return Reading(entry, _NO_CONTROL, entry.fields[1], Message("", entry.id)), None
    fields = dict(zip(entry.fields[::2], entry.fields[1::2], strict=True))
    try:
        control = _decode_control(fields.get(CONTROL_FIELD, b""))
        del fields[CONTROL_FIELD]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        control = _NO_CONTROL
    message = Message("", control.replay.intake_id if control.replay else entry.id)
    if ENVELOPE_FIELD in fields:
        return Reading(entry, control, fields[ENVELOPE_FIELD], message), None
    return Reading(entry, control, decoding.flat_fields_as_json(fields), message, flat=True), fields


def _skim(document: Document, reading: Reading, roster: Roster) -> tuple[Document, Any, State | None]:
    """Note what even a refusal needs, trusting no type. Returns the task, and its state as written and as meant."""
    message, get = reading.message, document.get
    if type(sender := reading.control.sender or get("from")) is str:
        message.sender = roster.agent(sender) or canonical(sender) or ""
    if message_id := id_text(get("messageId")):
        message.id = message_id[: MAX_ID_CHARS + 1]
    if type(subject := get("subject")) is str:
        message.subject = subject
    if type(body := get("body")) is str:
        message.body = body
    if "inReplyTo" in document:
        message.in_reply_to = (id_text(document["inReplyTo"]) or "")[: MAX_ID_CHARS + 1] or None
    task = get("task")
    if type(task) is not dict:
        message.distress = task is not None and (_is_distress(task) or decoding.names_distress(reading.raw))
        return _NO_TASK, None, None
    written = written_state(task)
    state = parse_state(written) if type(written) is str else None
    reading.stateful = state is not None or not (written is None or signals.means_idle(written))
    message.distress = task.get("blocker") is not None or (state in DISTRESS if state else reading.stateful)
    if "status" in task and not message.body.strip():
        message.body = status_text(task)
    message.task_id = written_task_id(task, message.body)
    return task, written, state


def _is_distress(task: Any) -> bool:
    return type(task) is str and parse_state(task) in DISTRESS


def _interpret(document: Document, reading: Reading, roster: Roster) -> None:
    message = reading.message
    task, written, state = _skim(document, reading, roster)
    checks.check_ids(message, task)
    written_to: Any = document.get("to")
    to = roster.resolve(written_to) if type(written_to) is str else None
    if not reading.stateful and _is_noise(document, reading, to, idle_state=written is not None):
        return

    extra = checks.check_types(document)
    if priority := document.get("priority"):
        message.priority = checks.priority(priority)
    addressed = to is not None or bool(written_to and not written_to.isspace())
    if reading.stateful:
        message.report = read_report(task, state or known_state(written, "task.state"), message.body)
    else:
        checks.check_plain(task, message, addressed=addressed)
        if task is not _NO_TASK:
            extra["task"] = task
    if extra:
        message.extra = packed(extra)
    if roster.agent(document["from"]) is None:
        raise checks.unknown_sender(document["from"], roster)

    if message.priority != "high" and not message.distress:
        message.muted = (
            message.priority == "low"
            or document.get("wakeSuppressed") is True
            or (message.sender != roster.operator and says_only_thanks(message.subject, message.body))
        )
    assignee = (task.get("assignee") or "").strip() if message.report else ""
    if assignee and roster.resolve(assignee) == BROADCAST:  # outranks an unknown `to`
        raise checks.broadcast("task.assignee", assignee)
    if addressed and to != WORKER and not (to == BROADCAST and message.distress):
        message.to = checks.recipient("to", written_to, message.sender, roster)
    if assignee and message.report:
        message.report.assignee = checks.recipient("task.assignee", assignee, message.sender, roster)
    reading.fingerprint = xxh3_64_hexdigest(_encode(message))


def _is_noise(document: Document, reading: Reading, to: str | None, *, idle_state: bool) -> bool:
    """Apply the idle filter to a message with no real task state."""
    message = reading.message
    verdict = signals.classify(
        document, message.subject.strip(), message.body.strip(), message.sender, idle_state=idle_state
    )
    if verdict == "trouble":
        message.distress = True
    elif not message.distress and (verdict == "noise" or to == WORKER):
        reading.dropped = (
            f"{WORKER} reads no mail." if to == WORKER else "It is an idle signal with nothing else in it."
        )
    elif verdict == "advert" and not reading.control.replay:
        raise Refusal(
            "idle",
            "The message says only that its sender is idle or has room; "
            "just end the episode, because an agent is woken when it has work.",
        )
    return reading.dropped is not None
