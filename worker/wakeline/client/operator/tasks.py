"""`Operator.tasks`: which there are, what is blocked, and what waits on what."""

from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pydantic import Field, PositiveInt

from wakeline.client import known_agents, prefixes, tasks
from wakeline.client.arguments import checked
from wakeline.client.envelopes import read_task_id
from wakeline.client.operator.agents import AgentView, agent_views
from wakeline.client.operator.approvals import ApprovalView, open_approvals
from wakeline.client.operator.distress import DistressView, distress_page
from wakeline.client.swarm import Swarm
from wakeline.client.task_filter import TaskFilter, matches, states_named
from wakeline.client.views import HistoryItem, TaskView, as_history_item
from wakeline.errors import NotFound
from wakeline.rules.records import Task
from wakeline.rules.tasks import blocks
from wakeline.store import meta, stats, task_search
from wakeline.store import tasks as task_store
from wakeline.text import cite
from wakeline.timestamps import Timestamp, moment, ms
from wakeline_contracts.base import Written
from wakeline_contracts.states import TERMINAL, TaskState

_VIEWS_AT_ONCE = 32  # each may need a large blocker from the history
_AWAITED_NAMED = 5


class TaskPage(Written):
    """A page of tasks, the latest to move first. They come without their histories."""

    now: datetime
    total: int = Field(description="How many match, on all pages; at least so many, if it is not exact.")
    total_is_exact: bool = Field(
        description="False if a search stopped counting, past 1,000 matches and this page. More may match then."
    )
    tasks: list[TaskView]


class TaskExplanation(Written):
    task: TaskView
    waits_for: list[str] = Field(description="The agents whose turn it is. Tasks are in `task.waitingOn`.")
    why: str
    assignee: AgentView


class Blocked(Written):
    """A page of what is stuck, oldest first."""

    now: datetime
    tasks: list[TaskView]
    distress: list[DistressView]
    total_tasks: int
    total_distress: int
    approvals: list[ApprovalView] = []
    total_approvals: int = 0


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
        """Return the waiting tasks, the refused distress and the open approvals, oldest first.

        Args:
            page: Which page, from 1.
            size: The most tasks on a page, and the most of each of the others.
        """
        store = self._swarm.store
        start, end = (page - 1) * size, page * size
        totals = stats.totals(store)
        listed = task_store.find(store, task_store.waiting_ids(store, start, size))
        waiting = [task for task in listed if task and task.block]  # one may have moved on between the two reads
        approvals = open_approvals(self._swarm)
        return Blocked(
            now=moment(totals.now),
            tasks=tasks.views(store, waiting),
            distress=distress_page(store, page, size).distress,
            total_tasks=totals.waiting,
            total_distress=totals.distress,
            approvals=approvals[start:end],
            total_approvals=len(approvals),
        )

    def explain(self, task_id: str | int) -> TaskExplanation:
        """Say whom a task waits for, and why its assignee is or is not being woken. Raises NotFound."""
        task = tasks.get(self._swarm.store, task_id)
        (view,) = tasks.views(self._swarm.store, [task])
        (assignee,) = agent_views(self._swarm, [task.assignee], episodes=1)
        waits_for, why = _whose_turn(task, view, self._swarm.operator)
        return TaskExplanation(task=view, waits_for=waits_for, why=why, assignee=assignee)

    def exists(self, task_id: str | int) -> bool:
        """Whether a task has exactly this id."""
        return tasks.find(self._swarm.store, task_id) is not None

    def ids_starting_with(self, prefix: str) -> Sequence[str]:
        """Return the long ids that `prefix` may stand for."""
        return sorted(prefixes.completions(self._swarm.store, "tasks", read_task_id(prefix) or ""))

    def full_id(self, prefix: str) -> str:
        """Return the id of the task that has this id, or else of the only one whose long id starts with it.

        Raises:
            NotFound: There is no such task, or there are several, which it names.
        """
        if task := tasks.find(self._swarm.store, prefix):
            return task.id
        ids = self.ids_starting_with(prefix)
        if not ids:
            raise tasks.missing(prefix)
        if len(ids) > 1:
            raise prefixes.ambiguous(prefix, [repr(task_id) for task_id in ids])
        return ids[0]

    def entry(self, task_id: str | int, index: int) -> HistoryItem:
        """Return one entry of a task's history, counting from 0. Raises NotFound."""
        task = tasks.get(self._swarm.store, task_id)
        if entry := tasks.history_reader(self._swarm.store, task)(index):
            return as_history_item(index, entry)
        raise NotFound(f"The history of task {cite(task.id)} has no entry {index}.")

    def deadlocks(self, limit: int = 50, *, through: str | None = None) -> list[Deadlock]:
        """Return up to `limit` cycles of tasks that wait on each other: all, or those `through` one task."""
        cycles = [cycle for cycle in task_store.deadlocks(self._swarm.store) if through is None or through in cycle]
        return [Deadlock(task_ids=cycle) for cycle in cycles[:limit]]

    def open_ids(self, agent: str, limit: int = 50) -> list[str]:
        """Return the ids of up to `limit` of an agent's open tasks. Raises NotFound if there is no such agent."""
        return task_store.open_ids(self._swarm.store, known_agents.present_or_former(self._swarm, agent), limit)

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

    # Last, since below it `list` would mean this method and not the type.
    @checked
    def list(
        self,
        page: PositiveInt = 1,
        size: PositiveInt = 50,
        *,
        state: str | Sequence[str] = "open",
        agent: str | None = None,
        older_than: timedelta | datetime | None = None,
        since: timedelta | datetime | None = None,
        search: str = "",
        party: str | None = None,
    ) -> TaskPage:
        """Return the tasks that pass every filter, the latest to move first.

        Args:
            page: Which page, from 1.
            size: The most tasks on a page.
            state: One or several states, in any spelling, or `open`, `waiting` or `all`.
            agent: Only those assigned to this agent.
            older_than: Only those that entered their state by then: a length of time before now, or a time.
                A time with no offset is UTC.
            since: Only those that entered their state since then.
            search: Words that must all be in the brief's subject or body, in any letter case. Past 1,000 matches and
                the page, counting stops: `total` is then a lower bound, and `total_is_exact` is false.
            party: Only those that this agent assigned, is assigned or was asked about. The operator is a party to all.

        Raises:
            NotFound: There is no such agent.
            UsageError: There is no such state.
        """
        swarm, store = self._swarm, self._swarm.store
        now = meta.now(store)
        wanted = TaskFilter(
            states=states_named([state] if isinstance(state, str) else state),
            assignee=None if agent is None else known_agents.present_or_former(swarm, agent),
            party=None if party is None or swarm.is_operator(party) else swarm.address(party),
            earliest=_time_before(now, since),
            latest=_time_before(now, older_than),
            words=search,
        )
        found = matches(store, wanted, page * size)
        on_page = task_search.whole_tasks(store, found.first_ids[(page - 1) * size :])
        shown = [task for task in on_page if wanted.admits(task)]  # one may have moved on between the two reads
        views = []
        for start in range(0, len(shown), _VIEWS_AT_ONCE):
            views += tasks.views(store, shown[start : start + _VIEWS_AT_ONCE])
        return TaskPage(now=moment(now), total=found.total, total_is_exact=found.total_is_exact, tasks=views)


def _time_before(now: Timestamp, when: timedelta | datetime | None) -> Timestamp | None:
    if when is None:
        return None
    if isinstance(when, timedelta):
        return now - ms(when.total_seconds())
    return ms(when.replace(tzinfo=when.tzinfo or UTC).timestamp())


def _whose_turn(task: Task, view: TaskView, operator: str) -> tuple[list[str], str]:
    """Return the agents that a task waits for, and a sentence that says for what."""
    if task.state in TERMINAL:
        return [], "It has ended, and waits for nobody."
    if task.block is None:
        step = "start" if task.state == "submitted" else "finish"
        return [task.assignee], f"It waits for {task.assignee} to {step} it."
    if pending := task.block.pending:
        named = ", ".join(f"task {cite(task_id)}" for task_id in pending[:_AWAITED_NAMED])
        if len(pending) > _AWAITED_NAMED:
            named += f" and {len(pending) - _AWAITED_NAMED:,} more"
        return [], f"It waits for {named} to end. That, or an answer, wakes {task.assignee}."
    if view.blocker and view.blocker.waiting_on:
        return [task.assignee], f"The tasks that it waited on have ended, so it waits for {task.assignee} to go on."
    asked = [agent for agent in task.asked if blocks.was_put_to(task.block, agent) and agent != operator]
    answerers = [*asked, operator]
    return answerers, f"It waits for an answer from {' or '.join(answerers)}, which wakes {task.assignee}."


def _awaited(task: Task | None) -> list[str]:
    return task.block.pending if task and task.block else []


def _node(task_id: str, task: Task | None, levels: dict[str, int]) -> WaitNode:
    if task is None:
        return WaitNode(id=task_id, state=None, assignee=None, level=levels[task_id], waits_on=[])
    waits_on = [other for other in _awaited(task) if other in levels]
    return WaitNode(id=task_id, state=task.state, assignee=task.assignee, level=levels[task_id], waits_on=waits_on)
