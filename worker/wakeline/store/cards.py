"""What each channel shows: one card for each of the operator's waking pings, kept for as long as it can be tapped."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from wakeline.store import Store
from wakeline.store.channels import Connection
from wakeline.store.redis.connection import block_ms
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Timestamp, entry_time

Action = Literal["option", "done", "allow", "deny", "retry", "more"]
About = Literal["question", "approval", "distress", "failure", "mail", "news", "group"]

_RINGS_AT_ONCE = 500
_RINGS_KEPT = 3_600_000


class Ring(NamedTuple):
    id: str
    word: str
    subject: str  # a card's id, or a reader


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
    hint: str = ""  # how to answer
    # Only the host that serves the channels changes the rest.
    messages: dict[str, str] = {}  # by reader: the id of the message that shows it
    updated_for: list[str] = []  # the readers whose message says how it ended
    grouped_for: list[str] = []  # the readers who have so far only seen its headline
    ending: str | None = None
    ended_at: Timestamp = 0

    @property
    def needs_an_answer(self) -> bool:
        return self.about in ("question", "approval", "distress") and self.ending is None

    def waits_for(self, reader: str) -> bool:
        """Whether it still matters, and this reader has not been shown more than its headline."""
        return not (self.ending or self.about == "group" or reader in self.messages)

    @property
    def is_undelivered(self) -> bool:
        """Whether it still matters, and nobody has been shown more than its headline."""
        return not (self.messages or self.ending or self.about == "group")


def add(store: Store, connection: Connection, new: Sequence[Card]) -> None:
    """A card that is there already stays as it is."""
    writes, key = Writes(store), store.keys.channel("cards", connection.id)
    writes.calls("HSETNX", [(key, card.id, msgspec.json.encode(card)) for card in new])
    writes.calls("XADD", [(store.keys.channel("bell", connection.id), "*", "card", card.id) for card in new])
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
    writes.call("XADD", store.keys.channel("bell", connection.id), "*", word, reader)
    writes.apply()


def last_ring(store: Store, connection: Connection) -> str:
    latest = store.one("XREVRANGE", store.keys.channel("bell", connection.id), "+", "-", "COUNT", 1)
    return str(latest[0][0].decode()) if latest else "0-0"


def await_rings(store: Store, connection: Connection, after: str, seconds: float) -> list[Ring]:
    """Reading takes none away, so a sender that has just lost its turn keeps nothing from the next."""
    key = store.keys.channel("bell", connection.id)
    reply = store.one("XREAD", "COUNT", _RINGS_AT_ONCE, "BLOCK", block_ms(seconds), "STREAMS", key, after)
    entries = reply[0][1] if reply else []
    if entries:
        store.one("XTRIM", key, "MINID", max(entry_time(after) - _RINGS_KEPT, 0))
    return [Ring(ring_id.decode(), word.decode(), subject.decode()) for ring_id, (word, subject) in entries]
