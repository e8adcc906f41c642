"""`Operator.tasks`: what is blocked, and what waits on what."""

from collections import deque
from datetime import datetime
from itertools import islice

from pydantic import Field, PositiveInt

from wakeline.client import tasks
from wakeline.client.arguments import checked
from wakeline.client.swarm import Swarm
from wakeline.client.views import TaskView
from wakeline.rules.records import Distress, Task
from wakeline.store import dead_letters, stats
from wakeline.store import tasks as task_store
from wakeline.timestamps import moment
from wakeline_contracts.base import Written
from wakeline_contracts.states import TaskState


class DistressView(Written):
    """A block or a failure that was refused, and so never became a task's state."""

    dead_letter_id: str
    at: datetime
    sender: str = Field(alias="from")
    task_id: str | None
    reason: str
    detail: str
    text: str
    times: int = Field(description="How often it has been sent.")


class Blocked(Written):
    """A page of what is stuck, oldest first."""

    now: datetime
    tasks: list[TaskView]
    distress: list[DistressView]
    total_tasks: int
    total_distress: int


class Deadlock(Written):
    task_ids: list[str] = Field(description="Each waits on the next, and the last on the first.")


class WaitNode(Written):
    id: str
    state: TaskState | None = Field(description="None if it is waited on but does not exist.")
    assignee: str | None
    level: int = Field(description="0 for the centre, 1 for what that waits on, -1 for what waits on it, and so on.")
    waits_on: list[str] = Field(description="Only tasks that are in the graph.")


class WaitGraph(Written):
    nodes: list[WaitNode] = Field(description="The centre, then the others from near to far.")
    complete: bool


class Tasks:
    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    @checked
    def blocked(self, page: PositiveInt = 1, size: PositiveInt = 50) -> Blocked:
        """Return the waiting tasks and the refused distress, oldest first.

        Args:
            page: Which page, from 1.
            size: The most tasks on a page, and the most distress.
        """
        store = self._swarm.store
        start, end = (page - 1) * size, page * size
        totals = stats.totals(store)
        listed = task_store.find(store, task_store.waiting_ids(store, start, size))
        waiting = [task for task in listed if task and task.block]  # one may have moved on between the two reads
        distress = dict(islice(tasks.refused_distress(store, expected=end), start, end))
        times = dead_letters.times_sent(store, list(distress))
        return Blocked(
            now=moment(totals.now),
            tasks=tasks.views(store, waiting),
            distress=list(map(_distress_view, distress, distress.values(), times)),
            total_tasks=totals.waiting,
            total_distress=totals.distress,
        )

    def deadlocks(self, limit: int = 50) -> list[Deadlock]:
        """Return up to `limit` cycles of tasks that wait on each other."""
        return [Deadlock(task_ids=cycle) for cycle in task_store.deadlocks(self._swarm.store, limit)]

    def open_ids(self, agent: str, limit: int = 50) -> list[str]:
        """Return the ids of up to `limit` of an agent's open tasks. Raises NotFound if there is no such agent."""
        return task_store.open_ids(self._swarm.store, self._swarm.address(agent), limit)

    def wait_graph(self, task_id: str | int, limit: int = 24) -> WaitGraph:
        """Return the tasks that a task waits on and those that wait on it, directly or not.

        Args:
            task_id: The task at the centre.
            limit: The most tasks to return. The nearest are kept.

        Raises:
            NotFound: There is no such task.
        """
        store = self._swarm.store
        centre = tasks.get(store, task_id)
        levels = {centre.id: 0}
        found: dict[str, Task | None] = {}
        complete = True
        queue = deque([centre.id])
        while queue:
            name = queue.popleft()
            (found[name],) = task_store.find(store, [name])
            below = [(other, levels[name] + 1) for other in _awaited(found[name])]
            above = [(other, levels[name] - 1) for other in task_store.dependants(store, name)]
            for other, level in below + above:
                if other in levels:
                    continue
                if len(levels) < limit:
                    levels[other] = level
                    queue.append(other)
                else:
                    complete = False
        return WaitGraph(nodes=[_node(name, task, levels) for name, task in found.items()], complete=complete)


def _awaited(task: Task | None) -> list[str]:
    return task.block.pending if task and task.block else []


def _node(task_id: str, task: Task | None, levels: dict[str, int]) -> WaitNode:
    if task is None:
        return WaitNode(id=task_id, state=None, assignee=None, level=levels[task_id], waits_on=[])
    waits_on = [other for other in _awaited(task) if other in levels]
    return WaitNode(id=task_id, state=task.state, assignee=task.assignee, level=levels[task_id], waits_on=waits_on)


def _distress_view(letter_id: str, distress: Distress, times: int) -> DistressView:
    return DistressView(
        dead_letter_id=letter_id,
        at=moment(distress.at),
        sender=distress.sender,
        task_id=distress.task_id,
        reason=distress.reason,
        detail=distress.detail,
        text=distress.text,
        times=times,
    )
