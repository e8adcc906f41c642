"""`Operator.dead_letters`: listing, replaying and discarding what was refused."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import get_args

from pydantic import Field, PositiveInt

from wakeline import defaults
from wakeline.client.arguments import checked
from wakeline.client.operator.distress import DistressPage, distress_page
from wakeline.client.operator.replay import Changes, Replayed, send_again
from wakeline.client.swarm import Swarm
from wakeline.client.views import as_text
from wakeline.errors import NotFound, UsageError
from wakeline.rules.records import LetterKey as LetterKey  # for the faces, which do not import the rules
from wakeline.store import dead_letters as dead
from wakeline.store.dead_letters import StoredLetter
from wakeline.store.queues import check_entry_ids
from wakeline.text import cite
from wakeline.timestamps import entry_time, id_parts, moment, ms
from wakeline_contracts.base import Written
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES
from wakeline_contracts.receipt import SPAM, Reason

_PREVIEW_BYTES = 1_000
_MOST_GROUPS = 100  # of faults, and as many of spam
_REPLAYED_AT_ONCE = 500
_REPLAYED_BYTES = 4 * 1024 * 1024  # one script adds them all to intake
_SHORT_LETTER = 8 * 1024
_DISCARDED_AT_ONCE = 2_000


class Letter(Written):
    id: str
    at: datetime
    reason: str
    detail: str
    sender: str = Field(alias="from")
    intake_id: str
    size: int
    envelope: str = Field(description="Its start, in a listing. Bytes that are not UTF-8 show as \\xNN.")


class LetterGroup(Written):
    sender: str = Field(alias="from")
    reason: str
    spam: bool
    count: int


class LetterPage(Written):
    total: int
    groups: list[LetterGroup]
    letters: list[Letter]
    newest_id: str | None = Field(None, description="Give it as `up_to`, to select no letter that came later.")


@dataclass(frozen=True, slots=True)
class _Filter:
    sender: str | None
    reason: str | None
    present_name: Callable[[str], str]  # a letter keeps the name that its sender had then

    def admits(self, letter: LetterKey | StoredLetter) -> bool:
        if self.sender is not None and self.present_name(letter.sender) != self.sender:
            return False
        return self.reason is None or letter.reason == self.reason


class DeadLetters:
    """`select` and `find` return keys, which `replay` and `discard` take.

    The filters are the same everywhere: `sender` is an agent's name, or empty for an unknown sender; `reason` is one of
    docs/refusals.md; `since` is the earliest time, as a `datetime`. A filter that is None admits all.
    A reason that does not exist, or an id that is ill-formed, raises `UsageError`.
    """

    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    @checked
    def list(
        self,
        page: PositiveInt = 1,
        size: PositiveInt = 20,
        *,
        sender: str | None = None,
        reason: str | None = None,
        since: datetime | None = None,
    ) -> LetterPage:
        """Return the totals by sender and reason, and one page of letters: faults before spam, newest first.

        Args:
            page: Which page, from 1.
            size: The most letters on a page. Each has only the start of its envelope.
        """
        keys = self.select(sender=sender, reason=reason, since=since)
        faults = _newest_first([key.id for key in keys if key.reason not in SPAM])
        spam = _newest_first([key.id for key in keys if key.reason in SPAM])
        ids = (faults + spam)[(page - 1) * size : page * size]
        newest_id = max(faults[:1] + spam[:1], key=id_parts, default=None)
        letters = [_view(letter) for letter in dead.letters(self._swarm.store, ids, _PREVIEW_BYTES)]
        return LetterPage(total=len(keys), groups=_groups(keys), letters=letters, newest_id=newest_id)

    @checked
    def distress(self, page: PositiveInt = 1, size: PositiveInt = 20) -> DistressPage:
        """Return the refused distress that nobody has answered, mended or discarded, oldest first."""
        return distress_page(self._swarm.store, page, size)

    def show(self, letter_id: str) -> Letter:
        """Return one letter, with up to 1 MiB of its envelope as text. Raises NotFound if it is gone."""
        return _view(self._stored(letter_id, MAX_ENVELOPE_BYTES))

    def raw(self, letter_id: str) -> bytes:
        """Return one letter's envelope, exactly as it was sent. Raises NotFound if it is gone."""
        return self._stored(letter_id, dead.WHOLE).envelope

    def follow(self, *, sender: str | None = None, reason: str | None = None) -> Iterator[Letter]:
        """Return an endless iterator over the letters that arrive after this call."""
        # Not itself a generator, so that the starting point is fixed now and not at the first `next`.
        return self._arriving(self._filter(sender, reason), dead.last_id(self._swarm.store))

    @checked
    def select(
        self,
        *,
        sender: str | None = None,
        reason: str | None = None,
        since: datetime | None = None,
        up_to: str | None = None,
    ) -> Sequence[LetterKey]:
        """Return the key of every letter that the filters admit, and that is no later than the id `up_to`."""
        wanted = self._filter(sender, reason)
        start = ms(since.timestamp()) if since else 0
        keys = dead.indexed(self._swarm.store, start, spam=not wanted.reason or wanted.reason in SPAM)
        admitted = [key for key in keys if wanted.admits(key)]
        if up_to is None:
            return admitted
        check_entry_ids([up_to])
        last = id_parts(up_to)
        return [key for key in admitted if id_parts(key.id) <= last]

    @checked
    def find(self, ids: Sequence[str]) -> Sequence[LetterKey]:
        """Return the keys of those of `ids` that are still on the stream."""
        check_entry_ids(ids)
        letters = dead.letters(self._swarm.store, ids, _PREVIEW_BYTES)
        return [LetterKey(letter.id, letter.reason, letter.sender) for letter in letters]

    @checked
    def replay(
        self,
        keys: Sequence[LetterKey],
        changes: Changes = None,
        *,
        wait: float = defaults.RECEIPT_WAIT,
        dry_run: bool = False,
    ) -> Sequence[Replayed]:
        """Send letters through the rules again, oldest first and past the idle filter.

        The worker removes a letter in the commit that accepts it, so replaying twice, or being killed, does no harm.

        Args:
            keys: From `select` or `find`.
            changes: Values by dotted key, as in `{"task.state": "blocked"}`, or the bytes of a whole new envelope.
            wait: Seconds to wait for the receipts; 0 does not wait.
            dry_run: Say what would happen, and change nothing.

        Returns:
            A result for each letter that was still there. A second refusal is among them, and is not raised.

        Raises:
            UsageError: Keys were to be set in a letter that is not a JSON object.
        """
        return list(self.iter_replay(keys, changes, wait=wait, dry_run=dry_run))

    @checked
    def iter_replay(
        self,
        keys: Sequence[LetterKey],
        changes: Changes = None,
        *,
        wait: float = defaults.RECEIPT_WAIT,
        dry_run: bool = False,
    ) -> Iterator[Replayed]:
        """Like `replay`, for many letters: each batch is sent only as the results before it are taken."""
        for letters in self._in_batches(sorted((key.id for key in keys), key=id_parts)):
            batch = send_again(self._swarm, letters, changes, wait=wait, dry_run=dry_run)
            if batch[-1].result.outcome == "queued":
                wait = 0  # with no worker, waiting once is enough
            yield from batch

    @checked
    def discard(self, keys: Sequence[LetterKey]) -> int:
        """Delete letters for good, and return how many were still there. Distress leaves the operator's queue too."""
        batches = (keys[start : start + _DISCARDED_AT_ONCE] for start in range(0, len(keys), _DISCARDED_AT_ONCE))
        return sum(dead.discard(self._swarm.store, batch) for batch in batches)

    def _in_batches(self, ids: Sequence[str]) -> Iterator[Sequence[StoredLetter]]:
        """Yield those that are still there, whole. Most are short, and need no second read."""
        store = self._swarm.store
        for start in range(0, len(ids), _REPLAYED_AT_ONCE):
            batch, size = [], 0
            for letter in dead.letters(store, ids[start : start + _REPLAYED_AT_ONCE], _SHORT_LETTER):
                batch += [letter] if letter.size <= _SHORT_LETTER else dead.letters(store, [letter.id], dead.WHOLE)
                size += letter.size
                if batch and size >= _REPLAYED_BYTES:
                    yield batch
                    batch, size = [], 0
            if batch:
                yield batch

    def _filter(self, sender: str | None, reason: str | None) -> _Filter:
        if reason:
            reason = reason.strip().lower().replace("_", "-")
        if reason is not None and reason not in get_args(Reason):
            raise UsageError(f"{cite(reason)} is no reason; use one of {', '.join(get_args(Reason))}.")
        present_name = cache(lambda name: self._swarm.spelling(name) or name)
        return _Filter(sender and present_name(sender), reason, present_name)

    def _stored(self, letter_id: str, longest: int) -> StoredLetter:
        check_entry_ids([letter_id])
        found = dead.letters(self._swarm.store, [letter_id], longest)
        if not found:
            raise NotFound(f"There is no dead letter {letter_id}; it may have been replayed or discarded.")
        return found[0]

    def _arriving(self, wanted: _Filter, after: str) -> Iterator[Letter]:
        while True:
            for letter in dead.letters_after(self._swarm.store, after, _PREVIEW_BYTES):
                after = letter.id
                if wanted.admits(letter):
                    yield _view(letter)


def _newest_first(ids: list[str]) -> list[str]:
    # Their times have one length, so this is the order of `id_parts`, at a fraction of the cost.
    return sorted(ids, key=lambda letter_id: (letter_id[:13], len(letter_id), letter_id), reverse=True)


def _groups(keys: Sequence[LetterKey]) -> list[LetterGroup]:
    """Count letters by sender and reason: the largest groups of faults, then those of spam."""
    faults: list[LetterGroup] = []
    spam: list[LetterGroup] = []
    for (sender, reason), count in Counter((key.sender, key.reason) for key in keys).most_common():
        groups = spam if reason in SPAM else faults
        if len(groups) < _MOST_GROUPS:
            groups.append(LetterGroup(sender=sender, reason=reason, spam=reason in SPAM, count=count))
    return faults + spam


def _view(letter: StoredLetter) -> Letter:
    return Letter(
        id=letter.id,
        at=moment(entry_time(letter.id)),
        reason=letter.reason,
        detail=letter.detail,
        sender=letter.sender,
        intake_id=letter.intake_id,
        size=letter.size,
        envelope=as_text(letter.envelope),
    )
