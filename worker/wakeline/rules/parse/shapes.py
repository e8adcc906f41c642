"""Puts a misshapen envelope into the documented shape, wherever its meaning is plain.

Models put a task's keys one level too high, call its state `status`, or write it all as labelled lines. What is still
out of place after this is left for `distress.py` to find.
"""

import re
from contextlib import suppress
from typing import Any

from wakeline.rules.parse import blanks, decoding, spelling
from wakeline.rules.parse.decoding import Document
from wakeline.rules.parse.idle.signals import has_signal_type
from wakeline.rules.parse.labels import labelled_values
from wakeline.rules.parse.spelling import squeezed
from wakeline.rules.parse.task import id_text, says_something, written_state
from wakeline.rules.refusal import Refusal
from wakeline.text import is_blank
from wakeline_contracts.blocker import BLOCKER_KEYS
from wakeline_contracts.states import DISTRESS, WAITING, TaskState, parse_state

_STATE_KEYS = frozenset({"state", "newstate", "tostate", "taskstate", "status", "newstatus", "taskstatus"})
_BESIDE_THE_STATE = (
    "taskId",
    "assignee",
    "expiresAt",
    "expectedState",
    "expectedCurrentState",
    "expectedBlock",
    "blocker",
)
_OPTION_NUMBER = re.compile(r" *[0-9]{1,2} *")


def reshape(document: Document) -> list[str]:
    """Mend `document` in place. Returns a warning for each key that looks like a slip."""
    spelling.ENVELOPE.respell(document)
    _unquote(document, "task")
    if type(document.get("task")) is dict:
        spelling.TASK.respell(document["task"])
    blanks.drop(document)
    if has_labels(document) or not has_signal_type(document):  # a heartbeat's `status` is its sender's, and no task's
        _find_state(document)

    task = document.get("task")
    warnings = []
    if type(task) is dict:
        if written_state(task) is not None:
            _gather(document, task)
        _drop_unchosen_option(document, task)
        blanks.drop(document)  # again, now that each key is in its place
        if _state_of(written_state(task)) == "working":
            _find_replied_id(document, task)
        warnings += spelling.TASK.warnings(task)
        if type(task.get("blocker")) is dict:
            warnings += spelling.BLOCKER.warnings(task["blocker"])
    return spelling.ENVELOPE.warnings(document) + warnings


def _find_state(document: Document) -> None:
    """Give the envelope a `task` with a state, if it names one somewhere else."""
    if document.get("task") is None and type(document.get("statusUpdate")) is dict:  # an A2A event, whole
        document["task"] = document.pop("statusUpdate")
    written = document.get("task")
    task: Document = {}
    if type(written) is dict:
        task = written
    elif id_text(written):
        task = {"id": written}
    elif written is not None:
        return
    if written_state(task) is not None:
        return

    if key := _state_key(task):
        _move_state(task, key, task)
    elif (key := _state_key(document)) and _is_about_a_task(document, key, task):
        _move_state(document, key, task)
        if "id" in document and not _has_task_id(document, task):
            task["id"] = document.pop("id")
    elif state := _labelled_state(document):
        task["state"] = state
    else:
        return
    document["task"] = task


def _gather(document: Document, task: Document) -> None:
    """Move the keys of the task, and of its blocker, down to where they belong."""
    _move_loose(document, task, _BESIDE_THE_STATE)
    _unquote(task, "blocker")
    if type(option := task.get("option")) is str and _OPTION_NUMBER.fullmatch(option):
        task["option"] = int(option)
    if type(task.get("blocker")) is str and not says_something(task["blocker"]):
        del task["blocker"]
    asks = any(squeezed(key) == "requestedinput" for key in (*task, *document))
    takes_blocker = asks or _state_of(written_state(task)) in DISTRESS
    if takes_blocker and task.get("blocker") is None:
        task["blocker"] = {}
    if type(blocker := task.get("blocker")) is dict:
        spelling.BLOCKER.respell(blocker)
        if takes_blocker:
            _move_loose(task, blocker, BLOCKER_KEYS)
            _move_loose(document, blocker, BLOCKER_KEYS)


def _drop_unchosen_option(document: Document, task: Document) -> None:
    """0 is the blank of a number. But an answer with nothing else may count from 0, and must not arrive empty."""
    is_wordless = is_blank([document.get("subject"), document.get("body")])
    may_choose = is_wordless and _state_of(written_state(task)) == "working"
    if type(option := task.get("option")) is int and option == 0 and not may_choose:
        del task["option"]


def _find_replied_id(document: Document, task: Document) -> None:
    """An answer that tries to name its question is held to it. Ignoring the slip could approve a different one."""
    slips = [(holder, key) for holder in (document, task) for key in spelling.ENVELOPE.lookalikes(holder, "inReplyTo")]
    slips += [(holder, key) for holder in (document, task) for key in spelling.TASK.lookalikes(holder, "expectedBlock")]
    for holder, key in slips:
        is_in_place = key == ("inReplyTo" if holder is document else "expectedBlock")
        replied = id_text(holder[key])
        if replied and not is_in_place and not replied.startswith("@"):  # as in email, `replyTo` may be an address
            document["inReplyTo"] = holder.pop(key)
            return


def _move_loose(source: Document, target: Document, keys: tuple[str, ...]) -> None:
    wanted = {squeezed(key): key for key in keys}
    for written in list(source):
        key = wanted.get(squeezed(written))
        if key and target.get(key) in (None, []):
            target[key] = source.pop(written)


def _state_key(holder: Document) -> str | None:
    """Return the key under which `holder` names a state. If several do, distress comes first."""
    keys = [key for key, value in holder.items() if squeezed(key) in _STATE_KEYS and _state_of(value)]
    return max(keys, key=lambda key: _state_of(holder[key]) in DISTRESS, default=None)


def _state_of(value: Any) -> TaskState | None:
    if type(value) is dict:  # A2A's TaskStatus
        value = value.get("state")
    return parse_state(value) if type(value) is str else None


def _move_state(source: Document, key: str, task: Document) -> None:
    value = source.pop(key)
    task["status" if type(value) is dict else "state"] = value


def _is_about_a_task(document: Document, key: str, task: Document) -> bool:
    """Whether a state on the envelope itself is a task's. Mail about a build may well say `"status": "completed"`."""
    state = _state_of(document[key])
    if state in WAITING or "blocker" in document or type(document[key]) is dict:
        return True
    return _has_task_id(document, task) and (state == "failed" or "status" not in squeezed(key))


def _has_task_id(document: Document, task: Document) -> bool:
    return bool(task.get("id") or task.get("taskId")) or any(squeezed(key) == "taskid" for key in document)


def has_labels(document: Document) -> bool:
    body = document.get("body")
    if type(body) is not str or ":" not in body:
        return False
    body = body.lower()
    return "blocker summary" in body or "requested input" in body or "new state" in body


def _labelled_state(document: Document) -> TaskState | None:
    if not has_labels(document):
        return None
    lines = labelled_values(document["body"])
    state = parse_state(lines.get("state", ""))
    if state and (state in DISTRESS or "id" in lines):
        return state
    return "input-required" if name_a_blocker(lines) else None


def name_a_blocker(lines: dict[str, str]) -> bool:
    """Whether labelled lines do. A template that is filled in with "none" does not."""
    return says_something(lines.get("summary")) or says_something(lines.get("requested_input"))


def _unquote(holder: Document, key: str) -> None:
    """Tool calls often carry an object as a string of JSON."""
    value = holder.get(key)
    if type(value) is str and value.lstrip().startswith("{"):
        with suppress(Refusal):
            decoded = decoding.from_json_object(value.encode())
            decoding.check_nesting(decoded)
            holder[key] = decoded
