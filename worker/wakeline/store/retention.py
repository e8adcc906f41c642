"""When each name and open refusal was last used, and the removal of a name. `rules/retention.py` decides."""

from wakeline.rules.decision import Decision
from wakeline.rules.delivery.dead_letters import TASKLESS
from wakeline.store import Store, agents, jobs, meta, passing
from wakeline.store.redis.writes import Writes

_HOUR = 3_600_000
_AT_ONCE = 5_000


def list_the_unlisted(store: Store) -> None:
    """Start the clock for whatever has none, such as an agent that has just left wakeline.toml."""
    refusals = [key for key, _ in passing.records(store, "open_refusals") if key != TASKLESS]
    names, now = [*agents.pinged(store), *agents.senders(store), *refusals], meta.now(store)
    for start in range(0, len(names), _AT_ONCE):
        writes = Writes(store)
        writes.scores(store.keys.last_used, dict.fromkeys(names[start : start + _AT_ONCE], now), "NX")
        writes.apply()


def write(writes: Writes, decision: Decision) -> None:
    effects = decision.effects
    hour = decision.now - decision.now % _HOUR + _HOUR  # a score that stays the same costs Redis far less
    refusals = {key: hour if raw else None for key, raw in decision.records["open_refusals"].items() if key != TASKLESS}
    writes.scores(writes.keys.last_used, effects.last_used | refusals)
    used = effects.senders.union(effects.added_to_queue, effects.next_looks) - {""}  # that is an unknown sender
    writes.spread("score_all", writes.keys.last_used, list(used), str(hour))
    if effects.forgotten:
        _forget(writes, effects.forgotten)


def _forget(writes: Writes, names: list[str]) -> None:
    keys = writes.keys
    for key in (*keys.by_agent(), keys.tickets, keys.quiet_until):
        writes.spread("HDEL", key, names)
    writes.spread("HDEL", keys.work, [kind + name for name in names for kind in (agents.WOKEN, agents.GIVEN_DISTRESS)])
    writes.spread("HDEL", keys.paused, [f"kill {name}" for name in names])
    for key in (keys.agents, keys.heard, keys.troubled):
        writes.spread("SREM", key, names)
    for key in (keys.wake_by, keys.settled_at, keys.limited):
        writes.spread("ZREM", key, names)
    writes.calls("DEL", [(keys.episodes(name), keys.lease(name), keys.sends(name)) for name in names])
    writes.calls("drop_queues", [(keys.wake(name), jobs.queue_key(keys, name)) for name in names])
