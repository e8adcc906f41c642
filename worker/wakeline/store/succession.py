"""Stores who the operator is. If that changes, one commit hands over all that belongs to the role."""

import time
from collections.abc import Mapping
from typing import Any

from wakeline.errors import UsageError
from wakeline.rules.records import encode
from wakeline.rules.roster import Roster
from wakeline.rules.succession import Succession
from wakeline.store import Store, passing
from wakeline.store.redis import health
from wakeline.store.redis.writes import Writes

_RETRY = 0.05
_PRESUMED_DEAD = 15_000  # an idle worker gives a sign of life at least every 7 s


class Superseded(UsageError):
    """Another worker has named another operator. This one would ping the former, and let it keep its powers."""

    def __init__(self, stored: str, own: str) -> None:
        super().__init__(f"Another worker has made {stored} the operator, not {own}; give all the same settings.")


def operator(store: Store) -> str | None:
    _, name = store.call(store.scripts.command("clock"), ("HGET", store.keys.meta, "operator"))
    return name.decode() if name else None


def is_served_by_another(store: Store, own: str) -> bool:
    """Whether a live worker goes by an operator other than `own`."""
    fields = ("HMGET", store.keys.meta, "operator", "worker-seen")
    (now, _), (name, seen) = store.call(store.scripts.command("clock"), fields)
    return name not in (None, own.encode()) and now - int(seen or 0) < _PRESUMED_DEAD


def publish(store: Store, roster: Roster, fields: Mapping[str, Any]) -> None:
    """Set `fields` in `meta`, together with the roster's operator."""
    while operator(store) not in (None, roster.operator):
        if _hand_over(store, roster, fields):
            return
        time.sleep(_RETRY)
    writes = Writes(store)
    writes.hash(store.keys.meta, fields)
    writes.call("HSETNX", store.keys.meta, "operator", roster.operator)  # only a hand-over replaces one
    writes.apply()


def _hand_over(store: Store, roster: Roster, fields: Mapping[str, Any]) -> bool:
    keys, new = store.keys, roster.operator
    version, old = passing.version_and_operator(store)
    if old is None or old == new:
        return False
    health.set_aside_wrong_types(store, {keys.wake(old): "stream", keys.wake(new): "stream"})

    succession = Succession(old, new, old_stays=old in roster.agents)
    writes = Writes(store)
    passing.pass_pings(store, writes, succession)
    passing.pass_tasks(store, writes, succession)
    _pass_pacing(store, writes, succession)
    writes.hash(keys.meta, {**fields, "operator": new})
    return passing.commit(store, writes, version)


def _pass_pacing(store: Store, writes: Writes, succession: Succession) -> None:
    keys = store.keys
    changed: dict[str, bytes | None] = {}
    for agent, pacing in passing.records(store, "pacing"):
        succession.follow_pacing(agent, pacing)
        changed[agent] = encode(pacing)
    if not succession.old_stays:  # or it would be listed, perhaps as failing, for good
        changed[succession.old] = None
        writes.calls("SREM", [(keys.troubled, succession.old), (keys.agents, succession.old)])
    writes.hash(keys.table("pacing"), changed)
    writes.call("ZADD", keys.wake_by, 0, succession.new)  # pings of its own may have been held back
