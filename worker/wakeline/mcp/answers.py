"""Tells an answer from any other message, so that it is sent only while its question is open."""

from typing import Any

from wakeline.client.agent import Client
from wakeline.client.envelopes import read_task_id, respelled
from wakeline.client.views import Result, TaskView
from wakeline.errors import NotFound, UsageError
from wakeline.mcp.arguments import is_unset
from wakeline.text import is_blank
from wakeline_contracts.states import parse_state

_HISTORY_READ_FIRST = 10


def send_or_answer(client: Client, envelope: dict[str, Any]) -> Result:
    if task := _answered_task(client, envelope.get("task")):
        return _answer(client, task, respelled(envelope))
    return client.send(envelope)


def _answered_task(client: Client, report: object) -> TaskView | None:
    """Return the task, if this is `working` from anyone but its assignee, and it has or has had a block."""
    if not isinstance(report, dict) or parse_state(str(report.get("state"))) != "working":
        return None
    try:
        task = client.task(read_task_id(report.get("id")) or "", history=_HISTORY_READ_FIRST)
    except NotFound:  # it is new, or none of the caller's business: the worker decides
        return None
    if task.assignee == client.swarm.spelling(client.agent or ""):
        return None
    if task.omitted and not _shows_a_block(task):
        task = client.task(task.id, history=len(task.history) + task.omitted)
    return task if _shows_a_block(task) else None


def _shows_a_block(task: TaskView) -> bool:
    return task.block_id is not None or any(item.kind == "blocked" for item in task.history)


def _answer(client: Client, task: TaskView, keys: dict[str, Any]) -> Result:
    report = {key: value for key, value in keys.pop("task").items() if key not in ("id", "state") and value is not None}
    # These would clash with the parameters of `answer`, or overrule what it puts in the envelope.
    keys.pop("task_id", None)
    option = _option(report.pop("option", None), keys.pop("option", None))
    names = (report.pop("expectedBlock", None), keys.pop("inReplyTo", None), keys.pop("block_id", None))
    block_id = next((str(name).strip() for name in names if not is_blank(name)), None)
    if block_id != task.block_id and read_task_id(block_id) == task.id:  # it names no question in particular
        block_id = None

    body = keys.pop("body", None)
    if is_blank(body):
        body = keys.get("subject") or ""
    if isinstance(body, dict | list):
        raise UsageError("`body` must be text; put the answer in words.")
    return client.answer(task.id, str(body), option=option, block_id=block_id, task=report, **keys)


def _option(*places: object) -> int | None:
    written = next((each for each in places if not is_unset(each)), None)
    if written is None:
        return None
    try:
        return int(str(written))  # models often quote a number
    except ValueError:
        raise UsageError("`option` must be an option's number, from 1; words go in `body`.") from None
