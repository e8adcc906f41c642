"""Reads an A2A event: a task, a status update, an artifact update or a message."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wakeline.rules.parse import a2a
from wakeline.rules.parse.task import id_text
from wakeline.store.remote_tasks import Status, hash_of
from wakeline.text import clip
from wakeline.timestamps import Microstamp, parse_micros
from wakeline_contracts.limits import MAX_OPTION_CHARS, MAX_OPTIONS
from wakeline_contracts.states import parse_state

_WRAPPERS = ("task", "statusUpdate", "artifactUpdate", "message")  # 0.3 sends the event bare
_LONGEST_STATE = 80


class Artifact(NamedTuple):
    hash: str  # of its id
    name: str
    text: str
    appends: bool = False


@dataclass(slots=True)
class Event:
    remote_id: str | None
    context_id: str
    status: Status | None = None
    artifacts: list[Artifact] = field(default_factory=list)
    message: Status | None = None  # one that stands alone is an agent's whole reply, so its state is `completed`
    history_ids: list[str] = field(default_factory=list)


def read_event(document: dict[str, Any]) -> Event:
    body = next((document[key] for key in _WRAPPERS if type(document.get(key)) is dict), document)
    if "status" in document:  # its `message` is then no wrapper
        body = document
    event = Event(id_text(body.get("taskId")) or id_text(body.get("id")), id_text(body.get("contextId")) or "")
    history = [entry for entry in _listed(body.get("history")) if type(entry) is dict]
    event.history_ids = [str(entry.get("messageId")) for entry in history]
    event.artifacts = [_artifact(each, number) for number, each in enumerate(a2a.artifacts_of(body))]
    if type(body.get("artifact")) is dict:
        event.artifacts.append(_artifact(body["artifact"], 0, appends=body.get("append") is True))

    if type(body.get("status")) is dict and (state := body["status"].get("state")) is not None:
        state = parse_state(str(state)) or clip(str(state), _LONGEST_STATE)
        message = a2a.status_message(body)
        if state == "completed" and not (message or event.artifacts) and history and _is_the_agents(history[-1]):
            message = history[-1]
        event.status = _status(state, message)
        event.status.stamp, event.status.metadata = _stamp(body.get("status")), body.get("metadata")
    elif "parts" in body or "content" in body:
        event.message = _status("completed", body)
    return event


def _status(state: str, message: Any) -> Status:
    data = a2a.data_in(message)
    message_id = id_text(message.get("messageId")) if type(message) is dict else None
    options, text = _options(data), a2a.message_text(message)
    if options and data == [{"options": options}]:  # they are shown as the question's options, so not in its text too
        text = a2a.message_text({"parts": list(filter(a2a.is_text, a2a.parts_of(message)))}) or text
    return Status(state, text, None, message_id or "", options, has_data=bool(data))


def _options(data: list[Any]) -> list[str]:
    """A form that is a plain choice can be answered with a tap. Any other is only shown."""
    match data:
        case [{"options": list(options)}] if len(options) <= MAX_OPTIONS:
            if all(type(option) is str and len(option) <= MAX_OPTION_CHARS for option in options):
                return options
    return []


def _artifact(artifact: dict[str, Any], number: int, *, appends: bool = False) -> Artifact:
    identity = artifact.get("artifactId") or (a2a.name_of(artifact), number)
    return Artifact(hash_of(identity), clip(a2a.name_of(artifact), 200), a2a.artifact_text(artifact), appends)


def _stamp(status: Any) -> Microstamp | None:
    with suppress(ValueError):  # a state matters more than its time
        if type(status) is dict and type(status.get("timestamp")) is str:
            return parse_micros(status["timestamp"])
    return None


def _is_the_agents(message: dict[str, Any]) -> bool:
    return message.get("role") in ("agent", "ROLE_AGENT")


def _listed(value: Any) -> list[Any]:
    return value if type(value) is list else []
