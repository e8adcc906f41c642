"""What a swarm says about itself, and whether its server is fit to hold it."""

from contextlib import suppress

import msgspec

from wakeline.errors import Unreachable, UnsafeStore
from wakeline.rules.policy import Policy, Timing
from wakeline.rules.roster import Roster
from wakeline.store.keys import FORMAT
from wakeline.store.redis.link import Store
from wakeline.store.redis.writes import Writes


class _Published(msgspec.Struct):
    agents: list[str]
    aliases: dict[str, str]
    episodes_per_day: dict[str, int]
    timing: dict[str, object]


def publish_policy(store: Store, policy: Policy) -> None:
    """Let commands that run far from wakeline.toml resolve names as the worker does."""
    roster = policy.roster
    timing = policy.timing.model_dump(exclude_defaults=True)
    published = _Published(sorted(roster.agents), roster.aliases, dict(policy.episodes_per_day), timing)
    writes = Writes(store)
    writes.hash(
        store.keys.meta, {"format": FORMAT, "operator": roster.operator, "policy": msgspec.json.encode(published)}
    )
    writes.apply()


def published_policy(store: Store) -> Policy | None:
    _, (operator, raw) = store.call(store.script("clock"), ("HMGET", store.keys.meta, "operator", "policy"))
    if not (operator and raw):
        return None
    published = msgspec.json.decode(raw, type=_Published)
    roster = Roster(operator.decode(), published.agents, published.aliases)
    timing = {name: value for name, value in published.timing.items() if name in Timing.model_fields}
    return Policy(roster, Timing.model_validate(timing), published.episodes_per_day)


def now(store: Store) -> int:
    time: int = store.run("clock")[0]
    return time


def move_clock(store: Store, milliseconds: int) -> None:
    store.one("HINCRBY", store.keys.meta, "clock-offset", milliseconds)


def server_facts(store: Store) -> dict[str, str]:
    """Return what INFO says; nothing where a managed server hides it."""
    store.one("PING")
    with suppress(Unreachable):
        lines = store.one("INFO").decode().splitlines()
        return {name: value for name, _, value in (line.partition(":") for line in lines)}
    return {}


def server_setting(store: Store, name: str) -> str | None:
    with suppress(Unreachable, IndexError):
        value: bytes = store.one("CONFIG", "GET", name)[1]
        return value.decode()
    return None


def check_server(store: Store) -> None:
    """Raise UnsafeStore if the server is too old, may evict keys, or holds a newer format. Changes nothing."""
    facts = server_facts(store)
    if int(facts.get("redis_version", "7").partition(".")[0]) < 7:
        raise UnsafeStore(f"{store.name} is version {facts['redis_version']}; Wakeline needs 7.0 or newer, or Valkey.")
    if (policy := facts.get("maxmemory_policy", "noeviction")) != "noeviction":
        raise UnsafeStore(
            f"{store.name} may evict Wakeline's keys, because its `maxmemory-policy` is {policy}; set it to noeviction."
        )
    now(store)


def set_aside_wrong_types(store: Store, more: dict[str, str] | None = None) -> list[bytes]:
    writes = Writes(store)
    writes.calls("ensure_type", list((store.keys.fixed_types() | (more or {})).items()))
    return writes.apply()


def wrong_types(store: Store) -> list[str]:
    wanted = store.keys.fixed_types()
    found = store.call(*(("TYPE", key) for key in wanted))
    return [key for key, kind in zip(wanted, found, strict=True) if kind.decode() not in (wanted[key], "none")]


def keys_set_aside(store: Store) -> list[str]:
    names = sorted(name.decode() for name in store.one("SMEMBERS", store.keys.set_aside))
    return [
        name for name, exists in zip(names, store.call(*(("EXISTS", name) for name in names)), strict=True) if exists
    ]
