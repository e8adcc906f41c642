"""Tells idle signals and adverts from mail, for envelopes that have no real task state."""

import re
from typing import Any, Literal

from wakeline.rules.parse.decoding import Document, decode
from wakeline.rules.parse.idle.wording import says_only_idle
from wakeline.rules.refusal import Refusal
from wakeline_contracts.states import squeeze

Verdict = Literal["mail", "noise", "advert", "trouble"]

_SIGNAL_TYPES = frozenset({"idlenotification", "heartbeat", "ping"})
_IDLE_KEYWORD = re.compile(
    r"(?:agent|is)?(?:idle|idling|available|availability|capacity|free|standby|standingby|unassigned)"
    r"(?:available|advert|advertisement|announcement|notice|notification|report|signal|status|update)?"
)
_SILENCE = re.compile(r"[\W_]{0,8}(?:HEARTBEAT_OK|NO_REPLY|REPLY_SKIP|ANNOUNCE_SKIP)[\s*`.!]{0,8}", re.IGNORECASE)
_SILENT_FAILURE = re.compile(r"[\W_]{0,8}NO_REPLY ?\[FAIL\]", re.IGNORECASE)
_TEXT_KEYS = ("summary", "subject", "body", "message", "text", "content", "note", "details")
_LONGEST_KEYWORD = 64


def means_idle(value: Any) -> bool:
    """Whether a `type` or a `task.state` means idle, available or capacity."""
    return _IDLE_KEYWORD.fullmatch(_keyword(value)) is not None


def classify(document: Document, subject: str, body: str, sender: str, *, idle_state: bool) -> Verdict:
    """`subject` and `body` come without outer spaces."""
    inner = _json_body(body) if body[:1] == "{" else None
    layers = [layer for layer in (document, document.get("task"), inner) if type(layer) is dict]
    signal, advert = False, idle_state
    for layer in layers:
        if "type" in layer:
            signal = signal or _keyword(layer["type"]) in _SIGNAL_TYPES
            advert = advert or means_idle(layer["type"])
    if _SILENT_FAILURE.match(body) or _SILENT_FAILURE.match(subject):
        return "trouble"
    if (signal or advert) and any(map(_reports_trouble, layers)):
        return "trouble"
    if signal:
        if inner is not None:
            layers[0] = document | {"body": None}
        return "advert" if any(map(_has_free_text, layers)) else "noise"
    if advert:
        return "advert"
    if (subject or body) and _is_silence(body) and _is_silence(subject):
        return "noise"
    return "advert" if says_only_idle(subject, body, sender) else "mail"


def _keyword(value: Any) -> str:
    return squeeze(value) if type(value) is str and len(value) <= _LONGEST_KEYWORD else ""


def _json_body(body: str) -> Any:
    try:
        return decode(body.encode())
    except Refusal:
        return None


def _is_silence(text: str) -> bool:
    return not text or _SILENCE.fullmatch(text) is not None


def _reports_trouble(layer: Document) -> bool:
    reason = layer.get("failureReason")
    return (
        bool(reason.strip() if type(reason) is str else reason)
        or _keyword(layer.get("idleReason")) == "failed"
        or _keyword(layer.get("completedStatus")) in ("blocked", "failed")
    )


def _has_free_text(layer: Document) -> bool:
    # A sentence under any key counts, because a dropped message cannot be replayed.
    return any(
        not _is_silence(value.strip()) if key in _TEXT_KEYS else value.strip().count(" ") >= 3
        for key, value in layer.items()
        if type(value) is str
    )
