"""What a swarm says about itself: its settings and its clock."""

import msgspec

from wakeline.rules.policy import Policy, Timing
from wakeline.rules.roster import Roster
from wakeline.store import Store, succession
from wakeline.store.keys import FORMAT
from wakeline.timestamps import Timestamp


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
    succession.publish(store, roster, {"format": FORMAT, "policy": msgspec.json.encode(published)})


def published_policy(store: Store) -> Policy | None:
    _, (operator, raw) = store.call(store.scripts.command("clock"), ("HMGET", store.keys.meta, "operator", "policy"))
    if not (operator and raw):
        return None
    published = msgspec.json.decode(raw, type=_Published)
    roster = Roster(operator.decode(), published.agents, published.aliases)
    timing = {name: value for name, value in published.timing.items() if name in Timing.model_fields}
    return Policy(roster, Timing.model_validate(timing), published.episodes_per_day)


def now(store: Store) -> Timestamp:
    time: Timestamp = store.run("clock")[0]
    return time


def move_clock(store: Store, milliseconds: int) -> None:
    store.one("HINCRBY", store.keys.meta, "clock-offset", milliseconds)
