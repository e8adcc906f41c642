"""The console's pages."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from wakeline.client import dead_letters, tasks
from wakeline.client import operator as oversight
from wakeline.digests import prompt, select
from wakeline.errors import NotFound, UsageError
from wakeline.store import lookups, stats
from wakeline.web.caller import swarm_of
from wakeline.web.console import chart, wait_graph
from wakeline.web.console.pages import render

router = APIRouter(include_in_schema=False)

Page = Annotated[int, Query(ge=1, le=10**9)]

_PAGE_SIZE = 25


@router.get("/")
def needs_you(request: Request, page: Page = 1) -> Response:
    swarm = swarm_of(request)
    store, found = swarm.store, oversight.blocked(swarm, page, _PAGE_SIZE)
    stuck = [("block", task.since, task) for task in found.tasks] + [("distress", d.at, d) for d in found.distress]
    return render(
        request,
        "home",
        now=found.now,
        stuck=sorted(stuck, key=lambda item: item[1]),
        total=found.total_tasks + found.total_distress,
        number=page,
        more=max(found.total_tasks, found.total_distress) > page * _PAGE_SIZE,
        deadlocks=lookups.deadlocks(store, _PAGE_SIZE),
        troubled=oversight.explain_agents(swarm, lookups.troubled_agents(store)[:_PAGE_SIZE], episodes=1),
        worker_alive=oversight.worker_alive(stats.totals(store)),
        everyone_paused="*" in lookups.paused(store),
        charts=chart.last_day(stats.last_day(store)),
    )


@router.get("/task")
def task(request: Request, task_id: Annotated[str, Query(alias="id")] = "") -> Response:
    store = swarm_of(request).store
    try:
        found = tasks.get(store, task_id)
    except NotFound as error:
        return render(request, "missing", 404, error=str(error))
    now = oversight.now(swarm_of(request))
    return render(request, "task", task=tasks.story(store, found), now=now, graph=wait_graph.around(store, found))


@router.get("/dead")
def dead(
    request: Request, sender: Annotated[str, Query(alias="from")] = "", reason: str = "", page: Page = 1
) -> Response:
    swarm = swarm_of(request)
    try:
        found = dead_letters.page(swarm, dead_letters.Filter(sender, reason), page, _PAGE_SIZE)
    except UsageError as error:
        return render(request, "missing", 400, error=str(error))
    more, now = found.total > page * _PAGE_SIZE, oversight.now(swarm)
    return render(request, "dead", found=found, sender=sender, reason=reason, number=page, more=more, now=now)


@router.get("/letter")
def letter(request: Request, letter_id: Annotated[str, Query(alias="id")] = "") -> Response:
    try:
        return render(request, "letter", letter=dead_letters.show(swarm_of(request), letter_id), draft=None, error="")
    except (NotFound, UsageError) as error:
        return render(request, "missing", 404, error=str(error))


@router.get("/agents")
def agents(request: Request, page: Page = 1) -> Response:
    swarm = swarm_of(request)
    names = oversight.known_agents(swarm)
    return render(
        request,
        "agents",
        agents=oversight.explain_agents(swarm, names[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE], episodes=3),
        everyone_paused="*" in lookups.paused(swarm.store),
        now=oversight.now(swarm),
        number=page,
        more=len(names) > page * _PAGE_SIZE,
    )


@router.get("/agent")
def agent(request: Request, name: str = "") -> Response:
    swarm = swarm_of(request)
    try:
        address = swarm.address(name)
    except NotFound as error:
        return render(request, "missing", 404, error=str(error))
    return render(
        request,
        "agent",
        agent=oversight.explain_agents(swarm, [address], episodes=20)[0],
        digest=select.collect(swarm.store, address),
        headline=prompt.headline,
        open_tasks=lookups.open_task_ids(swarm.store, address, 50),
        now=oversight.now(swarm),
    )
