"""What is sent to an A2A agent for each ping. It knows nothing of Wakeline, so it gets no instructions."""

from contextlib import suppress
from typing import Any, Literal

import msgspec
from a2a.types import SendMessageRequest
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError

from wakeline.digests.blocker import blocker_lines
from wakeline.digests.prompt import headline
from wakeline.rules.parse import decoding
from wakeline.rules.refusal import Refusal
from wakeline.store.remote_tasks import Errand
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.digest import Brief, QueuedPing

Purpose = Literal[
    "assignment",
    "answer",
    "mail",
    "ending",  # someone else has ended the agent's own task, which calls for a cancel and no message
    "aside",  # it is quiet, and goes along with the next assignment or mail
    "nothing",  # it is about the agent's own task, and the agent knows it or gets a cancel
]
Parts = list[dict[str, Any]]


def purpose_of(ping: QueuedPing) -> Purpose:
    is_own_task = ping.task is not None and ping.task.assignee == ping.to
    if not ping.wake:
        is_about_others = not is_own_task and ping.kind not in ("assigned", "refused")
        return "aside" if ping.kind == "message" or is_about_others else "nothing"
    if is_own_task and ping.kind == "assigned":
        return "assignment"
    if is_own_task and ping.kind == "resumed":
        return "answer"
    if is_own_task and ping.kind in ("closed", "failed"):
        return "ending"
    if ping.kind == "progress" and not _words(ping):
        return "nothing"
    return "mail"


def errand_of(ping: QueuedPing) -> Errand:
    if ping.task and purpose_of(ping) != "mail":
        return Errand(ping.task.id, ping.task.originator)
    if ping.task and ping.kind == "blocked" and ping.task.assignee != ping.to:
        return Errand(None, ping.origin, ping.message_id, answers_task=ping.task.id)
    # An A2A agent replies to everything, so two of them would otherwise wake each other for ever.
    is_quiet = ping.kind != "message" or "inReplyTo" in ping.extra or ping.origin == WORKER
    return Errand(None, None if ping.origin == WORKER else ping.origin, ping.message_id, is_quiet)


def for_new_task(ping: QueuedPing, brief: Brief | None) -> Parts:
    """After a hand-over, or for an answer with no remote task to continue, that is all that was said so far."""
    assert ping.task
    texts = [_words(brief)] if brief else []
    for earlier in ping.earlier:
        answer = f"{earlier.answered_by} answered: {earlier.answer}" if earlier.answer else ""
        texts.append(f"An earlier question: {_question(earlier.blocker)}\n{answer}".strip())
    if ping.blocker:
        texts.append(f"An earlier question: {_question(ping.blocker)}\n{ping.origin} answered: {_answer(ping)}")
    else:
        texts.append(_words(ping))
    return [{"text": "\n\n".join(filter(None, dict.fromkeys(texts))) or f"Task {ping.task.id}"}]


def for_answer(ping: QueuedPing, *, to_a_form: bool) -> Parts:
    """A JSON object that answers a form goes as data too."""
    parts: Parts = [{"text": _answer(ping) or "Go on."}]
    with suppress(Refusal, ParseError, DecodeError, OverflowError):
        if to_a_form:
            form = decoding.from_json_object(ping.body.strip().encode())
            decoding.check_nesting(form)
            # Protobuf has limits of its own, on numbers and on depth.
            request = ParseDict({"message": {"parts": [{"data": form}]}}, SendMessageRequest())
            SendMessageRequest.FromString(request.SerializeToString())
            parts.append({"data": form})
    return parts


def for_mail(ping: QueuedPing) -> Parts:
    if ping.task is None and ping.origin != WORKER:
        return [{"text": _words(ping)}]
    return [{"text": _in_full(ping)}]


def for_asides(pings: list[QueuedPing]) -> Parts:
    return [{"text": f"For your information, with no reply needed. {_in_full(ping)}"} for ping in pings]


def as_text(parts: Parts) -> str:
    return "\n".join(part.get("text") or msgspec.json.encode(part["data"]).decode() for part in parts)


def _in_full(ping: QueuedPing) -> str:
    question = _question(ping.blocker) if ping.blocker else ""
    words = ping.body if ping.origin == WORKER else _words(ping)
    return "\n".join(filter(None, dict.fromkeys([headline(ping), question, ping.detail, words])))


def _answer(ping: QueuedPing) -> str:
    return "\n\n".join(filter(None, dict.fromkeys([ping.choice, ping.body.strip() or ping.subject.strip()])))


def _question(blocker: Blocker) -> str:
    return "\n".join(line.passage(len(line.text)) for line in blocker_lines(blocker))


def _words(message: QueuedPing | Brief) -> str:
    return "\n\n".join(filter(None, dict.fromkeys([message.subject.strip(), message.body.strip()])))
