"""Lists, replays and discards dead letters."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import msgspec

from wakeline.client.swarm import Swarm
from wakeline.client.views import Letter, LetterGroup, LetterPage, Queued, Replayed, as_receipt
from wakeline.errors import NotFound, UsageError
from wakeline.rules.fold import Inputs, fold, read_all
from wakeline.rules.inputs import CONTROL_FIELD, ENVELOPE_FIELD, Control, Entry, Replay
from wakeline.rules.parse import decoding
from wakeline.rules.records import StoredReceipt
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import index_name
from wakeline.store import dead_letters as dead
from wakeline.store import meta
from wakeline.store.dead_letters import StoredLetter
from wakeline.store.queues import check_entry_ids
from wakeline.store.snapshot import Snapshot
from wakeline.text import cite
from wakeline.timestamps import entry_time, id_parts, moment
from wakeline_contracts.addresses import canonical
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES
from wakeline_contracts.receipt import SPAM, Reason

PREVIEW_BYTES = 1_000
_MOST_GROUPS = 100
_REPLAYED_AT_ONCE = 100
_DISCARDED_AT_ONCE = 2_000


@dataclass(frozen=True, slots=True)
class Filter:
    sender: str | None = None
    reason: str | None = None
    since: int = 0

    def settled(self, swarm: Swarm) -> "Filter":
        reason = self.reason and self.reason.strip().lower().replace("_", "-")
        if reason and reason not in get_args(Reason):
            raise UsageError(f"{cite(reason)} is no reason; use one of {', '.join(get_args(Reason))}.")
        sender = self.sender and (swarm.policy.roster.agent(self.sender) or canonical(self.sender) or self.sender)
        return Filter(sender, reason, self.since)

    def admits(self, reason: str, sender: str) -> bool:
        return (not self.reason or reason == self.reason) and (not self.sender or sender == self.sender)


def select(swarm: Swarm, wanted: Filter) -> list[list[str]]:
    """Return the id, reason and sender of each dead letter that the filter admits."""
    wanted = wanted.settled(swarm)
    rows = dead.indexed(swarm.store, wanted.since, spam=not wanted.reason or wanted.reason in SPAM)
    return [row for row in rows if wanted.admits(row[1], row[2])] if wanted.reason or wanted.sender else list(rows)


def named(swarm: Swarm, ids: Sequence[str]) -> list[list[str]]:
    """Like `select`, for those of `ids` that exist."""
    check_entry_ids(ids)
    return [[letter.id, letter.reason, letter.sender] for letter in dead.letters(swarm.store, ids, PREVIEW_BYTES)]


def page(swarm: Swarm, wanted: Filter, number: int = 1, size: int = 20) -> LetterPage:
    """Return the totals by sender and reason, and one page of letters: faults before spam, newest first."""
    rows = select(swarm, wanted)
    counts = Counter((row[1], row[2]) for row in rows).most_common()
    groups = [
        LetterGroup(sender=sender, reason=reason, spam=spam, count=count)
        for spam in (False, True)
        for (reason, sender), count in [item for item in counts if (item[0][0] in SPAM) == spam][:_MOST_GROUPS]
    ]
    rows.sort(key=lambda row: (row[1] not in SPAM, _order(row)), reverse=True)
    ids = [row[0] for row in rows[(number - 1) * size : number * size]]
    letters = [_view(letter) for letter in dead.letters(swarm.store, ids, PREVIEW_BYTES)]
    return LetterPage(total=len(rows), groups=groups, letters=letters)


def stored(swarm: Swarm, letter_id: str, longest: int = dead.WHOLE) -> StoredLetter:
    check_entry_ids([letter_id])
    if found := dead.letters(swarm.store, [letter_id], longest):
        return found[0]
    raise NotFound(f"There is no dead letter {letter_id}; it may have been replayed or discarded.")


def show(swarm: Swarm, letter_id: str) -> Letter:
    return _view(stored(swarm, letter_id, MAX_ENVELOPE_BYTES))


def follow(swarm: Swarm, wanted: Filter) -> Iterator[Letter]:
    """Return the dead letters from this moment on, as they arrive."""
    return _arriving(swarm, wanted.settled(swarm), dead.last_id(swarm.store))


def _arriving(swarm: Swarm, wanted: Filter, after: str) -> Iterator[Letter]:
    while True:
        for letter in dead.letters_after(swarm.store, after, PREVIEW_BYTES):
            after = letter.id
            if wanted.admits(letter.reason, letter.sender):
                yield _view(letter)


def discard(swarm: Swarm, rows: Sequence[Sequence[str]]) -> None:
    for start in range(0, len(rows), _DISCARDED_AT_ONCE):
        dead.discard(swarm.store, [index_name(*row) for row in rows[start : start + _DISCARDED_AT_ONCE]])


def replay(
    swarm: Swarm,
    rows: Sequence[Sequence[str]],
    changes: Mapping[str, Any] | bytes | None = None,
    *,
    wait: float,
    dry_run: bool = False,
) -> Iterator[Replayed]:
    """Send dead letters through the rules again, oldest first. `changes` are values by dotted key, or new bytes.

    The worker removes a letter in the commit that accepts it, so replaying twice, or being killed, does no harm.
    """
    ids = [row[0] for row in sorted(rows, key=_order)]
    for start in range(0, len(ids), _REPLAYED_AT_ONCE):
        letters = dead.letters(swarm.store, ids[start : start + _REPLAYED_AT_ONCE], dead.WHOLE)
        envelopes = [_mended(letter, changes) for letter in letters]
        if not envelopes:
            continue
        replies = _rehearse(swarm, envelopes) if dry_run else swarm.post(envelopes, wait)
        wait = wait if replies[-1] else 0  # with no worker, waiting once is enough
        for letter, (raw, _), reply in zip(letters, envelopes, replies, strict=True):
            result = as_receipt(*reply) if reply else Queued(message_id=None)
            yield Replayed(dead_letter_id=letter.id, envelope=_text(raw[:MAX_ENVELOPE_BYTES]), result=result)


def _mended(letter: StoredLetter, changes: Mapping[str, Any] | bytes | None) -> tuple[bytes, Control]:
    document = _document(letter.envelope, flat=letter.flat)
    claimed = document.get("from") if document else None
    if isinstance(changes, bytes):
        raw, document = changes, _document(changes, flat=letter.flat)
    elif document is None and changes:
        raise UsageError(f"Dead letter {letter.id} is not a JSON object, so it has no keys to set; send it anew.")
    else:
        raw = letter.envelope
        if document is not None:
            for path, value in (changes or {}).items():
                _set(document, path, value)
    if document is not None and (letter.flat or (changes and not isinstance(changes, bytes))):
        raw = msgspec.json.encode(document)
    # A sender that was vouched for stays the sender, unless `from` itself was changed.
    same_sender = document is None or document.get("from") in (claimed, None)
    origin = Replay(letter.id, letter.reason, letter.sender, letter.intake_id)
    return raw, Control(sender=(letter.sender or None) if same_sender else None, replay=origin)


def _document(raw: bytes, *, flat: bool) -> decoding.Document | None:
    try:
        document = decoding.from_json_object(raw)
        if flat and all(type(value) is str for value in document.values()):
            return decoding.from_flat_fields({name.encode(): value.encode() for name, value in document.items()})
    except Refusal:
        return None
    return document


def _set(document: decoding.Document, path: str, value: Any) -> None:
    *parents, name = path.split(".")
    for parent in parents:
        if type(document.get(parent)) is not dict:
            document[parent] = {}
        document = document[parent]
    document[name] = value


def _rehearse(swarm: Swarm, envelopes: list[tuple[bytes, Control]]) -> list[tuple[str, StoredReceipt] | None]:
    """Run the worker's own rules on today's data, and commit nothing."""

    def reraise(_: str, error: Exception) -> None:
        raise error

    now, fates = meta.now(swarm.store), list[tuple[str, StoredReceipt] | None]()
    entries = [
        Entry(
            f"0-{index}",
            now,
            [ENVELOPE_FIELD, raw, CONTROL_FIELD, msgspec.json.encode(control)],
            len(raw) if len(raw) > MAX_ENVELOPE_BYTES else 0,
        )
        for index, (raw, control) in enumerate(envelopes)
    ]
    readings = read_all(entries, swarm.policy.roster, reraise)
    with swarm.store.link() as link:
        while rest := readings[len(fates) :]:
            source = Snapshot(lambda: link, rest, now, wakes=False, dry_run=True)
            fates += fold(Inputs(rest, [], [], now, now), swarm.policy, source, reraise).fates
    return fates


def _order(row: Sequence[str]) -> tuple[int, int]:
    return id_parts(row[0])


def _text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _view(letter: StoredLetter) -> Letter:
    fields = letter._asdict() | {"at": moment(entry_time(letter.id)), "envelope": _text(letter.envelope)}
    return Letter.model_validate(fields)
