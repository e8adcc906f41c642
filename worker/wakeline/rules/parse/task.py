"""Reads the `task` of an envelope, in Wakeline's own shape or A2A's."""

import re
from collections.abc import Container
from typing import Any

from msgspec import Raw, json
from msgspec.structs import replace

from wakeline.rules.parse import a2a
from wakeline.rules.parse.labels import labelled_values
from wakeline.rules.parse.message import Report
from wakeline.rules.records import NO_EXTRA, StoredBlocker
from wakeline.rules.refusal import Refusal
from wakeline.text import cite
from wakeline.timestamps import parse_micros
from wakeline_contracts.blocker import BLOCKER_KEYS
from wakeline_contracts.envelope import TASK_KEYS
from wakeline_contracts.limits import MAX_OPTION_CHARS, MAX_OPTIONS
from wakeline_contracts.states import DISTRESS, STATES, TaskState, parse_state

_ALREADY_READ = frozenset({"id", "taskId", "state", "assignee"})
_NOTHING = re.compile(r"\W*+(?:no|none|null|nothing|false|n/?a|0|ok|no (?:error|blocker)s?)?\W*+", re.IGNORECASE)
_LATEST_TIME = 253_402_300_799_999  # the end of the year 9999


def id_text(value: Any) -> str | None:
    """Return an id as text; None if it is blank or no id at all."""
    if type(value) is str:
        return value.strip() or None
    if type(value) is float and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else None


def task_id_text(value: Any) -> str | None:
    """Like `id_text`, without a leading `#`."""
    text = id_text(value)
    if text and text[0] == "#":
        return text[1:].lstrip() or None
    return text


def written_state(task: dict[str, Any]) -> Any:
    state = task.get("state")
    if state is None and type(status := task.get("status")) is dict:
        return status.get("state")
    return state


def written_task_id(task: dict[str, Any], body: str) -> str | None:
    return (
        task_id_text(task.get("id"))
        or task_id_text(task.get("taskId"))
        or task_id_text(labelled_values(body).get("id"))
    )


def a2a_body(task: dict[str, Any]) -> str:
    """Return what an A2A task says: its status message, and then its artifacts."""
    artifacts = [(a2a.name_of(artifact), a2a.artifact_text(artifact)) for artifact in a2a.artifacts_of(task)]
    return f"{a2a.status_text(task)}\n\n{a2a.result_text(artifacts)}".strip()


def has_question(blocker: Any) -> bool:
    """Whether a blocker says anything. Strict tool callers send one with every text blank."""
    if type(blocker) is not dict:
        return bool(blocker)
    return any(type(text := blocker.get(key)) is str and text.strip() for key in ("summary", "requestedInput"))


def says_something(value: Any) -> bool:
    """Whether a value that is there for trouble has any. Templates are filled in with "none" and "N/A"."""
    if isinstance(value, list | dict):
        return any(map(says_something, value.values() if isinstance(value, dict) else value))
    return _NOTHING.fullmatch(value) is None if type(value) is str else bool(value)


def packed(extra: dict[str, Any]) -> Raw:
    """Encode unknown keys once. Bytes also take far less memory than the objects do."""
    kept = {key: value for key, value in extra.items() if value is not None}
    return Raw(json.encode(kept, order="sorted")) if kept else NO_EXTRA


def _known_state(text: str, key: str) -> TaskState:
    if state := parse_state(text):
        return state
    raise Refusal("invalid-envelope", f"`{key}` is {cite(text)}, which is no state; use one of {', '.join(STATES)}.")


def unknown_keys(written: dict[str, Any], known: Container[str]) -> dict[str, Any]:
    return {key: value for key, value in written.items() if key not in known}


def read_report(task: dict[str, Any], body: str) -> Report:
    """`task` names a state, and has passed the check of types."""
    state = _known_state(written_state(task), "task.state")
    report = Report(state)
    if state in DISTRESS:
        report.blocker = _blocker(task.get("blocker") or {}, body, _status_words(task, state, body))
    elif "blocker" in task and has_question(task["blocker"]):
        stray = _blocker(task["blocker"], "", "")
        report.stray_blocker = replace(stray, summary=stray.summary or stray.requested_input or "")
    if _ALREADY_READ.issuperset(task):
        return report
    if expected := task.get("expectedState") or task.get("expectedCurrentState"):
        report.expected_state = _known_state(expected, "task.expectedState")
    report.expected_block = id_text(task.get("expectedBlock"))
    report.option = task.get("option")
    if deadline := task.get("expiresAt"):
        report.expires_at = min(max(_micros(deadline, "task.expiresAt") // 1000, 0), _LATEST_TIME)
    if type(status := task.get("status")) is dict and (stamp := status.get("timestamp")):
        report.stamp = _micros(stamp, "task.status.timestamp")
    report.extra = packed(_unread_keys(task, state))
    return report


def _blocker(given: dict[str, Any], body: str, status: str) -> StoredBlocker:
    """Take each field from the blocker itself, or else from a labelled line, or else from A2A's status message."""
    lines = labelled_values(body)
    waiting_on = [task_id for written in given.get("waitingOn") or () if (task_id := task_id_text(written))]
    return StoredBlocker(
        summary=_filled(given.get("summary")) or lines.get("summary") or status,
        requested_input=_filled(given.get("requestedInput")) or lines.get("requested_input") or status or None,
        options=_options(given["options"]) if given.get("options") else [],
        retry=_filled(given.get("retry")) or lines.get("retry"),
        artifact_link=_filled(given.get("artifactLink")) or lines.get("artifact_link"),
        waiting_on=list(dict.fromkeys(waiting_on)),
    )


def _options(written: list[Any]) -> list[str]:
    options = list(dict.fromkeys(filter(None, map(id_text, written))))
    if len(options) > MAX_OPTIONS or any(len(option) > MAX_OPTION_CHARS for option in options):
        limits = f"at most {MAX_OPTIONS} texts of {MAX_OPTION_CHARS} characters each"
        raise Refusal("too-large", f"`task.blocker.options` takes {limits}; put the details in the summary.")
    return options


def _unread_keys(task: dict[str, Any], state: TaskState) -> dict[str, Any]:
    """Whatever the ping would not otherwise carry."""
    extra = unknown_keys(task, TASK_KEYS)
    blocker = task.get("blocker") or {}
    if state in DISTRESS:  # its known keys are in the ping's own `blocker`
        blocker = unknown_keys(blocker, BLOCKER_KEYS)
    if blocker:
        extra["blocker"] = blocker
    status = task.get("status")
    if status and (type(status) is str or not all(map(a2a.is_text, a2a.parts_of(a2a.status_message(task))))):
        extra["status"] = status
    return extra


def _status_words(task: dict[str, Any], state: TaskState, body: str) -> str:
    """Return what stands in for a blocker. Only A2A, whose agents cannot be told to mend it, may say nothing."""
    if type(task.get("status")) is not dict:
        return ""
    if words := a2a.status_text(task):
        return words
    is_bare = task.get("state") is None and not (task.get("blocker") or labelled_values(body))
    return a2a.WITHOUT_A_WORD[state] if is_bare else ""


def _filled(text: str | None) -> str | None:
    return text and text.strip()


def _micros(text: str, key: str) -> int:
    try:
        return parse_micros(text)
    except ValueError:
        detail = f"`{key}` is {cite(text)}, which is not ISO 8601; write it like 2027-01-02T15:00:00Z."
        raise Refusal("invalid-envelope", detail) from None
