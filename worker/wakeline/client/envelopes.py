"""What the client reads in an envelope, or adds to it, before sending. Judging it is left to the worker."""

import codecs
from collections.abc import Mapping
from secrets import token_hex
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from wakeline.client.swarm import Swarm
from wakeline.errors import UsageError
from wakeline.rules.parse import decoding, spelling
from wakeline.rules.parse.task import id_text, task_id_text
from wakeline.rules.refusal import Refusal
from wakeline_contracts.addresses import ME


class Prepared(NamedTuple):
    raw: bytes
    message_id: str | None  # None if it cannot be read


def prepare(envelope: Mapping[str, Any] | bytes, agent: str | None) -> Prepared:
    """Encode an envelope, adding `messageId` and `from` if it has none. Raises UsageError if JSON cannot hold it."""
    document: Mapping[str, Any]
    if isinstance(envelope, bytes):
        try:
            document = msgspec.json.decode(envelope.removeprefix(codecs.BOM_UTF8), type=dict[str, Any])
        except (ValueError, RecursionError):
            return Prepared(envelope, None)  # the worker keeps the bytes and names the cause
    else:
        document = envelope

    added = {}
    if not spelling.ENVELOPE.keys.issuperset(document):  # `message_id` must not be given a rival
        document = respelled(document)
    if document.get("messageId") in (None, ""):
        added["messageId"] = token_hex(8)
    if agent and document.get("from") is None:
        added["from"] = agent
    message_id = id_text(added.get("messageId") or document["messageId"])
    if isinstance(envelope, bytes) and not added:
        return Prepared(envelope, message_id)
    try:
        # The added keys go first, where they can be read even if the rest is too large, and last, to replace blanks.
        return Prepared(msgspec.json.encode({**added, **document, **added}), message_id)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"The envelope cannot be written as JSON in UTF-8: {error}.") from None


def respelled(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Return an envelope's keys as the worker will read them."""
    copy = dict(keys)
    if all(isinstance(key, str) for key in copy):
        spelling.ENVELOPE.respell(copy)
    return copy


def intent_fingerprint(*intent: Any) -> str:
    """Hash what a caller asked for, as opposed to the envelope that this comes to at the moment."""
    return xxh3_64_hexdigest(msgspec.json.encode(intent, enc_hook=str, order="sorted"))


def names_another_sender(swarm: Swarm, raw: bytes, agent: str) -> bool:
    """Whether the envelope's `from` names anyone but `agent`. One that cannot be read names nobody."""
    try:
        claimed = respelled(decoding.from_json_object(raw)).get("from")
    except Refusal:
        return False
    if not isinstance(claimed, str) or not claimed.strip():
        return False
    roster = swarm.policy.roster
    return roster.resolve(claimed) not in (ME, roster.resolve(agent))


def read_task_id(value: object) -> str | None:
    """Return a task's id as the worker spells it, so that `7`, `"7"` and `"#7"` agree. None if it is no id."""
    return task_id_text(value)
