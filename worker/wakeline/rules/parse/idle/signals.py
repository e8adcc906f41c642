"""Tells idle signals and adverts from mail, for envelopes that have no real task state."""

import re
from typing import Any, Literal

from wakeline.rules.parse.decoding import Document, json_body
from wakeline.rules.parse.idle.wording import says_only_idle
from wakeline.rules.parse.message import Message
from wakeline.rules.parse.spelling import keyword
from wakeline.rules.parse.task import says_something, written_state

Signal = Literal[
    "mail",
    "noise",  # a signal with nothing else in it
    "advert",  # a signal with words in it, or a type or state that means idle
    "wording",  # mail whose words say only that its sender is idle
    "trouble",  # a signal that reports a failure
]

_SIGNAL_TYPES = frozenset({"idlenotification", "heartbeat", "ping"})
_IDLE_KEYWORD = re.compile(
    r"(?:agent|is)?(?:idle|idling|available|availability|capacity|free|standby|standingby|unassigned)"
    r"(?:available|advert|advertisement|announcement|notice|notification|report|signal|status|update)?"
)
_SILENCE = re.compile(r"[\W_]{0,8}(?:HEARTBEAT_OK|NO_REPLY|REPLY_SKIP|ANNOUNCE_SKIP)[\s*`.!]{0,8}", re.IGNORECASE)
_SILENT_FAILURE = re.compile(r"[\W_]{0,8}NO_REPLY ?\[FAIL\]", re.IGNORECASE)
_ERROR_KEY = re.compile(
    r"(?:last)?(?:errors?|failure|exception)(?:reason|message)?|blocked(?:by|on)|waitingon|exitcode"
)
_HEALTH_KEYS = frozenset({"ok", "healthy", "health", "status", "state", "idlereason"})
_ILL = re.compile(r"stalled|timeout|timedout|unhealthy|failing|ratelimited|(?:context|rate|usage)limit")
_TEXT_KEYS = ("summary", "subject", "body", "message", "text", "content", "note", "details")


def means_idle(value: Any) -> bool:
    """Whether a `type` or a `task.state` means idle, available or capacity."""
    return _IDLE_KEYWORD.fullmatch(keyword(value)) is not None


def has_signal_type(document: Document) -> bool:
    """Whether the envelope calls itself a heartbeat, an idle notification or the like."""
    return keyword(document.get("type")) in _SIGNAL_TYPES or means_idle(document.get("type"))


def classify(document: Document, message: Message) -> Signal:
    """Say what a message with no real task state is."""
    subject, body = message.subject.strip(), message.body.strip()
    if _SILENT_FAILURE.match(body) or _SILENT_FAILURE.match(subject):
        return "trouble"

    body_keys = json_body(body)
    may_be_a_signal = "type" in document or "task" in document or body_keys is not None
    if may_be_a_signal and (signal := _by_its_keys(document, body_keys)):
        return signal
    if (subject or body) and _is_silence(body) and _is_silence(subject):
        return "noise"
    return "wording" if says_only_idle(subject, body, message.sender) else "mail"


def _by_its_keys(document: Document, body_keys: Document | None) -> Signal | None:
    """A signal's keys may stand on the envelope, on its task, or in a body that is JSON."""
    task = document.get("task")
    layers = [layer for layer in (document, task, body_keys) if type(layer) is dict]
    is_signal = False
    is_advert = type(task) is dict and written_state(task) is not None  # a state such as "idle"
    for layer in layers:
        if "type" in layer:
            is_signal = is_signal or keyword(layer["type"]) in _SIGNAL_TYPES
            is_advert = is_advert or means_idle(layer["type"])

    if (is_signal or is_advert) and any(map(_reports_trouble, layers)):
        return "trouble"
    if is_signal:
        if body_keys is not None:  # then the body's own keys say whether it has words
            layers[0] = document | {"body": None}
        return "advert" if any(map(_has_free_text, layers)) else "noise"
    return "advert" if is_advert else None


def _is_silence(text: str) -> bool:
    return not text or _SILENCE.fullmatch(text) is not None


def _reports_trouble(layer: Document) -> bool:
    """A state-like key that names trouble is found before the filter runs. These say it only in a signal."""
    for key, value in layer.items():
        name = keyword(key)
        if _ERROR_KEY.fullmatch(name) and says_something(value):
            return True
        if name in _HEALTH_KEYS and (value is False or _ILL.fullmatch(keyword(value))):
            return True
    return False


def _has_free_text(layer: Document) -> bool:
    for key, value in layer.items():
        if type(value) is not str:
            continue
        if key in _TEXT_KEYS:
            if not _is_silence(value.strip()):
                return True
        elif value.strip().count(" ") >= 3:  # a sentence under any key counts: a dropped message cannot be replayed
            return True
    return False
