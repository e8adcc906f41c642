"""From an intake entry's bytes to a JSON object, within the limits."""

import codecs
import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from pydantic_core import from_json

from wakeline.rules.refusal import Refusal
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES, MAX_NESTING

Document = dict[str, Any]

_decode = msgspec.json.Decoder().decode
_NAMES_DISTRESS = re.compile(
    rb"(?:state|status)[\\\"' \t:=]{1,16}(?:task.state.)?(?:input.?required|auth.?required|blocked|failed)\b",
    re.IGNORECASE,
)
_TOO_DEEP = f"The envelope nests deeper than {MAX_NESTING} levels; flatten it, or link to the data instead."


def decode(raw: bytes) -> Any:
    try:
        return _decode(raw.removeprefix(codecs.BOM_UTF8))
    except RecursionError:
        raise Refusal("too-large", _TOO_DEEP) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = "it is in a Markdown code fence" if raw.lstrip().startswith(b"```") else error
        raise Refusal("malformed", f"The envelope is not JSON in UTF-8 ({cause}); send one JSON object.") from None


def from_json_object(raw: bytes) -> Document:
    document = decode(raw)
    if type(document) is not dict:
        check_nesting(document if type(document) is list else [])
        raise Refusal("malformed", "The envelope is JSON but not an object; send one JSON object per entry.")
    return document


def from_flat_fields(fields: dict[bytes, bytes]) -> Document:
    try:
        document: Document = {name.decode(): value.decode() for name, value in fields.items()}
    except UnicodeDecodeError as error:
        raise Refusal("malformed", f"A field is not UTF-8 ({error.reason}); send text in UTF-8.") from None
    if "task" in document:
        try:
            document["task"] = decode(fields[b"task"].strip() or b"null")
        except Refusal as refusal:
            if refusal.reason == "too-large":
                raise
    if flag := document.pop("wakeSuppressed", "").strip().lower():
        document["wakeSuppressed"] = {"true": True, "1": True, "false": False, "0": False}.get(flag, flag)
    return document


def flat_fields_as_json(fields: dict[bytes, bytes]) -> bytes:
    # Latin-1 maps each byte to itself, so even broken UTF-8 is kept as sent.
    text = {name.decode("latin-1"): value.decode("latin-1") for name, value in fields.items()}
    return json.dumps(text, ensure_ascii=False).encode("latin-1")


def check_nesting(node: Any, levels_left: int = MAX_NESTING) -> None:
    if not levels_left:
        raise Refusal("too-large", _TOO_DEEP)
    for value in node.values() if type(node) is dict else node:
        if type(value) is dict or type(value) is list:
            check_nesting(value, levels_left - 1)


def oversized(size: int) -> Refusal:
    return Refusal(
        "too-large",
        f"The envelope has {size:,} bytes, over the limit of {MAX_ENVELOPE_BYTES:,}; link to large content instead.",
    )


def opening_keys(raw: bytes) -> Document:
    """Read what stands at the start of an envelope that is too large to read whole."""
    with suppress(ValueError):
        document = from_json(raw[:16_384].removeprefix(codecs.BOM_UTF8), allow_partial=True)
        if isinstance(document, dict):
            return document
    return {}


def names_distress(raw: bytes) -> bool:
    """Whether bytes that cannot be read as an envelope name a waiting or failed state."""
    return _NAMES_DISTRESS.search(raw.replace(b"\0", b"")) is not None  # without its zeros, UTF-16 reads too
