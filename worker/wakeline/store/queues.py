"""Agents' wake queues."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wakeline.errors import UsageError
from wakeline.store.redis.connection import LONGEST_BLOCK
from wakeline.store.redis.link import Store
from wakeline.text import cite

_ENTRY_ID = re.compile(r"[0-9]{1,19}-[0-9]{1,19}")
_HEAD = re.compile(rb'\{"v":1,"wake":(true|false),"kind":"(\w+)","priority":"(\w+)"')
_HEAD_BYTES = 64
_PAGE = 1_000


class Head(NamedTuple):
    """What can be told of a ping without fetching it."""

    id: str
    wake: bool
    kind: str
    priority: str
    size: int


def check_entry_ids(ids: Sequence[str]) -> None:
    for entry_id in ids:
        if not _ENTRY_ID.fullmatch(entry_id):
            raise UsageError(f"{cite(entry_id)} is not an entry id; one looks like 1767348000000-1.")


def heads(store: Store, agent: str, after: str = "0-0") -> Iterator[Head]:
    while True:
        page = store.run("peek", store.keys.wake(agent), _HEAD_BYTES, _PAGE, f"({after}", "+")
        yield from (_head(entry_id, fields[1], size) for entry_id, fields, size in page)
        if len(page) < _PAGE:
            return
        after = page[-1][0].decode()


def pings(store: Store, agent: str, ids: Sequence[str]) -> tuple[dict[str, bytes], int]:
    """Return those of `ids` that are still queued, and the length of the queue."""
    key = store.keys.wake(agent)
    depth, *found = store.call(("XLEN", key), *(("XRANGE", key, ping_id, ping_id) for ping_id in ids))
    return {rows[0][0].decode(): rows[0][1][1] for rows in found if rows and _HEAD.match(rows[0][1][1])}, depth


def wait_for_ping(store: Store, agent: str, after: str, seconds: float, stopped: Callable[[], bool]) -> Head | None:
    """Wait a while for the first ping later than `after`."""
    block = max(round(min(seconds, LONGEST_BLOCK) * 1000), 1)
    with store.link() as link:
        link.send(("XREAD", "COUNT", 1, "BLOCK", block, "STREAMS", store.keys.wake(agent), after))
        found = link.receive()[0] if link.wait(stopped) else None
    if not found:
        return None
    entry_id, fields = found[0][1][0]
    return _head(entry_id, fields[1], len(fields[1]))


def acknowledge(store: Store, agent: str, ids: Sequence[str]) -> int:
    check_entry_ids(ids)
    removed: int = store.one("XDEL", store.keys.wake(agent), *ids) if ids else 0
    return removed


def depths(store: Store) -> dict[str, int]:
    """Return the length of every queue that was ever pinged; -1 if its key has the wrong type."""
    agents = sorted(name.decode() for name in store.one("SMEMBERS", store.keys.agents))
    return dict(zip(agents, store.run("depths", *agents), strict=True))


def _head(entry_id: bytes, ping: bytes, size: int) -> Head:
    head = _HEAD.match(ping)
    if head is None:  # not the worker's; it wakes nobody
        return Head(entry_id.decode(), False, "", "", size)
    return Head(entry_id.decode(), head[1] == b"true", head[2].decode(), head[3].decode(), size)
