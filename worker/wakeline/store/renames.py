"""An agent that has a new name, and its old one as an alias, keeps all that it had. One commit moves it."""

from wakeline.rules.records import Pacing
from wakeline.rules.roster import Roster
from wakeline.rules.state import DECODERS
from wakeline.rules.succession import Succession
from wakeline.store import Store, agents, passing
from wakeline.store import tasks as task_store
from wakeline.store.redis import health
from wakeline.store.redis.writes import Writes
from wakeline_contracts.addresses import canonical

_TRIES = 10  # a worker that beats them all is the active one, and does the same at its own reload
_LEASE_FORWARDED = 30 * 86_400_000  # longer than any episode


def alias_fields(store: Store, roster: Roster) -> dict[str, str | None]:
    """Return the changes to `meta` that tell claim.lua which names are only aliases."""
    fields = dict.fromkeys(name.decode() for name in store.one("HKEYS", store.keys.meta) if name.startswith(b"alias:"))
    return fields | {f"alias:{old}": new for old, new in _former_names(roster).items()}


def follow(store: Store, roster: Roster) -> None:
    """Move whatever is stored under a name that is now an alias. Afterwards nothing is, so it is safe to repeat."""
    former_names = _former_names(roster)
    if not former_names:
        return
    health.set_aside_wrong_types(store)
    in_use = {*agents.pinged(store), *agents.senders(store), *task_store.assignees(store)}
    for old, new in former_names.items():
        for _ in range(_TRIES if old in in_use else 0):
            if _rename(store, old, new):
                break


def _former_names(roster: Roster) -> dict[str, str]:
    """Return the aliases that could have been an agent's own name."""
    return {old: new for alias, new in roster.aliases.items() if (old := canonical(alias)) and old != new}


def _rename(store: Store, old: str, new: str) -> bool:
    """Returns False if another commit came first, and then nothing has changed."""
    keys = store.keys
    version, _ = passing.version_and_operator(store)
    health.set_aside_wrong_types(store, {keys.wake(old): "stream", keys.wake(new): "stream"})

    renaming, writes = Succession(old, new, old_stays=False), Writes(store)
    passing.pass_pings(store, writes, renaming)
    passing.pass_tasks(store, writes, renaming)
    _pass_pacing(store, writes, old, new)
    writes.calls("move_field", [(key, old, new) for key in keys.by_agent()])
    writes.call("move_key", keys.episodes(old), keys.episodes(new))
    writes.call("move_lease", old, new, _LEASE_FORWARDED)
    writes.calls("SREM", [(key, old) for key in (keys.agents, keys.heard, keys.troubled)])
    writes.calls("SADD", [(key, new) for key in (keys.agents, keys.heard)])
    writes.call("ZADD", keys.wake_by, 0, old, 0, new)
    return passing.commit(store, writes, version)


def _pass_pacing(store: Store, writes: Writes, old: str, new: str) -> None:
    """A new name is no way round a limit."""
    table = store.keys.table("pacing")
    writes.call("move_field", table, old, new)
    if raw := store.one("HGET", table, old):
        pacing: Pacing = DECODERS["pacing"](raw)
        if pacing.alerts or pacing.failures:
            writes.call("SADD", store.keys.troubled, new)
