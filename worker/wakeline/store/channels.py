"""The connected channels: their secrets, who has paired, how each fares, and which host serves them."""

import hmac
from typing import Literal, NamedTuple

import msgspec

from wakeline.store import Store, meta
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Milliseconds, Timestamp

Direction = Literal["sending", "listening"]

_DERIVED_CHARS = 20


class Connection(msgspec.Struct, frozen=True):
    kind: str  # which also names it, since a swarm has one of each
    id: str  # random, so that nothing of an earlier connection applies to this one
    server: str
    address: str  # the bot's name, or the topic
    token: str = ""
    is_private: bool = True  # whether only the operator's own people can read it

    def derive(self, name: str) -> str:
        """Return an id that is always the same for this name, and that nobody can guess."""
        return hmac.new(self.id.encode(), name.encode(), "sha256").hexdigest()[:_DERIVED_CHARS]

    def __repr__(self) -> str:
        return f"Connection({self.kind})"  # the rest is secret


class Reader(msgspec.Struct):
    """A person who has paired, or a topic."""

    name: str
    since: Timestamp


class ChannelState(NamedTuple):
    readers: dict[str, Reader]  # by the service's own id
    cursor: str  # the last event that was handled, for a service that does not remember it
    problems: dict[str, str]  # by direction


def connections(store: Store) -> list[Connection]:
    stored = pairs(store.one("HGETALL", store.keys.channels))
    return [msgspec.json.decode(stored[kind], type=Connection) for kind in sorted(stored)]


def find(store: Store, kind: str) -> Connection | None:
    return next((connection for connection in connections(store) if connection.kind == kind), None)


def connect(store: Store, connection: Connection, readers: dict[str, str]) -> None:
    """`readers` has the names of any that need no pairing."""
    now, writes = meta.now(store), Writes(store)
    writes.hash(store.keys.channels, {connection.kind: msgspec.json.encode(connection)})
    fields = {f"reader:{reader}": msgspec.json.encode(Reader(name, now)) for reader, name in readers.items()}
    writes.hash(store.keys.channel("state", connection.id), fields)
    writes.apply()


def disconnect(store: Store, connection: Connection) -> None:
    store.one("HDEL", store.keys.channels, connection.kind)
    clear_if_disconnected(store, connection)


def clear_if_disconnected(store: Store, connection: Connection) -> None:
    if all(other.id != connection.id for other in connections(store)):
        store.one("DEL", *(store.keys.channel(part, connection.id) for part in ("state", "cards", "bell")))


def state(store: Store, connection: Connection) -> ChannelState:
    stored = pairs(store.one("HGETALL", store.keys.channel("state", connection.id)))

    def under(prefix: str) -> dict[str, bytes]:
        return {name.removeprefix(prefix): raw for name, raw in stored.items() if name.startswith(prefix)}

    return ChannelState(
        readers={reader: msgspec.json.decode(raw, type=Reader) for reader, raw in under("reader:").items()},
        cursor=stored.get("cursor", b"").decode(),
        problems={direction: raw.decode() for direction, raw in under("problem:").items()},
    )


def set_cursor(store: Store, connection: Connection, cursor: str) -> None:
    _change_state(store, connection, {"cursor": cursor})


def set_problem(store: Store, connection: Connection, direction: Direction, problem: str | None) -> None:
    _change_state(store, connection, {f"problem:{direction}": problem})


def offer_pairing(store: Store, connection: Connection, code: str, lifetime: Milliseconds) -> None:
    """It replaces any earlier offer."""
    _change_state(store, connection, {"pairing": msgspec.json.encode([code, meta.now(store) + lifetime])})


def offered_code(store: Store, connection: Connection) -> str | None:
    raw = store.one("HGET", store.keys.channel("state", connection.id), "pairing")
    code, expires_at = msgspec.json.decode(raw, type=tuple[str, int]) if raw else (None, 0)
    return code if meta.now(store) < expires_at else None


def pair(store: Store, connection: Connection, reader: str, name: str) -> None:
    """This uses the offer up."""
    record = msgspec.json.encode(Reader(name, meta.now(store)))
    _change_state(store, connection, {"pairing": None, f"reader:{reader}": record})


def unpair(store: Store, connection: Connection, reader: str) -> None:
    _change_state(store, connection, {f"reader:{reader}": None})


def take_turn(store: Store, host: str, length: Milliseconds) -> bool:
    """Return whether this host serves the channels for that long from now. A length of 0 gives the turn up."""
    return bool(store.run("listen", host, length))


def is_served(store: Store) -> bool:
    return bool(store.one("EXISTS", store.keys.channel_host))


def _change_state(store: Store, connection: Connection, fields: dict[str, str | bytes | None]) -> None:
    writes = Writes(store)
    writes.hash(store.keys.channel("state", connection.id), fields)
    writes.apply()
