"""`Operator.failures`: the failed tasks that nobody has retried or dismissed."""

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


class Failure(Written):
    task: TaskView
    report: HistoryItem | None = Field(description="The latest that failed it. None if much has been said since.")


class FailurePage(Written):
    total: int
    failures: list[Failure]


class Failures:
    def __init__(self, swarm: Swarm) -> None:
        self._store = swarm.store

    @checked
    def list(self, page: PositiveInt = 1, size: PositiveInt = 20) -> FailurePage:
        """Return them newest first."""
        ids, total = task_store.listed_failures(self._store, (page - 1) * size, size)
        failed = [task for task in task_store.find(self._store, ids) if task]
        failures = [
            Failure(task=view, report=_latest_report(self._store, task))
            for task, view in zip(failed, tasks.views(self._store, failed), strict=True)
        ]
        return FailurePage(total=total, failures=failures)

    def dismiss(self, task_id: str | int) -> bool:
        """Take a task off this list, until it fails anew. Returns whether it was listed. Raises NotFound."""
        return task_store.unlist_failure(self._store, tasks.get(self._store, task_id).id)


def _latest_report(store: Store, task: Task) -> HistoryItem | None:
    history = tasks.history_reader(store, task)
    for index in reversed(range(task.entries)[-_HISTORY_SEARCHED:]):
        entry = history(index)
        if entry and entry.kind == "failed":
            return as_history_item(index, entry)
    return None
