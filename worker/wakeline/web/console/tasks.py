"""The list of tasks, one task's page, and the forms that give out and steer work."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from wakeline.client.operator import Operator
from wakeline.client.views import HistoryItem, TaskView
from wakeline.errors import NotFound, Settled, UsageError
from wakeline.text import cite
from wakeline.web.caller import operator_of
from wakeline.web.console.actions import Field, Outcome, Sent, Text
from wakeline.web.console.pages import go_to, render, with_query
from wakeline.web.console.paging import paged
from wakeline_contracts.states import STATES, TERMINAL

router = APIRouter(include_in_schema=False)

TaskId = Annotated[str, Query(alias="id")]

_PAGE_SIZE = 25
_NAMES_OFFERED = 500


@router.get("/tasks")
def tasks(request: Request, state: str = "open", agent: str = "", search: str = "") -> Response:
    operator = operator_of(request)
    fetch = partial(operator.tasks.list, state=state, agent=agent.strip() or None, search=search)
    listing, error = None, ""
    try:
        listing = paged(request, fetch, lambda found: found.total, _PAGE_SIZE)
    except (NotFound, UsageError) as mistake:  # the filters stay on the page, to be mended
        error = str(mistake)
    return render(
        request,
        "tasks",
        listing=listing,
        error=error,
        named=operator.task(search, history=1) if search.strip() and operator.tasks.exists(search) else None,
        states=["open", "waiting", "all", *STATES],
        names=_assignable(operator),
    )


@router.get("/task")
def task(request: Request, task_id: TaskId = "") -> Response:
    operator = operator_of(request)
    if (whole_id := operator.tasks.full_id(task_id)) != task_id:
        return go_to(request, _page_of(whole_id))
    found = operator.task(task_id)
    return render(
        request,
        "task",
        task=found,
        has_ended=found.state in TERMINAL,
        ending=_ending(found),
        question=operator.questions.of_task(task_id),
        why=operator.tasks.explain(task_id).why,
        approvals=[approval for approval in operator.approvals.list() if task_id in approval.task_ids],
        graph=operator.tasks.wait_graph(task_id),
        deadlocks=operator.tasks.deadlocks(through=task_id),
        names=_assignable(operator),
    )


@router.get("/entry")
def entry(request: Request, task_id: TaskId = "", index: int = 0) -> Response:
    return render(request, "entry", task_id=task_id, item=operator_of(request).tasks.entry(task_id, index))


@router.post("/assign")
def assign(action: Sent, to: Field = "", text: Text = "", task: Field = "") -> Response:
    operator, task_id = action.operator, task.strip() or None

    def act(message_id: str) -> Outcome:
        if not text.strip():
            raise UsageError("The brief is empty.")
        if task_id and operator.tasks.exists(task_id):  # assigning it again would hand it over
            raise UsageError(f"Task {cite(task_id)} exists; choose another id, or leave it out.")
        assignee = operator.swarm.address(to)
        result = operator.assign(task_id, assignee, text, messageId=message_id)
        return Outcome.of(result, f"Assigned task {cite(result.task_id or '')} to {assignee}.")

    return action.reply(action.once(act, f"new task {task_id}" if task_id else ""))


@router.post("/hand-over")
def hand_over(action: Sent, task: Field, seen: Field, to: Field = "", text: Text = "") -> Response:
    """`seen` is the assignee that the page showed."""
    operator = action.operator

    def act(message_id: str) -> Outcome:
        assignee = operator.swarm.address(to)
        present = _still_open(operator, task).assignee
        if present == assignee:
            raise UsageError(f"Task {cite(task)} is already {assignee}'s.")
        if present != seen:
            raise Settled(f"Task {cite(task)} has just been handed over to {present}, so this was not sent.")
        return Outcome.of(operator.assign(task, assignee, text, messageId=message_id), "Done.")  # its warning says what

    return action.reply(action.once(act, f"hand over {task}"))


@router.post("/cancel")
def cancel(action: Sent, task: Field, text: Text = "") -> Response:
    def act(message_id: str) -> Outcome:
        _still_open(action.operator, task)
        return Outcome.of(action.operator.cancel(task, text, messageId=message_id), f"Canceled task {cite(task)}.")

    return action.reply(action.once(act, f"cancel {task}"))


@router.post("/retry")
def retry(action: Sent, task: Field, seen: Field = "", to: Field = "", text: Text = "") -> Response:
    """`seen` is the latest retry that the page showed."""
    operator = action.operator

    def act(message_id: str) -> Outcome:
        ended = operator.task(task, history=1)
        if ended.retried_as and ended.retried_as != seen:
            raise Settled(f"Task {cite(task)} has just been retried as {cite(ended.retried_as)}.")
        assignee = operator.swarm.address(to.strip() or ended.assignee)
        result = operator.retry(task, text, to=assignee, messageId=message_id)
        return Outcome.of(result, f"Retried task {cite(task)} as {cite(result.task_id or '')}.")

    return action.reply(action.once(act, f"retry {task}"))


@router.post("/write")
def write(action: Sent, task: Field, to: Field, text: Text = "") -> Response:
    operator = action.operator

    def act(message_id: str) -> Outcome:
        if not text.strip():
            raise UsageError("The message is empty.")
        about = {"subject": f"About task {cite(task)}", "task": {"id": task}}
        result = operator.send(about, to=operator.swarm.address(to), body=text, messageId=message_id)
        return Outcome.of(result, f"Sent to {to}.")

    return action.reply(action.once(act))


def _still_open(operator: Operator, task_id: str) -> TaskView:
    found = operator.task(task_id, history=1)
    if found.state in TERMINAL:
        raise Settled(f"Task {cite(task_id)} is already {found.state}.")
    return found


def _ending(found: TaskView) -> HistoryItem | None:
    return next((item for item in reversed(found.history) if item.kind in ("closed", "failed")), None)


def _assignable(operator: Operator) -> list[str]:
    names = sorted(operator.swarm.policy.roster.agents) or operator.agents.names()
    return [name for name in names if name != operator.swarm.operator][:_NAMES_OFFERED]


def _page_of(task_id: str) -> str:
    return with_query("/task", id=task_id)
