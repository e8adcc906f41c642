"""From an intake entry's bytes to a JSON object, within the limits."""

import codecs
import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from pydantic_core import from_json

from wakeline.rules.inputs import CONTROL_FIELD, ENVELOPE_FIELD, Control, Entry, RemoteNews, Settlement
from wakeline.rules.parse.message import Instruction, Submission
from wakeline.rules.records import ApprovalRequest
from wakeline.rules.refusal import Refusal
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES, MAX_NESTING

Document = dict[str, Any]

_decode = msgspec.json.Decoder().decode
_NAMES_DISTRESS = re.compile(
    rb"(?:state|status|idle_?reason)[\\\"'\s:=]{1,16}(?:task.state.)?(?:input.?required|auth.?required|blocked|failed)\b",
    re.IGNORECASE,
)
_NESTED = frozenset({dict, list})
_TOO_DEEP = f"The envelope nests deeper than {MAX_NESTING} levels; flatten it, or link to the data instead."


class _ControlField(Control, frozen=True):
    """The field as it is stored: it has either a `Control`'s keys, or one action with its agent and its detail."""

    look: str | None = None
    resume: str | None = None
    probe: str | None = None
    ask: str | None = None
    request: ApprovalRequest | None = None
    settle: str | None = None
    settlement: Settlement | None = None
    follow: str | None = None
    news: RemoteNews | None = None


_decode_control = msgspec.json.Decoder(_ControlField).decode
_NO_CONTROL = _ControlField()


def unpack(entry: Entry) -> Submission | Instruction:
    """Sort an entry's fields into the envelope and the control field."""
    if len(entry.fields) == 2 and entry.fields[0] == ENVELOPE_FIELD:
        return Submission(_NO_CONTROL, entry.fields[1])
    fields = dict(zip(entry.fields[::2], entry.fields[1::2], strict=True))
    try:
        control = _decode_control(fields.get(CONTROL_FIELD, b""))
        del fields[CONTROL_FIELD]
    except (ValueError, RecursionError):  # then it is not ours, and is a field like any other
        control = _NO_CONTROL
    if control.look:
        return Instruction(entry, "look", control.look)
    if control.resume:
        return Instruction(entry, "resume", control.resume)
    if control.probe:
        return Instruction(entry, "probe", control.probe)
    if control.ask:
        return Instruction(entry, "ask", control.ask, control.request)
    if control.settle:
        return Instruction(entry, "settle", control.settle, control.settlement)
    if control.follow:
        return Instruction(entry, "follow", control.follow, control.news)
    if ENVELOPE_FIELD in fields:
        return Submission(control, fields[ENVELOPE_FIELD])
    return Submission(control, _flat_fields_as_json(fields), fields)


def document_of(submission: Submission) -> Document:
    if submission.flat_fields:
        return from_flat_fields(submission.flat_fields)
    return from_json_object(submission.raw)


def decode(raw: bytes) -> Any:
    try:
        return _decode(raw.removeprefix(codecs.BOM_UTF8))
    except RecursionError:
        raise Refusal("too-large", _TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        # Only its text: a variable that outlived the handler would tie the error, this frame and the batch in a cycle.
        cause = "it is in a Markdown code fence" if raw.lstrip().startswith(b"```") else str(error)
        raise Refusal("malformed", f"The envelope is not JSON in UTF-8 ({cause}); send one JSON object.") from None


def from_json_object(raw: bytes) -> Document:
    document = decode(raw)
    if type(document) is not dict:
        if type(document) is list:
            check_nesting(document)
        raise Refusal("malformed", "The envelope is JSON but not an object; send one JSON object per entry.")
    return document


def json_body(body: str) -> Document | None:
    """Return a body that is a JSON object, as the signals of some agent runtimes are."""
    if body.lstrip()[:1] != "{":
        return None
    try:
        document = from_json_object(body.encode())
        check_nesting(document)
    except Refusal:
        return None
    return document


def from_flat_fields(fields: dict[bytes, bytes]) -> Document:
    try:
        document: Document = {name.decode(): value.decode() for name, value in fields.items()}
    except UnicodeDecodeError as error:
        raise Refusal("malformed", f"A field is not UTF-8 ({error.reason}); send text in UTF-8.") from None
    if "task" in document:
        try:
            document["task"] = decode(fields[b"task"].strip() or b"null")
        except Refusal as refusal:  # it stays text, for the check of types to name
            if refusal.reason == "too-large":
                raise
    if flag := document.pop("wakeSuppressed", "").strip().lower():
        document["wakeSuppressed"] = {"true": True, "1": True, "false": False, "0": False}.get(flag, flag)
    return document


def _flat_fields_as_json(fields: dict[bytes, bytes]) -> bytes:
    # Latin-1 maps each byte to itself, so even broken UTF-8 is kept as sent.
    text = {name.decode("latin-1"): value.decode("latin-1") for name, value in fields.items()}
    return json.dumps(text, ensure_ascii=False).encode("latin-1")


def check_nesting(node: Any, levels_left: int = MAX_NESTING) -> None:
    if not levels_left:
        raise Refusal("too-large", _TOO_DEEP)
    for value in node.values() if type(node) is dict else node:
        if type(value) in _NESTED:
            check_nesting(value, levels_left - 1)


def oversized(size: int) -> Refusal:
    return Refusal(
        "too-large",
        f"The envelope has {size:,} bytes, over the limit of {MAX_ENVELOPE_BYTES:,}; link to large content instead.",
    )


def opening_keys(submission: Submission) -> Document:
    """Read what stands at the start of an envelope that is too large to read whole."""
    with suppress(ValueError, Refusal):
        if submission.flat_fields:
            return from_flat_fields(submission.flat_fields)
        document = from_json(submission.raw[:16_384].removeprefix(codecs.BOM_UTF8), allow_partial=True)
        if isinstance(document, dict):
            return document
    return {}


def names_distress(raw: bytes) -> bool:
    """Whether bytes that cannot be read as an envelope name a waiting or failed state."""
    return _NAMES_DISTRESS.search(raw.replace(b"\0", b"")) is not None  # without its zeros, UTF-16 reads too
