"""`Operator.agents`: why each agent is or is not being woken, and pausing it."""

from collections.abc import Sequence
from datetime import date, datetime

import msgspec
from pydantic import Field, PositiveFloat, PositiveInt

from wakeline.client import known_agents
from wakeline.client.arguments import checked
from wakeline.client.operator.stats import worker_is_alive
from wakeline.client.swarm import Swarm
from wakeline.client.views import Spending, as_spending, moment_or_none
from wakeline.digests import select
from wakeline.errors import UsageError
from wakeline.rules.inputs import EVERYONE
from wakeline.rules.pacing.limits import episodes_today
from wakeline.rules.pacing.schedule import Standing, verdict
from wakeline.rules.records import Episode
from wakeline.store import agents as agent_store
from wakeline.store import approvals, conversations, leases, pauses, stats
from wakeline.store import tasks as task_store
from wakeline.timestamps import moment, ms
from wakeline_contracts.base import Written
from wakeline_contracts.digest import Digest

_TASK_IDS_LISTED = 10
_AGENTS_AT_ONCE = 200


class EpisodeView(Written):
    id: str = Field("", description="It names the episode's log.")
    started_at: datetime
    ended_at: datetime | None
    attempt: int
    host: str
    ending: str
    pings: int
    exit_code: int | None
    error: str
    output: str
    spent: Spending | None = None


class AgentView(Written):
    agent: str
    standing: Standing
    why: str
    pending: int
    waking_since: datetime | None
    episodes_today: int
    error: str
    is_paused: bool = Field(False, description="Also while an episode still runs, and under a pause of everyone.")
    episodes: list[EpisodeView] = []
    spent: Spending | None = None
    spent_today: Spending | None = Field(None, description="Since midnight, UTC.")
    spent_by_day: dict[date, Spending] = Field({}, description="For the last 31 days on which it ran.")


class ListedAgent(AgentView):
    open_tasks: int
    open_task_ids: list[str] = Field(description="The first few, in order of id.")


class AgentPage(Written):
    total: int
    agents: list[ListedAgent]


class Agents:
    """A method that is given an agent's name raises `NotFound` if there is no such agent."""

    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    def explain(self, agent: str, *, episodes: int = 5) -> AgentView:
        """Say why an agent is or is not being woken, with that many of its latest `episodes`."""
        (view,) = agent_views(self._swarm, [known_agents.present_or_former(self._swarm, agent)], episodes)
        return view

    def exists(self, agent: str) -> bool:
        """Whether it is the operator or a listed agent; with none listed, whether it has been pinged or heard from."""
        return known_agents.is_known(self._swarm, agent)

    def names(self) -> Sequence[str]:
        """Return the operator, the listed agents, and all that have been pinged or have an open task, in order."""
        swarm = self._swarm
        seen = {*agent_store.pinged(swarm.store), *task_store.assignees(swarm.store)}
        return sorted({swarm.operator, *swarm.policy.roster.agents, *seen})

    @checked
    def list(
        self, page: PositiveInt = 1, size: PositiveInt = 50, *, episodes: int = 5, only_hindered: bool = False
    ) -> AgentPage:
        """Explain each agent that `names` returns.

        Args:
            page: Which page, from 1.
            size: The most agents on a page.
            episodes: How many of each one's latest episodes to return.
            only_hindered: Only those that are `troubled` or `paused`.
        """
        swarm = self._swarm
        addresses = sorted({*agent_store.troubled(swarm.store), *self.paused()}) if only_hindered else self.names()
        shown = addresses[(page - 1) * size : page * size]
        listed = []
        for start in range(0, len(shown), _AGENTS_AT_ONCE):
            some = shown[start : start + _AGENTS_AT_ONCE]
            workloads = task_store.workloads(swarm.store, some, _TASK_IDS_LISTED)
            for view, workload in zip(agent_views(swarm, some, episodes), workloads, strict=True):
                listed.append(ListedAgent(**dict(view), open_tasks=workload.total, open_task_ids=workload.first_ids))
        return AgentPage(total=len(addresses), agents=listed)

    def troubled(self, limit: int = 50) -> Sequence[AgentView]:
        """Explain up to `limit` agents that are failing, held, slowed or stalled, each with its last episode."""
        return agent_views(self._swarm, agent_store.troubled(self._swarm.store)[:limit], episodes=1)

    def inbox(self, agent: str) -> Digest:
        """Return an agent's pending pings, as it would read them. Nothing is acknowledged."""
        return select.collect(self._swarm.store, known_agents.present_or_former(self._swarm, agent))

    @checked
    def pause(
        self, agent: str | None = None, seconds: PositiveFloat | None = None, *, kill: bool = False
    ) -> datetime | None:
        """Stop waking an agent. Its pings keep.

        Args:
            agent: Default: every agent but the operator.
            seconds: How long. Default: until `resume`.
            kill: Also stop running episodes.

        Returns:
            When the pause ends, if `seconds` was given.
        """
        length = pauses.FOR_EVER
        if seconds:
            length = min(ms(seconds), length)
        until = pauses.pause(self._swarm.store, self._address_or_everyone(agent), length, kill=kill)
        return moment(until) if seconds else None

    def resume(self, agent: str | None = None) -> bool:
        """Lift an agent's pause, hold or spacing. With no agent, undo only a pause of everyone.

        Returns:
            Whether the agent stays paused, because everyone is.
        """
        return pauses.resume(self._swarm.store, self._address_or_everyone(agent))

    def forget_conversation(self, agent: str) -> None:
        """Have an ACP agent's next episode start afresh. Raises UsageError while one runs."""
        view = self.explain(agent, episodes=1)
        if view.standing == "running":
            raise UsageError(f"{view.agent} is running; first stop it with `wakeline pause {view.agent} --kill`.")
        conversations.forget(self._swarm.store, view.agent)

    def everyone_paused(self) -> bool:
        """Whether a pause of every agent stands."""
        return EVERYONE in pauses.paused(self._swarm.store)

    def paused(self) -> Sequence[str]:
        """Return the agents that are under a pause of their own."""
        return [agent for agent in pauses.paused(self._swarm.store) if agent != EVERYONE]

    def _address_or_everyone(self, agent: str | None) -> str:
        return EVERYONE if agent is None else known_agents.present_or_former(self._swarm, agent)


def agent_views(swarm: Swarm, addresses: Sequence[str], episodes: int) -> list[AgentView]:
    """Explain each agent, with that many of its latest `episodes`."""
    store = swarm.store
    worker_alive = worker_is_alive(stats.totals(store))
    states = agent_store.states(store, addresses)
    latest = leases.episodes(store, addresses, episodes)
    asked = approvals.by_agent(store)
    views = []
    for (facts, pacing, now), recent in zip(states, latest, strict=True):
        found = verdict(swarm.policy, facts, pacing, now)
        why = found.why
        if found.standing == "due" and not worker_alive:
            why = "A waking ping is pending, but no worker is running; start `wakeline up`."
        is_paused = now < facts.paused_until
        if is_paused and found.standing == "running":
            why += " It is paused, so no other will start."
        if awaited := [each.request.id for each in asked.get(facts.agent, ()) if each.verdict is None]:
            waits = f"It waits for approval {', '.join(awaited)}; see `wakeline blocked`."
            why = waits if found.standing == "quiet" else f"{why} {waits}"
        by_day = {moment(day).date(): as_spending(spent) for day, spent in pacing.spent_by_day.items()}
        view = AgentView(
            agent=facts.agent,
            standing=found.standing,
            why=why,
            pending=facts.depth,
            waking_since=moment_or_none(facts.waking_since),
            episodes_today=episodes_today(pacing, now),
            error=pacing.error,
            is_paused=is_paused,
            episodes=[episode_view(episode) for episode in recent],
            spent=as_spending(pacing.spent),
            spent_today=by_day.get(moment(now).date()),
            spent_by_day=by_day,
        )
        views.append(view)
    return views


def episode_view(episode: Episode) -> EpisodeView:
    times = {"started_at": moment(episode.started_at), "ended_at": moment_or_none(episode.ended_at or None)}
    return EpisodeView.model_validate(msgspec.structs.asdict(episode) | times | {"spent": as_spending(episode.spent)})
