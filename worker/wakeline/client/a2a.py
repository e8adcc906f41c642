"""Turns an A2A push notification, v1.0 or v0.3, into an envelope."""

from hashlib import sha256
from typing import Any

import msgspec

from wakeline.rules.parse import decoding
from wakeline.rules.parse.task import written_state
from wakeline.rules.refusal import Refusal
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

_BULKY_KEYS = ("history", "artifacts", "metadata")


def envelope_for_push(raw: bytes, to: str | None = None) -> dict[str, Any] | bytes:
    """Return what to send for the body of a push. `to` names an agent to ask, besides the operator."""
    try:
        event = decoding.from_json_object(raw)
    except Refusal:
        return raw  # the worker keeps the bytes and names the cause
    task = event.get("task") or event.get("statusUpdate") or event  # v0.3 sends the Task itself
    if type(task) is not dict or written_state(task) is None:
        return {"to": WORKER, "body": "An A2A event with no state."}
    _shed_bulk(task)
    return {"to": to, "task": task, "messageId": _message_id(task, raw)}


def _shed_bulk(task: dict[str, Any]) -> None:
    """The state must get through. The agent still has whatever is left out."""
    for key in _BULKY_KEYS:
        if len(msgspec.json.encode(task)) > MAX_ENVELOPE_BYTES // 2:
            task.pop(key, None)


def _message_id(task: dict[str, Any], raw: bytes) -> str | None:
    # An event has no id. Without a timestamp, the same question asked twice would look like a duplicate.
    status = task.get("status")
    if type(status) is dict and status.get("timestamp"):
        return f"a2a-{sha256(raw).hexdigest()[:20]}"
    return None
