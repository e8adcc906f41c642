"""What each channel shows: one card for each of the operator's waking pings, kept for as long as it can be tapped."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from wakeline.store import Store
from wakeline.store.channels import Connection
from wakeline.store.redis.connection import block_ms
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Timestamp

Action = Literal["option", "done", "allow", "deny", "retry", "more"]
About = Literal["question", "approval", "distress", "failure", "mail", "news", "group"]

_RINGS_AT_ONCE = 500


class Button(msgspec.Struct, frozen=True):
    label: str
    action: Action
    option: int = 0


class Card(msgspec.Struct):
    id: str  # it cannot be guessed
    at: Timestamp
    about: About
    headline: str
    text: str
    buttons: list[Button] = []
    subject: str = ""  # the id of the task, the approval or the dead letter; for mail, its sender
    asking: str = ""  # the id of the block or the mail; for a failure, the id that its retry will have
    link: str | None = None
    # Only the host that serves the channels changes the rest.
    messages: dict[str, str] = {}  # by reader: the id of the message that shows it
    updated_for: list[str] = []  # the readers whose message says how it ended
    grouped_for: list[str] = []  # the readers who have so far only seen its headline
    ending: str | None = None
    ended_at: Timestamp = 0

    @property
    def needs_an_answer(self) -> bool:
        return self.about in ("question", "approval", "distress") and self.ending is None


def add(store: Store, connection: Connection, new: Sequence[Card]) -> None:
    """A card that is there already stays as it is."""
    writes, key = Writes(store), store.keys.channel("cards", connection.id)
    writes.calls("HSETNX", [(key, card.id, msgspec.json.encode(card)) for card in new])
    writes.spread("RPUSH", store.keys.channel("bell", connection.id), [f"card {card.id}" for card in new])
    writes.apply()


def save(store: Store, connection: Connection, changed: Sequence[Card], forgotten: Sequence[Card] = ()) -> None:
    fields = {card.id: msgspec.json.encode(card) for card in changed} | dict.fromkeys(card.id for card in forgotten)
    writes = Writes(store)
    writes.hash(store.keys.channel("cards", connection.id), fields)
    writes.apply()


def find(store: Store, connection: Connection, ids: Sequence[str]) -> list[Card]:
    stored = store.one("HMGET", store.keys.channel("cards", connection.id), *ids) if ids else []
    return [msgspec.json.decode(raw, type=Card) for raw in stored if raw]


def every(store: Store, connection: Connection) -> list[Card]:
    stored = store.one("HVALS", store.keys.channel("cards", connection.id))
    return [msgspec.json.decode(raw, type=Card) for raw in stored]


def ring(store: Store, connection: Connection, word: Literal["look", "more"], reader: str = "") -> None:
    """Have the sender look again at once, or show a reader more of a group."""
    writes = Writes(store)
    writes.call("RPUSH", store.keys.channel("bell", connection.id), f"{word} {reader}")
    writes.apply()


def await_rings(store: Store, connection: Connection, seconds: float) -> list[tuple[str, str]]:
    """Return each ring's word, and the card or reader that it is about."""
    key = store.keys.channel("bell", connection.id)
    reply = store.one("BLMPOP", block_ms(seconds) / 1000, 1, key, "LEFT", "COUNT", _RINGS_AT_ONCE)
    rings = (raw.decode().partition(" ") for raw in (reply[1] if reply else ()))
    return [(word, subject) for word, _, subject in rings]
