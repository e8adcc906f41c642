"""Health checks and Prometheus metrics. Counters live in Redis, so any server reports the whole swarm."""

from collections.abc import Iterator, Mapping
from math import inf

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from wakeline.client.operator.stats import Metrics
from wakeline.web.caller import operator_of
from wakeline.web.problems import problem

router = APIRouter()


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The server is up. Needs no token."""
    return {"status": "ok"}


@router.get("/readyz", response_model=dict[str, str])
def readiness(request: Request) -> Response | dict[str, str]:
    """Redis answers and a worker is running. Needs no token."""
    if operator_of(request).stats.worker_alive():
        return {"status": "ok"}
    return problem(503, "unavailable", "No worker is running.")


@router.get("/metrics", include_in_schema=False)
def metrics(request: Request) -> Response:
    registry = CollectorRegistry()
    registry.register(_SwarmCollector(operator_of(request).stats.metrics()))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _SwarmCollector(Collector):
    """No label holds an agent's name or a task's id, so the number of series is fixed."""

    def __init__(self, figures: Metrics) -> None:
        self._figures = figures

    def collect(self) -> Iterator[Metric]:
        yield _messages(self._figures)
        yield _episodes(self._figures)
        yield from _spending(self._figures)
        yield _latency(self._figures)
        yield from _gauges(self._figures)


def _messages(figures: Metrics) -> Metric:
    counter = CounterMetricFamily("wakeline_messages", "Messages handled.", labels=["outcome", "reason"])
    for outcome, count in figures.outcomes.items():
        if outcome != "dead-lettered":  # those are counted by reason
            counter.add_metric([outcome, ""], count)
    for reason, count in figures.reasons.items():
        counter.add_metric(["dead-lettered", reason], count)
    return counter


def _episodes(figures: Metrics) -> Metric:
    counter = CounterMetricFamily("wakeline_episodes", "Episodes that have ended.", labels=["ending"])
    for ending, count in figures.episodes.items():
        counter.add_metric([ending], count)
    return counter


def _spending(figures: Metrics) -> Iterator[Metric]:
    yield CounterMetricFamily("wakeline_tokens", "Tokens that agents say they used.", value=figures.tokens)
    cost = CounterMetricFamily("wakeline_cost", "Money that agents say they spent.", labels=["currency"])
    for currency, amount in figures.money.items():
        cost.add_metric([currency], amount)
    yield cost


def _latency(figures: Metrics) -> Metric:
    return HistogramMetricFamily(
        "wakeline_latency_seconds",
        "The time from entering intake to being handled.",
        buckets=[(_bound(bucket.seconds), bucket.messages) for bucket in figures.latency],
        sum_value=figures.latency_sum_seconds,
    )


def _bound(seconds: float) -> str:
    return "+Inf" if seconds == inf else str(seconds)


def _gauges(figures: Metrics) -> Iterator[Metric]:
    dead_letters = {"fault": figures.dead_faults, "spam": figures.dead_spam}
    pings = {"operator": figures.operator_pings, "agents": figures.agent_pings}
    yield _labelled_gauge("tasks", "Stored tasks.", "state", figures.tasks)
    yield _labelled_gauge("dead_letters", "Dead letters on the stream.", "kind", dead_letters)
    yield _labelled_gauge("pending_pings", "Unhandled pings.", "queue", pings)
    yield _labelled_gauge("channel_up", "1 if a connected channel works both ways.", "channel", figures.channels_up)
    yield _gauge("worker_up", "1 if a worker was seen in the last 15 s.", figures.worker_alive)
    yield _gauge("backlog", "Entries in intake.", figures.backlog)
    yield _gauge("backlog_age_seconds", "The age of the oldest entry in intake.", figures.backlog_seconds)
    yield _gauge("waiting_tasks", "Tasks in a waiting state.", figures.waiting_tasks)
    yield _gauge("oldest_waiting_seconds", "The age of the oldest block.", figures.oldest_waiting_seconds)
    yield _gauge("open_approvals", "Approvals that are not settled.", figures.open_approvals)
    yield _gauge("oldest_approval_seconds", "The age of the oldest of them.", figures.oldest_approval_seconds)
    yield _gauge("refused_distress", "Refused distress that nobody has mended.", figures.distress)
    yield _gauge("deepest_queue", "Pings on the longest agent's queue.", figures.deepest_agent_queue)
    yield _gauge("troubled_agents", "Agents that are failing, held, slowed or stalled.", figures.troubled_agents)
    yield _gauge("operator_trigger_failures", "Failed notifications in a row.", figures.operator_trigger_failures)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"wakeline_{name}", meaning, value=float(value))


def _labelled_gauge(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"wakeline_{name}", meaning, labels=[label])
    for value, count in counts.items():
        gauge.add_metric([value], int(count))
    return gauge
