"""Mail to the operator, kept after its ping is handled: a notification may show only its start."""

from wakeline.rules.decision import Decision
from wakeline.store import Store
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import ms

_PAGE = 50


def latest(store: Store, count: int, before: str | None) -> tuple[dict[str, bytes], int]:
    """Return pings by id, newest first, and how many there are in all."""
    key, end = store.keys.mailbox, f"({before}" if before else "+"
    entries, total = store.call(("XREVRANGE", key, end, "-", "COUNT", count), ("XLEN", key))
    return {mail_id.decode(): ping for mail_id, (_, ping) in entries}, total


def find(store: Store, mail_id: str) -> bytes | None:
    entries = store.one("XRANGE", store.keys.mailbox, mail_id, mail_id)
    return next((ping for _, (_, ping) in entries), None)


def some_ids(store: Store, first: str, last: str) -> list[str]:
    return [mail_id.decode() for mail_id, _ in store.one("XRANGE", store.keys.mailbox, first, last, "COUNT", _PAGE)]


def remove(store: Store, ids: list[str]) -> int:
    """Return how many were still there."""
    removed: int = store.one("XDEL", store.keys.mailbox, *ids)
    return removed


def write(writes: Writes, decision: Decision) -> None:
    key, changes = writes.keys.mailbox, decision.effects.mailbox
    if added := [(key, ping_id, b"ping", ping) for ping_id, ping in changes.items() if ping]:
        lifetime = ms(decision.timing.keep_tasks)
        writes.calls("XADD", added)
        writes.call("XTRIM", key, "MINID", max(decision.now - lifetime, 0))
        writes.call("PEXPIRE", key, lifetime)
    writes.spread("XDEL", key, [ping_id for ping_id, ping in changes.items() if ping is None])
