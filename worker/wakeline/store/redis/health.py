"""Whether a server is fit to hold a swarm, and whether the swarm's keys are sound."""

from contextlib import suppress

from wakeline.errors import Unreachable, UnsafeStore
from wakeline.store import Store
from wakeline.store.redis.writes import Writes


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
    """Raise UnsafeStore if the server is too old, is a cluster, may evict keys, or holds a newer format."""
    facts, name = server_facts(store), store.server.name
    if int(facts.get("redis_version", "7").partition(".")[0]) < 7:
        raise UnsafeStore(f"{name} is version {facts['redis_version']}; Wakeline needs 7.0 or newer, or Valkey.")
    if (policy := facts.get("maxmemory_policy", "noeviction")) != "noeviction":
        raise UnsafeStore(
            f"{name} may evict Wakeline's keys, because its `maxmemory-policy` is {policy}; set it to noeviction."
        )
    store.one("EXISTS", store.keys.meta, "rq:queues")  # a cluster refuses two keys, even where it hides INFO
    store.run("clock")  # every script checks the format


def set_aside_wrong_types(store: Store, more: dict[str, str] | None = None) -> list[bytes]:
    writes = Writes(store)
    writes.calls("ensure_type", list((store.keys.fixed_types() | (more or {})).items()))
    return writes.apply().renamed_keys


def wrong_types(store: Store) -> list[str]:
    wanted = store.keys.fixed_types()
    found = store.call(*(("TYPE", key) for key in wanted))
    return [key for key, kind in zip(wanted, found, strict=True) if kind.decode() not in (wanted[key], "none")]


def keys_set_aside(store: Store) -> list[str]:
    names = sorted(name.decode() for name in store.one("SMEMBERS", store.keys.set_aside))
    return [
        name for name, exists in zip(names, store.call(*(("EXISTS", name) for name in names)), strict=True) if exists
    ]
