"""The console's pages."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Query, Request, Response

from wakeline.client.operator.tasks import Blocked, DistressView
from wakeline.client.views import TaskView
from wakeline.digests import prompt
from wakeline.errors import NotFound, UsageError
from wakeline.web.caller import operator_of
from wakeline.web.console import chart, wait_graph
from wakeline.web.console.pages import render

router = APIRouter(include_in_schema=False)

Page = Annotated[int, Query(ge=1, le=10**9)]

_PAGE_SIZE = 25


class _Card(NamedTuple):
    kind: Literal["block", "distress"]
    at: datetime
    item: TaskView | DistressView


@router.get("/")
def needs_you(request: Request, page: Page = 1) -> Response:
    operator = operator_of(request)
    found = operator.tasks.blocked(page, _PAGE_SIZE)
    return render(
        request,
        "home",
        now=found.now,
        stuck=_oldest_first(found),
        approvals=found.approvals,
        total=found.total_tasks + found.total_distress + found.total_approvals,
        number=page,
        more=max(found.total_tasks, found.total_distress, found.total_approvals) > page * _PAGE_SIZE,
        deadlocks=operator.tasks.deadlocks(_PAGE_SIZE),
        troubled=operator.agents.troubled(_PAGE_SIZE),
        channels=operator.channels.list(),
        worker_alive=operator.stats.worker_alive(),
        everyone_paused=operator.agents.everyone_paused(),
        charts=chart.last_day(operator.stats.hourly()),
    )


@router.get("/task")
def task(request: Request, task_id: Annotated[str, Query(alias="id")] = "") -> Response:
    operator = operator_of(request)
    try:
        found = operator.task(task_id)
        graph = operator.tasks.wait_graph(task_id)
    except NotFound as error:
        return render(request, "missing", 404, error=str(error))
    return render(request, "task", task=found, now=operator.swarm.now, graph=wait_graph.draw(graph))


@router.get("/dead")
def dead(
    request: Request, sender: Annotated[str, Query(alias="from")] = "", reason: str = "", page: Page = 1
) -> Response:
    operator = operator_of(request)
    try:
        found = operator.dead_letters.list(page, _PAGE_SIZE, sender=sender or None, reason=reason or None)
    except UsageError as error:
        return render(request, "missing", 400, error=str(error))
    return render(
        request,
        "dead",
        found=found,
        sender=sender,
        reason=reason,
        now=operator.swarm.now,
        number=page,
        more=found.total > page * _PAGE_SIZE,
    )


@router.get("/letter")
def letter(request: Request, letter_id: Annotated[str, Query(alias="id")] = "") -> Response:
    try:
        found = operator_of(request).dead_letters.show(letter_id)
    except (NotFound, UsageError) as error:
        return render(request, "missing", 404, error=str(error))
    return render(request, "letter", letter=found, draft=None, error="")


@router.get("/log")
def log(request: Request, episode: str = "") -> Response:
    try:
        passages = operator_of(request).logs.of_episode(episode)
    except (NotFound, UsageError) as error:
        return render(request, "missing", 404, error=str(error))
    return render(request, "log", episode_id=episode, passages=passages)


@router.get("/agents")
def agents(request: Request, page: Page = 1) -> Response:
    operator = operator_of(request)
    found = operator.agents.list(page, _PAGE_SIZE, episodes=3)
    return render(
        request,
        "agents",
        agents=found.agents,
        everyone_paused=operator.agents.everyone_paused(),
        now=operator.swarm.now,
        number=page,
        more=found.total > page * _PAGE_SIZE,
    )


@router.get("/agent")
def agent(request: Request, name: str = "") -> Response:
    operator = operator_of(request)
    try:
        found = operator.agents.explain(name, episodes=20)
    except NotFound as error:
        return render(request, "missing", 404, error=str(error))
    return render(
        request,
        "agent",
        agent=found,
        digest=operator.agents.inbox(name),
        headline=prompt.headline,
        open_tasks=operator.tasks.open_ids(name),
        now=operator.swarm.now,
    )


def _oldest_first(found: Blocked) -> list[_Card]:
    cards = [_Card("block", task.since, task) for task in found.tasks]
    cards += [_Card("distress", distress.at, distress) for distress in found.distress]
    return sorted(cards, key=lambda card: card.at)
