"""An agent's one lease, and the pauses that withhold it."""

from dataclasses import dataclass
from secrets import token_hex
from typing import Literal

import msgspec

from wakeline.rules.inputs import Control, Lease
from wakeline.rules.records import Episode
from wakeline.store.redis.link import Store, pairs

FOR_EVER_MS = 100 * 365 * 86_400_000


@dataclass(frozen=True, slots=True)
class Claim:
    agent: str
    token: str
    attempt: int
    started_at: int
    length: int


def claim(store: Store, agent: str, length: int, host: str) -> Claim | None:
    token = token_hex(12)
    granted = store.run("claim", agent, token, length, host)
    return Claim(agent, token, granted[0], granted[1], length) if granted else None


def renew(store: Store, held: Claim) -> Literal["held", "lost", "killed"]:
    return store.run("renew", held.agent, held.token, held.length).decode()  # type: ignore[no-any-return]


def finish(store: Store, held: Claim, episode: Episode, handled: list[str]) -> None:
    encode = msgspec.json.encode
    store.run("finish", held.agent, held.token, encode(episode), encode(Control(look=held.agent)), *handled)


def pause(store: Store, who: str, length: int, *, kill: bool) -> int:
    """Return when the pause ends."""
    until: int = store.run("pause", who, "pause", length, int(kill))
    return until


def resume(store: Store, who: str) -> bool:
    """Return whether a pause of everyone still covers `who`."""
    return bool(store.run("pause", who, "resume", msgspec.json.encode(Control(resume=who))))


def as_lease(reply: list[bytes]) -> Lease | None:
    if not reply:
        return None
    fields = pairs(reply)
    episode = Episode(int(fields.get("started", 0)), int(fields.get("attempt", 1)), fields.get("host", b"").decode())
    if "result" in fields:
        episode = msgspec.json.decode(fields["result"], type=Episode)
        episode.ended_at = int(fields["ended"])
    return Lease(int(fields.get("until", 0)), episode)
