"""Builds the envelope of an answer, for exactly the question that was read."""

from typing import Any

from wakeline.client import tasks
from wakeline.errors import NotFound, Refused, Settled, UsageError
from wakeline.rules.records import APPROVAL_PREFIX, Task
from wakeline.rules.refusal import Refusal
from wakeline.rules.tasks import answers, questions
from wakeline.store import Store, dead_letters, queues
from wakeline.text import cite
from wakeline_contracts.blocker import Blocker


def envelope(store: Store, name: str | int, body: str, block_id: str | None, option: int | None) -> dict[str, Any]:
    """`name` is a task's id, or that of refused distress. Raises NotFound, Settled or UsageError."""
    task = tasks.find(store, name)
    if task and task.block and (block_id is None or block_id in task.block.message_ids):
        return _to_block(store, task, block_id or task.block.message_ids[0], body, option)
    if task and block_id is not None:
        raise _not_open(store, task, block_id)
    if reply := _to_distress(store, name, body, option):
        return reply
    if task is None and queues.is_entry_id(str(name)) and dead_letters.letters(store, [str(name)], longest=0):
        raise Settled(f"The refused message {name} no longer waits for an answer. Your answer was not sent.")
    if task is None and str(name).startswith(APPROVAL_PREFIX):
        raise NotFound(f"{cite(str(name))} is no task. An approval takes `wakeline allow` or `wakeline deny`.")
    if task is None:
        raise NotFound(f"Task {cite(str(name))} does not exist, so there is no block to answer.")
    if task.questions:
        raise _not_open(store, task, task.questions[-1].id)
    raise NotFound(f"Task {cite(task.id)} is {task.state}, so there is no block to answer.")


def lost_race(store: Store, sent: dict[str, Any], refusal: Refused) -> NotFound | None:
    """If an answer was refused because its question was settled just before it reached the worker, say by whom."""
    if refusal.reason != "stale-state":
        return None
    if "task" not in sent:
        return Settled(f"{refusal.detail} Your answer was not sent.")
    # If it is still open, one of the caller's own conditions failed.
    return unless_open(store, sent["task"]["id"], sent["task"]["expectedBlock"])


def unless_open(store: Store, task_id: str, block_id: str) -> NotFound | None:
    """Return the error that says what became of a question, unless it is the task's open one."""
    task = tasks.get(store, task_id)
    if task.block and block_id in task.block.message_ids:
        return None
    return _not_open(store, task, block_id)


def _not_open(store: Store, task: Task, block_id: str) -> NotFound:
    """Return the error that says what became of a question."""
    if block_id not in task.earlier_blocks and all(question.id != block_id for question in task.questions):
        return NotFound(f"Task {cite(task.id)} is {task.state} and has no block {cite(block_id)}.")
    sentence, settled_by = questions.ending(task, block_id, tasks.history_reader(store, task))
    return Settled(f"{sentence} Your answer was not sent.", by=settled_by)


def _to_block(store: Store, task: Task, block_id: str, body: str, option: int | None) -> dict[str, Any]:
    if option is not None:
        (view,) = tasks.views(store, [task])
        _check_option(view.blocker, option)
    # `expectedBlock` has the worker check again, since someone else's answer may be just ahead of this one.
    report = {"id": task.id, "state": "working", "expectedBlock": block_id, "option": option}
    return {"body": body, "task": report, "inReplyTo": block_id}


def _to_distress(store: Store, name: str | int, body: str, option: int | None) -> dict[str, Any] | None:
    found = tasks.refused_distress_about(store, name)
    if not found:
        return None
    if len(found) > 1 and len({(distress.sender, distress.text) for distress in found.values()}) > 1:
        raise UsageError(f"Several refused messages are about that task; name one of {', '.join(list(found)[:5])}.")
    letter_id, distress = found.popitem()
    if not distress.sender:
        raise UsageError("That distress has no known sender; see `wakeline blocked`, and use `wakeline send`.")
    if option is not None:
        raise UsageError("A refused message has no options to choose from; answer it in words.")
    return {
        "to": distress.sender,
        "subject": f"Answer to your refused message about task {cite(distress.task_id or distress.message_id)}",
        "body": body,
        "priority": "high",
        "inReplyTo": distress.message_id,
        "answersDistress": letter_id,
        "youWrote": distress.text,
    }


def _check_option(blocker: Blocker | None, option: int) -> None:
    try:
        answers.check_option(blocker.options if blocker else [], option)
    except Refusal as refusal:
        raise UsageError(refusal.detail) from None
