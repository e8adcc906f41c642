"""Counters: totals since the swarm began, and by the hour for the last day."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from wakeline.rules.decision import Decision
from wakeline.store import Store
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import entry_time
from wakeline_contracts.states import STATES

LATENCY_BUCKETS_MS = (5, 25, 100, 500, 2_500, 10_000, 60_000, 600_000)
HOUR_MS = 3_600_000
LAPSED = "lapsed"
_HOURS_SHOWN = 24
_STATES = {state: f"state:{state}" for state in STATES}
_arrival = attrgetter("at")
_fate = attrgetter("receipt.outcome", "receipt.reason", "is_replay")


@dataclass(frozen=True, slots=True)
class Totals:
    now: int
    counts: dict[str, int]  # named like `outcome:delivered`, `reason:idle`, `state:working`, `episode:failed`
    backlog: int
    oldest_in_backlog: int | None
    worker_seen: int | None
    oldest_waiting: int | None
    waiting: int
    distress: int
    faults: int
    spam: int


def write(writes: Writes, decision: Decision) -> None:
    effects, now = decision.effects, decision.now
    hourly: defaultdict[str, int] = defaultdict(int)
    totals: defaultdict[str, int] = defaultdict(int)
    for (outcome, reason, is_replay), number in Counter(map(_fate, effects.receipts)).items():
        if is_replay and outcome == "dead-lettered":  # it is the same letter, counted before
            continue
        hourly[f"outcome:{outcome}"] += number
        if reason:
            totals[f"reason:{reason}"] += number
    for ended in effects.ended:
        if ended.is_given_up:  # apart from failures, since its host may yet return and a counter must not fall
            hourly[f"episode:{LAPSED}"] += 1
        elif ended.episode.ending != "empty":
            hourly[f"episode:{ended.episode.ending}"] += 1
        if spent := ended.episode.spent:
            totals["spent:tokens"] += spent.tokens
            for currency, amount in spent.money.items():
                totals[f"millionths:{currency}"] += round(amount * 1_000_000)
    for change in decision.tasks:
        if change.old_state:
            totals[_STATES[change.old_state]] -= 1
        if change.task:
            totals[_STATES[change.task.state]] += 1
    for at, entries in groupby(effects.consumed, _arrival):
        number = len(list(entries))
        totals[f"latency:{bisect_left(LATENCY_BUCKETS_MS, now - at)}"] += number
        totals["latency-sum:ms"] += (now - at) * number

    keys, hour = writes.keys, writes.keys.hour(now // HOUR_MS)
    rows = [(keys.counts, name, amount) for name, amount in (totals | hourly).items() if amount]
    writes.calls("HINCRBY", rows + [(hour, name, amount) for name, amount in hourly.items()])
    if hourly:
        writes.call("EXPIRE", hour, (_HOURS_SHOWN + 1) * 3_600, "NX")


def totals(store: Store) -> Totals:
    keys = store.keys
    (now, clock_offset), counts, backlog, first, seen, oldest_waiting, *sizes = store.call(
        store.scripts.command("clock"),
        ("HGETALL", keys.counts),
        ("XLEN", keys.intake),
        store.scripts.command("peek", keys.intake, 0, 1, "-", "+"),
        ("HGET", keys.meta, "worker-seen"),
        ("ZRANGE", keys.waiting, 0, 0, "WITHSCORES"),
        ("ZCARD", keys.waiting),
        ("XLEN", keys.distress),
        ("ZCARD", keys.faults),
        ("ZCARD", keys.spam),
    )
    return Totals(
        now,
        _numbers(counts),
        backlog,
        entry_time(first[0][0].decode()) + clock_offset if first else None,
        int(seen) if seen else None,
        int(float(oldest_waiting[1])) if oldest_waiting else None,
        *sizes,
    )


def last_day(store: Store) -> dict[int, dict[str, int]]:
    """Return the counts of each hour, by the time at which it starts."""
    this_hour = store.run("clock")[0] // HOUR_MS
    hours = range(this_hour - _HOURS_SHOWN + 1, this_hour + 1)
    replies = store.call(*(("HGETALL", store.keys.hour(hour)) for hour in hours))
    return {hour * HOUR_MS: _numbers(reply) for hour, reply in zip(hours, replies, strict=True)}


def _numbers(reply: list[bytes]) -> dict[str, int]:
    return {name: int(value) for name, value in pairs(reply).items()}
