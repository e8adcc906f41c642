"""Bearer tokens, of which only hashes are stored, and the webhook secret."""

from base64 import b64encode
from hashlib import sha256
from secrets import token_bytes, token_urlsafe
from typing import NamedTuple

import msgspec

from wakeline.store import Store, meta
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Writes

_ID_CHARS = 12


class Grant(NamedTuple):
    id: str  # the start of the hash
    agent: str
    created_at: int
    label: str


def create(store: Store, agent: str, label: str = "") -> tuple[str, Grant]:
    token = f"wkl_{token_urlsafe(32)}"
    grant = Grant(_hash(token)[:_ID_CHARS], agent, meta.now(store), label)
    writes = Writes(store)
    writes.hash(store.keys.tokens, {_hash(token): msgspec.json.encode(grant)})
    writes.apply()
    return token, grant


def find(store: Store, token: str) -> Grant | None:
    raw = store.one("HGET", store.keys.tokens, _hash(token))
    return msgspec.json.decode(raw, type=Grant) if raw else None


def grants(store: Store) -> list[Grant]:
    return sorted(_by_hash(store).values(), key=lambda grant: (grant.agent, grant.created_at))


def revoke(store: Store, ids: list[str]) -> None:
    if hashes := [digest for digest, grant in _by_hash(store).items() if grant.id in ids]:
        store.one("HDEL", store.keys.tokens, *hashes)


def webhook_secret(store: Store) -> str:
    """Return the swarm's own signing secret, for webhooks that are given none."""
    writes = Writes(store)
    writes.call("HSETNX", store.keys.meta, "webhook-secret", b"whsec_" + b64encode(token_bytes(32)))
    secret: bytes = store.call(writes.command(), ("HGET", store.keys.meta, "webhook-secret"))[1]
    return secret.decode()


def _by_hash(store: Store) -> dict[str, Grant]:
    stored = pairs(store.one("HGETALL", store.keys.tokens))
    return {digest: msgspec.json.decode(raw, type=Grant) for digest, raw in stored.items()}


def _hash(token: str) -> str:
    # A token is 256 random bits, so a fast hash is as strong as a slow one.
    return sha256(token.encode(errors="replace")).hexdigest()
