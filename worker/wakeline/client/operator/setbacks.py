"""`Operator.setbacks`: the tasks that have stalled or ended badly, until they go on, are retried or are dismissed."""

from pydantic import Field, PositiveInt

from wakeline.client import tasks
from wakeline.client.arguments import checked
from wakeline.client.swarm import Swarm
from wakeline.client.views import HistoryItem, TaskView, as_history_item
from wakeline.rules.records import Task
from wakeline.store import Store
from wakeline.store import tasks as task_store
from wakeline_contracts.base import Written

_HISTORY_SEARCHED = 20


class Setback(Written):
    task: TaskView
    report: HistoryItem | None = Field(description="The one that ended it. None if much has been said since.")
    stall: str = Field(description="If it is still open, what the operator was told.")


class SetbackPage(Written):
    total: int
    setbacks: list[Setback]


class Setbacks:
    def __init__(self, swarm: Swarm) -> None:
        self._store = swarm.store

    @checked
    def list(self, page: PositiveInt = 1, size: PositiveInt = 20) -> SetbackPage:
        """Return them newest first."""
        ids, total = task_store.setbacks(self._store, (page - 1) * size, size)
        listed = [task for task in task_store.find(self._store, ids) if task]
        setbacks = [
            Setback(task=view, report=_latest_report(self._store, task), stall=task.stall)
            for task, view in zip(listed, tasks.views(self._store, listed), strict=True)
        ]
        return SetbackPage(total=total, setbacks=setbacks)

    def dismiss(self, task_id: str | int) -> bool:
        """Take a task off this list, until it has a new setback. Returns whether it was listed. Raises NotFound."""
        return task_store.unlist_setback(self._store, tasks.get(self._store, task_id).id)


def _latest_report(store: Store, task: Task) -> HistoryItem | None:
    history = tasks.history_reader(store, task)
    for index in reversed(range(task.entries)[-_HISTORY_SEARCHED:]):
        entry = history(index)
        if entry and entry.kind in ("failed", "closed"):
            return as_history_item(index, entry)
    return None
