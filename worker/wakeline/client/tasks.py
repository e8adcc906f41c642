"""Reads tasks, and the distress that never became one."""

from collections.abc import Iterator, Sequence

from wakeline.client.views import DistressView, TaskView, as_blocker, as_history_item, moment_or_none
from wakeline.errors import NotFound
from wakeline.rules.parse.task import task_id_text
from wakeline.rules.records import Distress, Task
from wakeline.store import dead_letters as dead
from wakeline.store import lookups
from wakeline.store.redis.link import Store
from wakeline.text import cite
from wakeline.timestamps import moment

HISTORY_SHOWN = 100
_DISTRESS_PAGE = 5_000


def find(store: Store, task_id: str | int) -> Task | None:
    return lookups.tasks(store, [task_id_text(task_id) or ""])[0]


def get(store: Store, task_id: str | int) -> Task:
    if task := find(store, task_id):
        return task
    raise missing(task_id)


def missing(task_id: str | int) -> NotFound:
    return NotFound(f"There is no task {cite(str(task_id))}; check the id.")


def story(store: Store, task: Task, limit: int = HISTORY_SHOWN) -> TaskView:
    """Return the task with its brief and the latest of its history, `limit` entries in all."""
    latest = range(max(1, task.entries - limit + 1), task.entries)
    entries = lookups.history(store, [(task.id, index) for index in (0, *latest)])
    history = [as_history_item(entry) for entry in entries if entry]
    return views(store, [task])[0].model_copy(update={"history": history, "omitted": task.entries - len(entries)})


def views(store: Store, tasks: Sequence[Task]) -> list[TaskView]:
    blockers = {task.id: task.block.blocker for task in tasks if task.block}
    large = [(task.id, task.block.entry) for task in tasks if task.block and not task.block.blocker]
    for (task_id, _), entry in zip(large, lookups.history(store, large), strict=True):
        blockers[task_id] = entry.blocker if entry else None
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
            blocker=as_blocker(blockers.get(task.id)),
            block_id=task.block.message_ids[0] if task.block else None,
            waiting_on=task.block.pending if task.block else [],
        )
        for task in tasks
    ]


def refused_distress(store: Store, page_size: int = _DISTRESS_PAGE) -> Iterator[tuple[str, Distress]]:
    """Yield it oldest first, each with its dead letter's id."""
    start = "-"
    while page := dead.distress(store, page_size, start):
        yield from page.items()
        start = f"({next(reversed(page))}"


def distress_view(letter_id: str, distress: Distress) -> DistressView:
    return DistressView(
        dead_letter_id=letter_id,
        at=moment(distress.at),
        sender=distress.sender,
        task_id=distress.task_id,
        reason=distress.reason,
        detail=distress.detail,
        text=distress.text,
    )
