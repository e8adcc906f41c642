"""What a swarm says about itself: its settings and its clock."""

from secrets import token_hex

import msgspec

from wakeline.rules.policy import Budget, Policy, Timing
from wakeline.rules.roster import Roster
from wakeline.store import Store, renames, succession
from wakeline.store.keys import FORMAT
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Timestamp


class _Published(msgspec.Struct):
    agents: list[str]
    aliases: dict[str, str]
    episodes_per_day: dict[str, int]
    timing: dict[str, object]
    budgets: dict[str, Budget] = {}
    operators_trigger: str | None = None


def publish_policy(store: Store, policy: Policy) -> None:
    """Let commands that run far from wakeline.toml resolve names as the worker does."""
    roster = policy.roster
    timing = policy.timing.model_dump(exclude_defaults=True)
    published = _Published(
        sorted(roster.agents),
        roster.aliases,
        dict(policy.episodes_per_day),
        timing,
        dict(policy.budgets),
        policy.operators_trigger,
    )
    fields: dict[str, object] = {"format": FORMAT, "policy": msgspec.json.encode(published)}
    succession.publish(store, roster, fields | renames.alias_fields(store, roster))
    renames.follow(store, roster)


def published_policy(store: Store) -> Policy | None:
    _, (operator, raw) = store.call(store.scripts.command("clock"), ("HMGET", store.keys.meta, "operator", "policy"))
    if not (operator and raw):
        return None
    published = msgspec.json.decode(raw, type=_Published)
    roster = Roster(operator.decode(), published.agents, published.aliases)
    timing = {name: value for name, value in published.timing.items() if name in Timing.model_fields}
    return Policy(
        roster,
        Timing.model_validate(timing),
        published.episodes_per_day,
        published.operators_trigger,
        published.budgets,
    )


def identity(store: Store) -> str:
    """Return a name that no other swarm has, and that stays whatever URL its Redis is reached by."""
    return made_once(store, "identity", token_hex(8))


def made_once(store: Store, field: str, new_value: str) -> str:
    """Return a field of `meta`, first setting it if nobody has."""
    writes = Writes(store)
    writes.call("HSETNX", store.keys.meta, field, new_value)
    value: bytes = store.call(writes.command(), ("HGET", store.keys.meta, field))[1]
    return value.decode()


def now(store: Store) -> Timestamp:
    time: Timestamp = store.run("clock")[0]
    return time


def move_clock(store: Store, milliseconds: int) -> None:
    store.one("HINCRBY", store.keys.meta, "clock-offset", milliseconds)


def version(store: Store) -> bytes | None:
    """Return a value that changes with each of the worker's commits."""
    found: bytes | None = store.one("HGET", store.keys.meta, "version")
    return found
