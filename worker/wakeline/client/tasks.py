"""Reads tasks, and the distress that never became one."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from wakeline.client.envelopes import read_task_id
from wakeline.client.views import TaskView, as_history_item, as_remote, as_spending, moment_or_none
from wakeline.errors import NotFound
from wakeline.rules.records import Distress, Task
from wakeline.rules.tasks import naming, questions
from wakeline.store import Store
from wakeline.store import dead_letters as dead
from wakeline.store import tasks as task_store
from wakeline.text import cite
from wakeline.timestamps import moment
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.digest import Brief

_DISTRESS_PAGE = 5_000
_LETTERS = "abcdefghjkmnpqrstuvwxyz"  # without those that pass for 0 or 1
_SHORT_ID = [_LETTERS] + [_LETTERS + "23456789"] * 6  # a letter first, so that nothing reads it as a number


def find(store: Store, task_id: str | int) -> Task | None:
    """A task that was given no id is also found by the id of its first message, if no other task shares that."""
    name = read_task_id(task_id) or ""
    (task,) = task_store.find(store, [name])
    if task:
        return task
    named = [each for each in task_store.find(store, task_store.named_after(store, name)) if each]
    named = [each for each in named if naming.first_message_id(each) == name]
    return named[0] if len(named) == 1 else None


def history_reader(store: Store, task: Task) -> questions.History:
    return lambda index: task_store.history(store, [(task.id, index)])[0]


def get(store: Store, task_id: str | int) -> Task:
    if task := find(store, task_id):
        return task
    raise missing(task_id)


def missing(task_id: str | int) -> NotFound:
    return NotFound(f"There is no task {cite(str(task_id))}; check the id.")


def brief(store: Store, task: Task) -> Brief:
    (first,) = task_store.history(store, [(task.id, 0)])
    if first is None:
        return Brief(subject=task.subject, body="")
    return Brief(subject=first.subject, body=first.body)


def with_reason(task: Task, original: Brief, reason: str) -> Brief:
    """Return the brief of a retry. The reason goes first, since a prompt cuts a long brief short."""
    body = f"Why task {cite(task.id)} is tried again: {reason.strip()}\n\n{original.body}".rstrip()
    return Brief(subject=original.subject or task.subject, body=body)


def free_retry_id(store: Store, task: Task) -> str:
    name, number = f"{task.id}-retry", 1
    while find(store, name):
        number += 1
        name = f"{task.id}-retry{number}"
    return name


def free_short_id(store: Store, seed: str) -> str:
    """Make up an id that no task has. One seed gives one id while that is free, so a resend names the same task."""
    while True:
        digest = sha256(seed.encode()).digest()
        name = "".join(alphabet[byte % len(alphabet)] for alphabet, byte in zip(_SHORT_ID, digest, strict=False))
        if not find(store, name):
            return name
        seed = digest.hex()


def with_history(store: Store, task: Task, limit: int) -> TaskView:
    """Return the task with its brief and the latest of its history, `limit` entries in all."""
    latest = range(max(1, task.entries - limit + 1), task.entries)
    indexes = [0, *latest]
    entries = task_store.history(store, [(task.id, index) for index in indexes])
    history = [as_history_item(index, entry) for index, entry in zip(indexes, entries, strict=True) if entry]
    (view,) = views(store, [task])
    return view.model_copy(update={"history": history, "omitted": task.entries - len(entries)})


def views(store: Store, tasks: Sequence[Task]) -> list[TaskView]:
    blockers = _blockers(store, tasks)
    return [
        TaskView(
            id=task.id,
            state=task.state,
            subject=task.subject,
            originator=task.originator,
            assignee=task.assignee,
            asked=task.asked,
            since=moment(task.since),
            expires_at=moment_or_none(task.expires_at),
            blocker=blockers.get(task.id),
            earlier=questions.described(questions.unanswered(task), history_reader(store, task)),
            block_id=task.block.message_ids[0] if task.block else None,
            waiting_on=task.block.pending if task.block else [],
            last_words=bool(task.block and task.block.is_last_words),
            spent=as_spending(task.spent),
            remote=as_remote(task.remote),
            retry_of=task.retry_of,
            retried_as=task.retried_as,
        )
        for task in tasks
    ]


def _blockers(store: Store, tasks: Sequence[Task]) -> dict[str, Blocker]:
    """Return the blockers by task id. One that is too large for its task is kept only in the history."""
    blockers = {task.id: task.block.blocker for task in tasks if task.block}
    large = [(task.id, task.block.entry) for task in tasks if task.block and not task.block.blocker]
    for (task_id, _), entry in zip(large, task_store.history(store, large), strict=True):
        if entry:
            blockers[task_id] = entry.blocker
    return {task_id: blocker.for_readers() for task_id, blocker in blockers.items() if blocker}


def refused_distress(store: Store, expected: int = _DISTRESS_PAGE) -> Iterator[tuple[str, Distress]]:
    """Yield it oldest first, each with its dead letter's id. `expected` is how many the caller means to take."""
    start = "-"
    while page := dead.distress(store, min(expected, _DISTRESS_PAGE), start):
        yield from page.items()
        last_id = next(reversed(page))
        start = f"({last_id}"


def refused_distress_about(store: Store, name: str | int) -> dict[str, Distress]:
    """Return the distress whose task or dead letter has this id, oldest first, by dead letter."""
    wanted = read_task_id(name)
    return {key: distress for key, distress in refused_distress(store) if wanted in (key, distress.task_id)}
