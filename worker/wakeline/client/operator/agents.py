"""`Operator.agents`: why each agent is or is not being woken, and pausing it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import msgspec

from wakeline.client.operator.stats import worker_is_alive
from wakeline.client.swarm import Swarm
from wakeline.client.views import moment_or_none
from wakeline.defaults import DAY
from wakeline.digests import select
from wakeline.rules.inputs import EVERYONE
from wakeline.rules.pacing.schedule import limit_on
from wakeline.rules.records import Episode
from wakeline.store import leases, lookups, stats
from wakeline.store.lookups import Standing
from wakeline.timestamps import moment, ms, span
from wakeline_contracts.base import Written
from wakeline_contracts.digest import Digest


class EpisodeView(Written):
    started_at: datetime
    ended_at: datetime | None
    attempt: int
    host: str
    ending: str
    pings: int
    exit_code: int | None
    error: str
    output: str


class AgentView(Written):
    agent: str
    standing: Literal["running", "paused", "held", "spaced", "retrying", "due", "quiet"]
    why: str
    pending: int
    waking_since: datetime | None
    episodes_today: int
    error: str
    episodes: list[EpisodeView] = []


class AgentPage(Written):
    total: int
    agents: list[AgentView]


class Agents:
    """A method that is given an agent's name raises `NotFound` if there is no such agent."""

    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    def explain(self, agent: str, *, episodes: int = 5) -> AgentView:
        """Say why an agent is or is not being woken, with that many of its latest `episodes`."""
        (view,) = self._views([self._swarm.address(agent)], episodes)
        return view

    def list(self, page: int = 1, size: int = 50, *, episodes: int = 5) -> AgentPage:
        """Explain the operator, the listed agents and all that were ever pinged, in order of name.

        Args:
            page: Which page, from 1.
            size: The most agents on a page.
            episodes: How many of each one's latest episodes to return.
        """
        swarm = self._swarm
        addresses = sorted({swarm.operator, *swarm.policy.roster.agents, *lookups.pinged_agents(swarm.store)})
        shown = addresses[(page - 1) * size : page * size]
        return AgentPage(total=len(addresses), agents=self._views(shown, episodes))

    def troubled(self, limit: int = 50) -> Sequence[AgentView]:
        """Explain up to `limit` agents that are failing, held, slowed or stalled, each with its last episode."""
        return self._views(lookups.troubled_agents(self._swarm.store)[:limit], episodes=1)

    def inbox(self, agent: str) -> Digest:
        """Return an agent's pending pings, as it would read them. Nothing is acknowledged."""
        return select.collect(self._swarm.store, self._swarm.address(agent))

    def pause(self, agent: str | None = None, seconds: float | None = None, *, kill: bool = False) -> datetime | None:
        """Stop waking an agent. Its pings keep.

        Args:
            agent: Default: every agent but the operator.
            seconds: How long. Default: until `resume`.
            kill: Also stop running episodes.

        Returns:
            When the pause ends, if `seconds` was given.
        """
        length = leases.FOR_EVER_MS
        if seconds:
            length = min(ms(seconds), length)
        until = leases.pause(self._swarm.store, self._address_or_everyone(agent), length, kill=kill)
        return moment(until) if seconds else None

    def resume(self, agent: str | None = None) -> bool:
        """Lift a pause, a hold or spacing, from one agent or by default from all.

        Returns:
            Whether the agent stays paused, because everyone is.
        """
        return leases.resume(self._swarm.store, self._address_or_everyone(agent))

    def everyone_paused(self) -> bool:
        """Whether a pause of every agent stands."""
        return EVERYONE in lookups.paused(self._swarm.store)

    def _address_or_everyone(self, agent: str | None) -> str:
        return self._swarm.address(agent) if agent else EVERYONE

    def _views(self, addresses: Sequence[str], episodes: int) -> Sequence[AgentView]:
        store = self._swarm.store
        worker_alive = worker_is_alive(stats.totals(store))
        standings = lookups.standings(store, addresses)
        latest = lookups.episodes(store, addresses, episodes)
        return [
            AgentView(
                agent=agent,
                **_verdict(self._swarm, agent, standing, worker_alive=worker_alive),
                pending=standing.depth,
                waking_since=moment_or_none(standing.waking_since),
                episodes_today=_episodes_today(standing),
                error=standing.pacing.error,
                episodes=[_episode_view(episode) for episode in recent],
            )
            for agent, standing, recent in zip(addresses, standings, latest, strict=True)
        ]


def _episodes_today(standing: Standing) -> int:
    # The stored count is reset only by the next episode, so it may be of a day that is over.
    if standing.now < standing.pacing.day_start + ms(DAY):
        return standing.pacing.day_count
    return 0


def _episode_view(episode: Episode) -> EpisodeView:
    times = {"started_at": moment(episode.started_at), "ended_at": moment_or_none(episode.ended_at or None)}
    return EpisodeView.model_validate(msgspec.structs.asdict(episode) | times)


def _verdict(swarm: Swarm, agent: str, standing: Standing, *, worker_alive: bool) -> dict[str, Any]:
    now, pacing, lease = standing.now, standing.pacing, standing.lease
    limit = limit_on(swarm.policy, agent, pacing, now)
    lift = f"`wakeline resume {agent}` lifts this."
    if lease and not lease.episode.ended_at and now < lease.until:
        word, why = "running", f"An episode has run on {lease.episode.host} for {span(now - lease.episode.started_at)}."
    elif now < standing.paused_until:
        left = standing.paused_until - now
        word, why = "paused", f"It is paused{f' for {span(left)} more' * (left < leases.FOR_EVER_MS / 2)}."
    elif limit:
        cause = {
            "failures": f"It is held after {pacing.failures} failed episodes in a row",
            "daily-limit": f"It is held at its limit of {pacing.day_count} episodes a day",
            "spacing": f"It is slowed down after {pacing.fruitless} episodes that moved no task on",
        }[limit[0]]
        word, why = "spaced" if limit[0] == "spacing" else "held", f"{cause}, for {span(limit[1] - now)} more. {lift}"
    elif standing.waking_since is None:
        word, why = "quiet", "Only quiet pings are pending." if standing.depth else "Nothing is pending."
    elif now < pacing.retry_at:
        cause = f"failed ({pacing.failures} in a row)" if pacing.failures else "asked to be tried later"
        word, why = "retrying", f"Its last episode {cause}; the next try is in {span(pacing.retry_at - now)}."
    elif not worker_alive:
        word, why = "due", "A waking ping is pending, but no worker is running; start `wakeline up`."
    elif standing.ticket:
        word = "due"
        why = f"Its wake is queued, but no trigger has taken it: none runs for {agent}, or all its slots are busy."
    else:
        word, why = "due", "A waking ping is pending; the wake starts once its pings settle."
    return {"standing": word, "why": why}
