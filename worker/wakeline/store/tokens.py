"""Bearer tokens, of which only hashes are stored, and the webhook secret."""

from base64 import b64encode
from hashlib import sha256
from secrets import token_bytes, token_urlsafe
from typing import NamedTuple

import msgspec

from wakeline.store import Store, meta
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Milliseconds, Timestamp

_ID_CHARS = 12


class Grant(NamedTuple):
    id: str  # the start of the hash
    agent: str
    created_at: int
    label: str
    expires_at: Timestamp | None = None
    made_from: str | None = None  # for a sign-in to the console: the id of the token that was given
    is_link: bool = False  # it is there only to be traded for a sign-in

    def has_expired(self, now: Timestamp) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def create(
    store: Store,
    agent: str,
    label: str = "",
    lifetime: Milliseconds | None = None,
    *,
    made_from: str | None = None,
    is_link: bool = False,
) -> tuple[str, Grant]:
    token = f"wkl_{token_urlsafe(32)}"
    now = meta.now(store)
    expires_at = None if lifetime is None else now + lifetime
    grant = Grant(_hash(token)[:_ID_CHARS], agent, now, label, expires_at, made_from, is_link)
    writes = Writes(store)
    if lifetime:  # each one that will expire clears away those that have
        expired = [digest for digest, other in _by_hash(store).items() if other.has_expired(now)]
        writes.spread("HDEL", store.keys.tokens, expired)
    writes.hash(store.keys.tokens, {_hash(token): msgspec.json.encode(grant)})
    writes.apply()
    return token, grant


def find(store: Store, token: str) -> Grant | None:
    raw = store.one("HGET", store.keys.tokens, _hash(token))
    grant = msgspec.json.decode(raw, type=Grant) if raw else None
    if grant and grant.expires_at and grant.has_expired(meta.now(store)):
        return None
    return grant


def grants(store: Store) -> list[Grant]:
    now = meta.now(store)
    valid = [grant for grant in _by_hash(store).values() if not grant.has_expired(now)]
    return sorted(valid, key=lambda grant: (grant.agent, grant.created_at))


def revoke(store: Store, ids: list[str]) -> None:
    """The sign-ins that were made from them end too."""
    if hashes := [digest for digest, grant in _by_hash(store).items() if grant.id in ids or grant.made_from in ids]:
        store.one("HDEL", store.keys.tokens, *hashes)


def webhook_secret(store: Store) -> str:
    """Return the swarm's own signing secret, for webhooks that are given none."""
    return meta.made_once(store, "webhook-secret", f"whsec_{b64encode(token_bytes(32)).decode()}")


def _by_hash(store: Store) -> dict[str, Grant]:
    stored = pairs(store.one("HGETALL", store.keys.tokens))
    return {digest: msgspec.json.decode(raw, type=Grant) for digest, raw in stored.items()}


def _hash(token: str) -> str:
    # A token is 256 random bits, so a fast hash is as strong as a slow one.
    return sha256(token.encode(errors="replace")).hexdigest()
