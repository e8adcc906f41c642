"""The agents: how each stands, its log and its cost, and pausing, stopping and resuming it."""

from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Request, Response

from wakeline.digests import prompt
from wakeline.errors import NotFound
from wakeline.web.caller import operator_of
from wakeline.web.console.actions import Field, Outcome, Sent
from wakeline.web.console.pages import render
from wakeline.web.console.paging import paged
from wakeline.web.console.prose import LONGEST_SHOWN

router = APIRouter(include_in_schema=False)

_PAGE_SIZE = 25
_EPISODES_SHOWN = 20


@router.get("/agents")
def agents(request: Request) -> Response:
    operator = operator_of(request)
    return render(
        request,
        "agents",
        listing=paged(request, partial(operator.agents.list, episodes=1), lambda found: found.total, _PAGE_SIZE),
        paused=operator.agents.paused(),
        everyone_paused=operator.agents.everyone_paused(),
    )


@router.get("/agent")
def agent(request: Request, name: str = "") -> Response:
    operator = operator_of(request)
    found = operator.agents.explain(name, episodes=_EPISODES_SHOWN)
    latest_log = None
    with suppress(NotFound):
        latest_log = operator.logs.read(name, tail=LONGEST_SHOWN)
    return render(
        request,
        "agent",
        agent=found,
        paused=operator.agents.paused(),
        log=latest_log,
        digest=operator.agents.inbox(name),
        headline=prompt.headline,
        open_tasks=operator.tasks.open_ids(name),
    )


@router.get("/log")
def log(request: Request, episode: str = "") -> Response:
    return render(request, "log", episode_id=episode, passages=operator_of(request).logs.of_episode(episode))


@router.post("/pause")
def pause(action: Sent, agent: Field = "") -> Response:
    action.operator.agents.pause(agent or None)
    return action.reply(Outcome(f"Paused {agent or 'every agent'}. What is running goes on to its end."))


@router.post("/stop")
def stop(action: Sent, agent: Field) -> Response:
    action.operator.agents.pause(agent, kill=True)
    return action.reply(Outcome(f"Paused {agent}, and told its episode to stop. Its pings are kept."))


@router.post("/resume")
def resume(action: Sent, agent: Field = "") -> Response:
    worker_keeps_up = action.pulse.worker_keeps_up
    is_still_paused = action.operator.agents.resume(agent or None)
    if is_still_paused:
        return action.reply(Outcome(f"{agent} stays paused with every other agent, until Resume all."))
    if not worker_keeps_up:
        return action.reply(Outcome("Queued. Nobody is woken until a worker gets to it.", is_queued=True))
    if agent:
        return action.reply(Outcome(f"Resumed {agent}."))
    return action.reply(Outcome("Ended the pause of every agent. Their own pauses and holds stay."))
