"""The dead-letter stream and its index. The stream is the truth: the index is checked against it on use."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from wakeline.rules.records import Distress
from wakeline.store.redis.connection import LONGEST_BLOCK
from wakeline.store.redis.link import Store, pairs
from wakeline.store.redis.writes import Writes

WHOLE = -1
_INDEX_PAGE = 20_000


class StoredLetter(NamedTuple):
    id: str
    reason: str
    detail: str
    sender: str
    intake_id: str
    envelope: bytes  # possibly only its start
    size: int
    flat: bool


def indexed(store: Store, since: int, *, spam: bool) -> Iterator[list[str]]:
    """Yield the id, reason and sender of every dead letter from the time `since` on."""
    for key in (store.keys.faults, store.keys.spam) if spam else (store.keys.faults,):
        start = store.one("ZCOUNT", key, "-inf", f"({since}")
        while page := store.one("ZRANGE", key, start, start + _INDEX_PAGE - 1):
            start += len(page)
            yield from (name.decode().split(" ") for name in page)


def letters(store: Store, ids: Sequence[str], longest: int) -> list[StoredLetter]:
    """Return those of `ids` that exist, with at most `longest` bytes of each envelope."""
    ranges = [letter_id for letter_id in ids for _ in range(2)]
    return [_letter(*row) for row in store.run("peek", store.keys.dead, longest, 1, *ranges)]


def letters_after(store: Store, after: str, longest: int) -> list[StoredLetter]:
    """Wait a while for letters later than `after`."""
    block = ("XREAD", "COUNT", 1, "BLOCK", int(LONGEST_BLOCK * 1000), "STREAMS", store.keys.dead, after)
    rows = store.call(block, store.script("peek", store.keys.dead, longest, 200, f"({after}", "+"))[1]
    return [_letter(*row) for row in rows]


def last_id(store: Store) -> str:
    """Return an id below every future dead letter's, and not below any present one's."""
    stored: bytes = store.one("HGET", store.keys.meta, "last-id") or b"0-0"
    return stored.decode()


def distress(store: Store, count: int, start: str = "-", end: str = "+") -> dict[str, Distress]:
    rows = store.one("XRANGE", store.keys.distress, start, end, "COUNT", count)
    return {row[0].decode(): _distress(row) for row in rows}


def discard(store: Store, names: Sequence[str]) -> None:
    """Remove dead letters, by index name, with all that they put before the operator."""
    ids = [name.partition(" ")[0] for name in names]
    writes = Writes(store)
    for found in store.call(*(("XRANGE", store.keys.distress, letter_id, letter_id) for letter_id in ids)):
        if found:
            operator, ping_id = _distress(found[0]).ping
            writes.call("XDEL", store.keys.wake(operator), ping_id)
            writes.call("XDEL", store.keys.distress, found[0][0])
    remove_letters(writes, names)
    writes.apply()


def remove_letters(writes: Writes, names: Sequence[str]) -> None:
    writes.spread("XDEL", writes.keys.dead, [name.partition(" ")[0] for name in names])
    for index in (writes.keys.faults, writes.keys.spam):
        writes.spread("ZREM", index, names)


def _distress(row: list[Any]) -> Distress:
    return msgspec.json.decode(row[1][1], type=Distress)


def _letter(letter_id: bytes, flat_fields: list[bytes], size: int) -> StoredLetter:
    fields = pairs(flat_fields)
    reason, detail, sender, intake_id = (
        fields.get(name, b"").decode(errors="replace") for name in ("reason", "detail", "from", "intakeId")
    )
    envelope = fields.get("envelope", b"")
    return StoredLetter(letter_id.decode(), reason, detail, sender, intake_id, envelope, size, "flat" in fields)
