"""The checks on an envelope's keys. Each refusal names the key and what it should hold."""

from typing import Any, get_args

from pydantic import ValidationError

from wakeline.rules.parse.decoding import Document
from wakeline.rules.parse.message import Message
from wakeline.rules.parse.recipients import names_in
from wakeline.rules.parse.task import task_id_text
from wakeline.rules.refusal import Refusal
from wakeline.rules.roster import Roster
from wakeline.text import cite
from wakeline_contracts.envelope import ENVELOPE
from wakeline_contracts.limits import MAX_ID_CHARS, MAX_WAITING_ON
from wakeline_contracts.ping import Priority

_PRIORITIES: dict[str, Priority] = {name: name for name in get_args(Priority)}
_UNION_MEMBERS = (
    "str",
    "int",
    "float",
    "Status",
    "list[str]",
    "dict[str,any]",
)  # pydantic puts these in an error's location
_WANTED = {
    "bool": "true or false",
    "list": "a list",
    "dict": "an object",
    "model": "an object",
    "string": "text",
    "int": "a whole number",
}


def check_ids(message: Message, document: Document) -> None:
    ids = [message.id, message.task_id, message.in_reply_to]
    if message.distress and (waiting_on := _written_waits(document)):
        if len(waiting_on) > MAX_WAITING_ON:
            raise Refusal("too-large", f"`waitingOn` has more than {MAX_WAITING_ON:,} ids; wait on fewer tasks.")
        ids += map(task_id_text, waiting_on)
    if message.has_state and not message.distress and isinstance(document.get("inReplyTo"), list | dict):
        raise Refusal("invalid-envelope", "`inReplyTo` has the wrong type; send one message id.")
    for text in ids:
        if text and len(text) > MAX_ID_CHARS:
            raise Refusal("too-large", f"The id {cite(text)} is longer than {MAX_ID_CHARS} characters; shorten it.")


def _written_waits(document: Document) -> list[Any]:
    match document:
        case {"task": {"blocker": {"waitingOn": list(waiting_on)}}}:
            return waiting_on
    return []


def check_types(document: Document) -> None:
    """Check the document against the envelope's model."""
    try:
        ENVELOPE.validator.validate_python(document)
        return
    except ValidationError as invalid:
        # A union fails once for each of its members. The deepest error is that of the closest fit.
        error = max(invalid.errors(include_input=False), key=lambda error: len(error["loc"]))
    key = ".".join(str(part) for part in error["loc"] if part not in _UNION_MEMBERS)
    if error["type"] == "missing":
        raise Refusal("invalid-envelope", f"`{key}` is missing; name the sender, as in @builder.")
    wanted = _WANTED.get(error["type"].partition("_")[0], "text")
    if key == "from":
        wanted = "one address"
    elif key.partition(".")[0] == "to":
        key, wanted = "to", "an address, or a list of them"
    raise Refusal("invalid-envelope", f"`{key}` has the wrong type; send {wanted}.")


def priority(text: str) -> Priority:
    if found := _PRIORITIES.get(text.strip().lower() or "normal"):
        return found
    raise Refusal("invalid-envelope", f"`priority` is {cite(text)}; use low, normal or high.")


def check_plain(document: Document, message: Message) -> None:
    """Check a message that has no task state."""
    if (document.get("task") or {}).get("blocker") is not None:
        raise Refusal("invalid-envelope", "`task.blocker` has no `task.state`; add one, such as input-required.")
    if message.alarm:
        return
    if not names_in(document.get("to")):
        raise Refusal("invalid-envelope", "`to` is missing; name one recipient, or give a `task.state`.")
    if not message.has_words:
        raise Refusal("invalid-envelope", "The message has no text; give a `subject`, a `body` or a `task.state`.")


def check_sender(written: str, roster: Roster) -> None:
    if roster.agent(written):
        return
    if not written.strip():
        raise Refusal("invalid-envelope", "`from` is blank; name the sender, as in @builder.")
    raise Refusal("unknown-sender", f"`from` {cite(written)} {roster.advice(written)}")
