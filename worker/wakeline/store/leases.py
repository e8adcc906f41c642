"""An agent's one lease, and the record of its episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_hex
from typing import Literal

from wakeline.rules import records
from wakeline.rules.decision import Decision
from wakeline.rules.inputs import Lease
from wakeline.rules.records import Episode
from wakeline.store import Store, intake
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Milliseconds, Timestamp

Renewal = Literal["held", "lost", "killed"]

_EPISODES_KEPT = 50
_decode_episode = records.decoder(Episode)


@dataclass(frozen=True, slots=True)
class Claim:
    agent: str
    token: str
    attempt: int
    started_at: Timestamp
    length: Milliseconds


def claim(store: Store, agent: str, length: Milliseconds, host: str) -> Claim | None:
    """Trade the agent's ticket for its lease. None if no episode may start."""
    token = token_hex(12)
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
    look = intake.control_for("look", held.agent)
    store.run("finish", held.agent, held.token, records.encode(episode), look, *handled)


def episodes(store: Store, agents: Sequence[str], count: int) -> list[list[Episode]]:
    """Return each agent's latest episodes, newest first."""
    replies = store.call(*(("LRANGE", store.keys.episodes(agent), 0, count - 1) for agent in agents))
    return [[_decode_episode(raw) for raw in reply] for reply in replies]


def as_lease(reply: list[bytes]) -> Lease | None:
    if not reply:
        return None
    fields = pairs(reply)
    episode = Episode(int(fields.get("started", 0)), int(fields.get("attempt", 1)), fields.get("host", b"").decode())
    if "result" in fields:
        episode = _decode_episode(fields["result"])
        episode.ended_at = int(fields["ended"])
    return Lease(int(fields.get("until", 0)), episode)


def write(writes: Writes, decision: Decision) -> None:
    for agent, episode in decision.effects.ended:
        writes.call("DEL", writes.keys.lease(agent))
        if episode.ending != "empty":
            writes.call("LPUSH", writes.keys.episodes(agent), records.encode(episode))
            writes.call("LTRIM", writes.keys.episodes(agent), 0, _EPISODES_KEPT - 1)
