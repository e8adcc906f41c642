"""The dead-letter stream and its index. The stream is the truth: the index is checked against it on use."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from wakeline.rules import records
from wakeline.rules.decision import Decision
from wakeline.rules.effects import DeadLetter
from wakeline.rules.records import Distress, LetterKey
from wakeline.store import Store, succession
from wakeline.store.redis.connection import LONGEST_BLOCK
from wakeline.store.redis.link import pairs
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Timestamp, entry_time, ms

WHOLE = -1
SWEEP_TIMER = "spam"
_INDEX_PAGE = 20_000
_LETTERS_A_SCRIPT = 8  # each may be 1 MiB, and Redis does nothing else meanwhile
_decode_distress = records.decoder(Distress)


class StoredLetter(NamedTuple):
    id: str
    reason: str
    detail: str
    sender: str
    intake_id: str
    envelope: bytes  # possibly only its start
    size: int
    flat: bool


def indexed(store: Store, since: Timestamp, *, spam: bool) -> Iterator[LetterKey]:
    """Yield every dead letter from the time `since` on: the faults, and then the spam if that is wanted."""
    indexes = [store.keys.faults, store.keys.spam] if spam else [store.keys.faults]
    for index in indexes:
        start = store.one("ZCOUNT", index, "-inf", f"({since}")
        while page := store.one("ZRANGE", index, start, start + _INDEX_PAGE - 1):
            start += len(page)
            yield from map(as_key, page)


def letters(store: Store, ids: Sequence[str], longest: int) -> list[StoredLetter]:
    """Return those of `ids` that exist, with at most `longest` bytes of each envelope."""
    ranges = [letter_id for letter_id in ids for _ in range(2)]
    step = 2 * _LETTERS_A_SCRIPT
    reads = [
        store.scripts.command("peek", store.keys.dead, longest, 1, *ranges[start : start + step])
        for start in range(0, len(ranges), step)
    ]
    return [_letter(*row) for rows in store.call(*reads) for row in rows]


def letters_after(store: Store, after: str, longest: int) -> list[StoredLetter]:
    """Wait a while for letters later than `after`."""
    with store.link() as link:
        wait = link.await_entry(store.keys.dead, after, LONGEST_BLOCK)
        read = store.scripts.command("peek", store.keys.dead, longest, _LETTERS_A_SCRIPT, f"({after}", "+")
        rows = link.call(*wait, read)[-1]
    return [_letter(*row) for row in rows]


def last_id(store: Store) -> str:
    """Return an id below every future dead letter's, and not below any present one's."""
    stored: bytes = store.one("HGET", store.keys.meta, "last-id") or b"0-0"
    return stored.decode()


def distress(store: Store, count: int, start: str = "-", end: str = "+") -> dict[str, Distress]:
    return as_distress(store.one("XRANGE", store.keys.distress, start, end, "COUNT", count))


def times_sent(store: Store, letter_ids: Sequence[str]) -> list[int]:
    """Return how often each piece of refused distress has been sent."""
    repeats = store.one("HMGET", store.keys.distress_repeats, *letter_ids) if letter_ids else []
    return [1 + int(count or 0) for count in repeats]


def discard(store: Store, keys: Sequence[LetterKey]) -> int:
    """Remove dead letters, with all that they put before the operator. Returns how many were still there."""
    writes = Writes(store)
    operator = succession.operator(store)  # it may have been renamed since a ping was written
    for reply in store.call(*(("XRANGE", store.keys.distress, key.id, key.id) for key in keys)):
        for letter_id, found in as_distress(reply).items():
            writes.call("XDEL", store.keys.wake(operator or found.ping.agent), found.ping.id)
            writes.call("XDEL", store.keys.distress, letter_id)
            writes.call("HDEL", store.keys.distress_repeats, letter_id)
    names = [_index_name(key) for key in keys]
    listed = store.call(("ZMSCORE", store.keys.faults, *names), ("ZMSCORE", store.keys.spam, *names))
    _remove(writes, keys)
    writes.apply()
    return sum(score is not None for scores in listed for score in scores)


def write(writes: Writes, decision: Decision) -> None:
    keys, effects = writes.keys, decision.effects
    faults: dict[str, Timestamp] = {}
    spam: dict[str, Timestamp] = {}
    for letter in effects.dead_letters:
        if letter.entry.oversize:  # the worker has only excerpts, so Redis copies it from intake
            writes.call("copy_oversized", letter.entry.id, keys.dead, letter.key.id, *_leading_fields(letter))
        else:
            writes.call("XADD", keys.dead, letter.key.id, *_leading_fields(letter), letter.raw)
        index = spam if letter.is_spam else faults
        index[_index_name(letter.key)] = entry_time(letter.key.id)
    writes.scores(keys.faults, faults)
    writes.scores(keys.spam, spam)

    # The sweep did not see this batch's spam, so its time goes first and the new spam can bring it forward.
    if effects.spam_swept:
        writes.scores(keys.timers, {SWEEP_TIMER: effects.next_sweep})
    if spam:
        writes.scores(keys.timers, {SWEEP_TIMER: decision.now + ms(decision.timing.keep_spam)}, "LT")

    writes.calls("HINCRBY", [(keys.distress_repeats, *repeats) for repeats in effects.repeated_distress.items()])
    for letter_id, listed in effects.distress.items():
        if listed:
            writes.call("XADD", keys.distress, letter_id, "distress", records.encode(listed))
        else:
            writes.call("XDEL", keys.distress, letter_id)
            writes.call("HDEL", keys.distress_repeats, letter_id)
    _remove(writes, effects.removed_letters)


def as_key(index_name: bytes) -> LetterKey:
    letter_id, _, rest = index_name.decode(errors="replace").partition(" ")
    reason, _, sender = rest.partition(" ")
    return LetterKey(letter_id, reason, sender)


def raw_distress(reply: list[Any]) -> bytes | None:
    """Return the record in an XRANGE of one id, for the rules to decode."""
    return next((fields[1] for _, fields in reply), None)


def as_distress(reply: list[Any]) -> dict[str, Distress]:
    return {letter_id.decode(): _decode_distress(raw) for letter_id, (_, raw) in reply}


def _index_name(key: LetterKey) -> str:
    return f"{key.id} {key.reason} {key.sender}"


def _remove(writes: Writes, keys: Collection[LetterKey]) -> None:
    names = [_index_name(key) for key in keys]
    writes.spread("XDEL", writes.keys.dead, [key.id for key in keys])
    writes.spread("ZREM", writes.keys.faults, names)
    writes.spread("ZREM", writes.keys.spam, names)


def _leading_fields(letter: DeadLetter) -> list[str]:
    """Return every field, up to the name of the last one: the envelope."""
    key = letter.key
    fields = ["reason", key.reason, "detail", letter.detail, "from", key.sender, "intakeId", letter.entry.id]
    if letter.flat:
        fields += ["flat", "1"]
    return [*fields, "envelope"]


def _letter(letter_id: bytes, flat_fields: list[bytes], size: int) -> StoredLetter:
    fields = pairs(flat_fields)
    reason, detail, sender, intake_id = (
        fields.get(name, b"").decode(errors="replace") for name in ("reason", "detail", "from", "intakeId")
    )
    envelope = fields.get("envelope", b"")
    return StoredLetter(letter_id.decode(), reason, detail, sender, intake_id, envelope, size, "flat" in fields)
