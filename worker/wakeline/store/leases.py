"""An agent's one lease, and the record of its episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_hex
from typing import Literal

from msgspec.structs import replace

from wakeline.rules import records
from wakeline.rules.decision import Decision
from wakeline.rules.inputs import Lease
from wakeline.rules.records import Episode
from wakeline.store import Store
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Milliseconds, Timestamp

Renewal = Literal["held", "lost", "killed"]

EPISODES_KEPT = 50
_decode_episode = records.decoder(Episode)


@dataclass(frozen=True, slots=True)
class Claim:
    agent: str
    token: str  # also the episode's id
    attempt: int
    started_at: Timestamp
    length: Milliseconds


def new_token() -> str:
    return token_hex(12)


def claim(store: Store, agent: str, length: Milliseconds, host: str, token: str | None = None) -> Claim | None:
    """Trade the agent's ticket for its lease. None if no episode may start. With a `token`, it is safe to repeat."""
    token = token or new_token()
    granted = store.run("claim", agent, token, length, host)
    if not granted:
        return None
    attempt, started_at = granted
    return Claim(agent, token, attempt, started_at, length)


def renew(store: Store, held: Claim) -> Renewal:
    answer: Renewal = store.run("renew", held.agent, held.token, held.length).decode()
    return answer


def finish(store: Store, held: Claim, episode: Episode, handled: list[str]) -> None:
    """Acknowledge the `handled` pings, and leave the result for the worker to book."""
    store.run("finish", held.agent, held.token, records.encode(episode), *handled)


def episodes(store: Store, agents: Sequence[str], count: int) -> list[list[Episode]]:
    """Return each agent's latest episodes, newest first."""
    replies = store.call(*(("LRANGE", store.keys.episodes(agent), 0, count - 1) for agent in agents))
    return [[_decode_episode(raw) for raw in reply] for reply in replies]


def with_running(store: Store, agent: str, count: int) -> list[Episode]:
    """Like `episodes`, but one that is not booked yet comes first."""
    held, booked = store.call(
        ("HGETALL", store.keys.lease(agent)), ("LRANGE", store.keys.episodes(agent), 0, count - 1)
    )
    found = [_decode_episode(raw) for raw in booked]
    lease = as_lease(held)
    if lease and lease.episode.ending != "empty" and not any(each.id == lease.episode.id for each in found):
        found.insert(0, lease.episode)
    return found


def as_lease(reply: list[bytes]) -> Lease | None:
    if not reply:
        return None
    fields = pairs(reply)
    episode = Episode(int(fields.get("started", 0)), int(fields.get("attempt", 1)), fields.get("host", b"").decode())
    if "result" in fields:
        episode = _decode_episode(fields["result"])
        episode.ended_at = int(fields["ended"])
    episode.id = fields.get("token", b"").decode()
    return Lease(int(fields.get("until", 0)), episode, was_given_up="given-up" in fields)


def write(writes: Writes, decision: Decision) -> None:
    keys, effects = writes.keys, decision.effects
    for agent in effects.revived:
        writes.call("HDEL", keys.lease(agent), "given-up")
        writes.call("LTRIM", keys.episodes(agent), 1, -1)  # no later one was claimed, so it is the newest
    for agent, episode, is_given_up in effects.ended:
        if is_given_up:
            writes.call("HSET", keys.lease(agent), "given-up", 1)
        else:
            writes.call("DEL", keys.lease(agent))
        if episode.ending != "empty":
            writes.call("LPUSH", keys.episodes(agent), records.encode(replace(episode, final_message="")))
            writes.call("LTRIM", keys.episodes(agent), 0, EPISODES_KEPT - 1)
