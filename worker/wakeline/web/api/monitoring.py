"""Health checks and Prometheus metrics. Counters live in Redis, so any server reports the whole swarm."""

from collections.abc import Iterator
from itertools import accumulate
from typing import get_args

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from wakeline.client import operator as oversight
from wakeline.client.swarm import Swarm
from wakeline.rules.records import Ending
from wakeline.store import lookups, queues, stats
from wakeline.web.caller import swarm_of
from wakeline.web.problems import problem
from wakeline_contracts.receipt import Reason
from wakeline_contracts.states import STATES

router = APIRouter()


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The server is up. Needs no token."""
    return {"status": "ok"}


@router.get("/readyz", response_model=dict[str, str])
def readiness(request: Request) -> Response | dict[str, str]:
    """Redis answers and a worker is running. Needs no token."""
    if oversight.worker_alive(stats.totals(swarm_of(request).store)):
        return {"status": "ok"}
    return problem(503, "unavailable", "No worker is running.")


@router.get("/metrics", include_in_schema=False)
def metrics(request: Request) -> Response:
    registry = CollectorRegistry()
    registry.register(SwarmCollector(swarm_of(request)))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class SwarmCollector(Collector):
    """No label holds an agent's name or a task's id, so the number of series is fixed."""

    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    def collect(self) -> Iterator[Metric]:
        store, operator = self._swarm.store, self._swarm.operator
        totals, depths = stats.totals(store), queues.depths(store)
        (standing,) = lookups.standings(store, [operator])
        operator_depth = depths.pop(operator, 0)

        def seconds_since(at: int | None) -> float:
            return max(totals.now - at, 0) / 1000 if at else 0

        yield from _counters(totals.counts)
        yield _latency(totals.counts)
        by_label: dict[tuple[str, str, str], dict[str, int]] = {
            ("tasks", "Stored tasks.", "state"): {state: totals.counts.get(f"state:{state}", 0) for state in STATES},
            ("dead_letters", "Dead letters on the stream.", "kind"): {"fault": totals.faults, "spam": totals.spam},
            ("pending_pings", "Unhandled pings.", "queue"): {
                "operator": operator_depth,
                "agents": sum(depths.values()),
            },
        }
        for (name, meaning, label), values in by_label.items():
            gauge = GaugeMetricFamily(f"wakeline_{name}", meaning, labels=[label])
            for value, number in values.items():
                gauge.add_metric([value], number)
            yield gauge
        for name, meaning, amount in (
            ("worker_up", "1 if a worker was seen in the last 15 s.", oversight.worker_alive(totals)),
            ("backlog", "Entries in intake.", totals.backlog),
            ("backlog_age_seconds", "The age of the oldest entry in intake.", seconds_since(totals.oldest_in_backlog)),
            ("waiting_tasks", "Tasks in a waiting state.", totals.waiting),
            ("oldest_waiting_seconds", "The age of the oldest block.", seconds_since(totals.oldest_waiting)),
            ("refused_distress", "Refused distress that nobody has mended.", totals.distress),
            ("deepest_queue", "Pings on the longest agent's queue.", max(depths.values(), default=0)),
            (
                "troubled_agents",
                "Agents that are failing, held, slowed or stalled.",
                len(lookups.troubled_agents(store)),
            ),
            ("operator_trigger_failures", "Failed notifications in a row.", standing.pacing.failures),
        ):
            yield GaugeMetricFamily(f"wakeline_{name}", meaning, value=float(amount))


def _counters(counts: dict[str, int]) -> Iterator[Metric]:
    messages = CounterMetricFamily("wakeline_messages", "Messages handled.", labels=["outcome", "reason"])
    for outcome in ("delivered", "duplicate", "dropped"):
        messages.add_metric([outcome, ""], counts.get(f"outcome:{outcome}", 0))
    for reason in get_args(Reason):
        messages.add_metric(["dead-lettered", reason], counts.get(f"reason:{reason}", 0))
    episodes = CounterMetricFamily("wakeline_episodes", "Episodes that have ended.", labels=["ending"])
    for ending in get_args(Ending):
        if ending != "empty":
            episodes.add_metric([ending], counts.get(f"episode:{ending}", 0))
    yield from (messages, episodes)


def _latency(counts: dict[str, int]) -> Metric:
    bounds = [*(str(bound / 1000) for bound in stats.LATENCY_BUCKETS_MS), "+Inf"]
    running = accumulate(counts.get(f"latency:{index}", 0) for index in range(len(bounds)))
    return HistogramMetricFamily(
        "wakeline_latency_seconds",
        "The time from entering intake to being handled.",
        buckets=list(zip(bounds, running, strict=True)),
        sum_value=counts.get("latency-sum:ms", 0) / 1000,
    )
