"""The checks on an envelope's keys. Each refusal names the key and what it should hold."""

from typing import get_args

from pydantic import ValidationError

from wakeline.rules.decoding import Document
from wakeline.rules.directory import BROADCAST, Directory
from wakeline.rules.message import Message
from wakeline.rules.refusal import Refusal
from wakeline.rules.task_report import (
    id_text,
    task_id_text,
)
from wakeline.rules.text import cite
from wakeline_contracts.addresses import ME, WORKER
from wakeline_contracts.envelope import Envelope
from wakeline_contracts.limits import MAX_ID_CHARS, MAX_WAITING_ON
from wakeline_contracts.ping import Priority

_PRIORITIES: dict[str, Priority] = {name: name for name in get_args(Priority)}
_WANTED = {"bool": "true or false", "list": "a list", "model": "an object", "dict": "an object", "string": "text"}


def check_ids(document: Document, task: Document, message: Message) -> None:
    ids = [id_text(document.get("messageId")), message.task_id, message.in_reply_to]
    if type(blocker := task.get("blocker")) is dict and type(waiting_on := blocker.get("waitingOn")) is list:
        if len(waiting_on) > MAX_WAITING_ON:
            raise Refusal("too-large", f"`waitingOn` has more than {MAX_WAITING_ON:,} ids; wait on fewer tasks.")
        ids += map(task_id_text, waiting_on)
    for text in ids:
        if text and len(text) > MAX_ID_CHARS:
            raise Refusal("too-large", f"The id {cite(text)} is longer than {MAX_ID_CHARS} characters; shorten it.")


def validated(document: Document) -> Envelope:
    try:
        return Envelope.__pydantic_validator__.validate_python(document)  # type: ignore[no-any-return]
    except ValidationError as invalid:
        error = max(invalid.errors(include_input=False), key=lambda error: len(error["loc"]))
    # A location also names the member of a union that was tried.
    key = ".".join(str(part) for part in error["loc"] if part not in ("str", "int", "float", "Status"))
    key = key.partition(".dict[")[0]
    if error["type"] == "missing":
        raise Refusal("invalid-envelope", f"`{key}` is missing; name the sender, as in @builder.")
    wanted = "one address" if key in ("from", "to") else _WANTED.get(error["type"].partition("_")[0], "text")
    raise Refusal("invalid-envelope", f"`{key}` has the wrong type; send {wanted}.")


def priority(text: str) -> Priority:
    if found := _PRIORITIES.get(text.strip().lower() or "normal"):
        return found
    raise Refusal("invalid-envelope", f"`priority` is {cite(text)}; use low, normal or high.")


def check_plain(envelope: Envelope, message: Message, *, addressed: bool) -> None:
    if envelope.task and envelope.task.blocker:
        raise Refusal("invalid-envelope", "`task.blocker` has no `task.state`; add one, such as input-required.")
    if message.distress:
        return
    if not addressed:
        raise Refusal("invalid-envelope", "`to` is missing; name one recipient, or give a `task.state`.")
    if not (message.subject.strip() or message.body.strip()):
        raise Refusal("invalid-envelope", "The message has no text; give a `subject`, a `body` or a `task.state`.")


def recipient(key: str, written: str, sender: str, directory: Directory) -> str:
    address = directory.resolve(written)
    if address == BROADCAST:
        raise broadcast(key, written)
    if address is None or address == WORKER:
        raise Refusal("unknown-recipient", f"`{key}` {cite(written)} {directory.advice(written)}")
    return sender if address == ME else address


def broadcast(key: str, written: str) -> Refusal:
    return Refusal("broadcast", f"`{key}` {cite(written)} is a broadcast; address the one agent who can act on it.")
