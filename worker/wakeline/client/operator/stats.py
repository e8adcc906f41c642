"""`Operator.stats`: the swarm in figures."""

from datetime import datetime
from heapq import nlargest
from itertools import accumulate
from math import inf
from typing import get_args

from pydantic import Field

from wakeline.client.operator.approvals import open_approvals
from wakeline.client.operator.channels import Channels
from wakeline.client.swarm import Swarm
from wakeline.client.views import moment_or_none
from wakeline.rules.records import Ending
from wakeline.store import agents as agent_store
from wakeline.store import pauses, queues, stats
from wakeline.timestamps import moment
from wakeline_contracts.base import Written
from wakeline_contracts.receipt import Outcome, Reason
from wakeline_contracts.states import STATES

_WORKER_SILENCE_MS = 15_000
_BEHIND_SECONDS = 1
_DEEPEST_SHOWN = 10
_COUNTED_ENDINGS = [ending for ending in get_args(Ending) if ending != "empty"] + [stats.LAPSED]


class Status(Written):
    """What `wakeline status` shows. Counts of zero are left out."""

    swarm: str
    now: datetime
    worker_alive: bool
    worker_seen: datetime | None
    backlog: int
    backlog_seconds: float
    outcomes: dict[str, int]
    reasons: dict[str, int]
    tasks: dict[str, int]
    episodes: dict[str, int]
    oldest_waiting_seconds: float
    distress: int
    dead_faults: int
    dead_spam: int
    pending_pings: int
    deepest_queues: dict[str, int]
    paused: list[str]
    troubled: list[str]
    approvals: int = 0


class Pulse(Written):
    now: datetime
    worker_alive: bool
    worker_keeps_up: bool = Field(description="It is alive, and nothing has been in intake for a second.")
    backlog: int
    backlog_seconds: float = Field(description="How long the oldest entry has been in intake.")
    tasks: int = Field(description="How many are kept, in any state.")


class HourCounts(Written):
    start: datetime
    outcomes: dict[str, int]
    episodes: dict[str, int] = Field(description="By how they ended.")


class LatencyBucket(Written):
    seconds: float
    messages: int = Field(description="How many were handled within that time of entering intake.")


class Metrics(Written):
    """What `/metrics` serves. Counts of zero are kept, and no key is an agent's name."""

    outcomes: dict[str, int]
    reasons: dict[str, int]
    episodes: dict[str, int]
    tasks: dict[str, int]
    latency: list[LatencyBucket]
    latency_sum_seconds: float
    worker_alive: bool
    backlog: int
    backlog_seconds: float
    waiting_tasks: int
    oldest_waiting_seconds: float
    distress: int
    dead_faults: int
    dead_spam: int
    operator_pings: int
    agent_pings: int
    deepest_agent_queue: int
    troubled_agents: int
    operator_trigger_failures: int
    channels_up: dict[str, bool]
    open_approvals: int
    oldest_approval_seconds: float
    tokens: int
    money: dict[str, float]


class Stats:
    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    def status(self) -> Status:
        """Return the totals since the swarm began, and how the worker and the queues stand now."""
        store = self._swarm.store
        totals = stats.totals(store)
        depths = {agent: depth for agent, depth in queues.depths(store).items() if depth > 0}
        deepest = nlargest(_DEEPEST_SHOWN, depths, key=lambda agent: depths[agent])
        return Status(
            swarm=self._swarm.name,
            now=moment(totals.now),
            worker_alive=worker_is_alive(totals),
            worker_seen=moment_or_none(totals.worker_seen),
            backlog=totals.backlog,
            backlog_seconds=_seconds_since(totals.oldest_in_backlog, totals.now),
            outcomes=_nonzero(totals.counts, "outcome"),
            reasons=_nonzero(totals.counts, "reason"),
            tasks=_nonzero(totals.counts, "state"),
            episodes=_nonzero(totals.counts, "episode"),
            oldest_waiting_seconds=_seconds_since(totals.oldest_waiting, totals.now),
            distress=totals.distress,
            dead_faults=totals.faults,
            dead_spam=totals.spam,
            pending_pings=sum(depths.values()),
            deepest_queues={agent: depths[agent] for agent in deepest},
            paused=pauses.paused(store),
            troubled=agent_store.troubled(store),
            approvals=len(open_approvals(self._swarm)),
        )

    def worker_alive(self) -> bool:
        """Whether a worker was seen in the last 15 s. Unlike `status`, it costs the same for any number of agents."""
        return worker_is_alive(stats.totals(self._swarm.store))

    def pulse(self) -> Pulse:
        """Say whether the worker keeps up, as cheaply as `worker_alive`."""
        totals = stats.totals(self._swarm.store)
        is_alive, backlog_seconds = worker_is_alive(totals), _seconds_since(totals.oldest_in_backlog, totals.now)
        return Pulse(
            now=moment(totals.now),
            worker_alive=is_alive,
            worker_keeps_up=is_alive and backlog_seconds < _BEHIND_SECONDS,
            backlog=totals.backlog,
            backlog_seconds=backlog_seconds,
            tasks=sum(_nonzero(totals.counts, "state").values()),
        )

    def hourly(self) -> list[HourCounts]:
        """Return the messages and episodes of each of the last 24 hours, oldest first."""
        return [
            HourCounts(start=moment(start), outcomes=_nonzero(counts, "outcome"), episodes=_nonzero(counts, "episode"))
            for start, counts in stats.last_day(self._swarm.store).items()
        ]

    def metrics(self) -> Metrics:
        """Return the figures for a monitoring system."""
        store, operator = self._swarm.store, self._swarm.operator
        totals = stats.totals(store)
        counts = totals.counts
        depths = queues.depths(store)
        operator_pings = depths.pop(operator, 0)
        (operator_standing,) = agent_store.states(store, [operator])
        approvals = open_approvals(self._swarm)
        return Metrics(
            outcomes={outcome: counts.get(f"outcome:{outcome}", 0) for outcome in get_args(Outcome)},
            reasons={reason: counts.get(f"reason:{reason}", 0) for reason in get_args(Reason)},
            episodes={ending: counts.get(f"episode:{ending}", 0) for ending in _COUNTED_ENDINGS},
            tasks={state: counts.get(f"state:{state}", 0) for state in STATES},
            latency=_latency_buckets(counts),
            latency_sum_seconds=counts.get("latency-sum:ms", 0) / 1000,
            worker_alive=worker_is_alive(totals),
            backlog=totals.backlog,
            backlog_seconds=_seconds_since(totals.oldest_in_backlog, totals.now),
            waiting_tasks=totals.waiting,
            oldest_waiting_seconds=_seconds_since(totals.oldest_waiting, totals.now),
            distress=totals.distress,
            dead_faults=totals.faults,
            dead_spam=totals.spam,
            operator_pings=operator_pings,
            agent_pings=sum(depths.values()),
            deepest_agent_queue=max(depths.values(), default=0),
            troubled_agents=len(agent_store.troubled(store)),
            operator_trigger_failures=operator_standing.pacing.failures,
            channels_up={channel.kind: not channel.problem for channel in Channels(self._swarm).list()},
            open_approvals=len(approvals),
            oldest_approval_seconds=(moment(totals.now) - approvals[0].at).total_seconds() if approvals else 0,
            tokens=counts.get("spent:tokens", 0),
            money={currency: amount / 1_000_000 for currency, amount in _nonzero(counts, "millionths").items()},
        )


def worker_is_alive(totals: stats.Totals) -> bool:
    return totals.worker_seen is not None and totals.now - totals.worker_seen < _WORKER_SILENCE_MS


def _seconds_since(at: int | None, now: int) -> float:
    return max(now - at, 0) / 1000 if at else 0.0


def _nonzero(counts: dict[str, int], family: str) -> dict[str, int]:
    """Pick one family of counters: for `outcome`, `outcome:dropped` comes back as `dropped`."""
    prefix = f"{family}:"
    return {name.removeprefix(prefix): n for name, n in sorted(counts.items()) if n and name.startswith(prefix)}


def _latency_buckets(counts: dict[str, int]) -> list[LatencyBucket]:
    bounds = [bound / 1000 for bound in stats.LATENCY_BUCKETS_MS] + [inf]
    running = accumulate(counts.get(f"latency:{index}", 0) for index in range(len(bounds)))
    return [LatencyBucket(seconds=bound, messages=total) for bound, total in zip(bounds, running, strict=True)]
