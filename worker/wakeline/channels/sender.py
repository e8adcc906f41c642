"""Shows a channel's cards to each of its readers, and says on each message how its question ended.

A card is saved as shown only after the service has taken it. So a host that dies in between shows it twice, and none
is lost. Each reader has its own retries, so one that cannot be reached keeps nothing from another.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from http import HTTPStatus
from secrets import token_hex

from wakeline.channels import writing
from wakeline.channels.base import Channel, Key, Message
from wakeline.channels.endings import JOINED, endings
from wakeline.channels.flood import AT_ONCE, Pace
from wakeline.channels.trouble import Trouble, delay_after
from wakeline.errors import ChannelError
from wakeline.store import Store, cards, channels, meta
from wakeline.store.cards import Card
from wakeline.timestamps import Timestamp, ms

_KEPT = ms(7 * 86_400)
_KEPT_UNSHOWN = ms(30 * 86_400)  # nobody may ever pair
_UPDATES_AT_ONCE = 5  # then anything new goes first
_UNSHOWABLE = "Its text was refused here. Read it in the console or the shell."


@dataclass
class _Line:
    """How sending to one reader stands."""

    pace: Pace = field(default_factory=Pace)
    asked_for: int = 0  # cards out of a group
    failures: int = 0
    retry_at: Timestamp = 0
    problem: str | None = None


class Sender:
    def __init__(self, store: Store, channel: Channel, is_on_duty: Callable[[], bool]) -> None:
        self._store = store
        self._channel = channel
        self._connection = channel.connection
        self._is_on_duty = is_on_duty
        self._trouble = Trouble(store, self._connection, "sending")
        self._lines: dict[str, _Line] = defaultdict(_Line)
        self._last_ring = cards.last_ring(store, self._connection)  # first, so that no card falls between the two
        self._cards = {card.id: card for card in cards.every(store, self._connection)}
        self._version: bytes | None = None  # the swarm's, when the endings were last read

    def step(self, seconds: float) -> None:
        """Send what is due, then wait that long for news. After an error of Redis's, make a new sender."""
        now = meta.now(self._store)
        self._note_endings(now)
        readers = channels.state(self._store, self._connection).readers
        for reader, record in readers.items():
            self._try_to_serve(reader, record.since, now)
        self._trouble.note(next(filter(None, (self._lines[reader].problem for reader in readers)), None))
        self._forget_old(now)

        rings = cards.await_rings(self._store, self._connection, self._last_ring, seconds)
        self._last_ring = rings[-1].id if rings else self._last_ring
        new_ids = [subject for _, word, subject in rings if word == "card" and subject not in self._cards]
        if new := cards.find(self._store, self._connection, new_ids):
            self._cards |= {card.id: card for card in new}
            self._version = None
        for reader in (subject for _, word, subject in rings if word == "more"):
            self._lines[reader].asked_for = AT_ONCE

    def _note_endings(self, now: Timestamp) -> None:
        unsettled = [card for card in self._cards.values() if card.ending in (None, JOINED) and card.subject]
        version = meta.version(self._store) if unsettled else None
        if version == self._version and not any(card.about == "distress" for card in unsettled):
            return  # the worker has changed nothing
        found = endings(self._store, unsettled)
        changed = [card for card in unsettled if found.get(card.id, card.ending) != card.ending]
        for card in changed:
            card.ending, card.ended_at, card.updated_for = found[card.id], now, []
        self._save(changed)
        self._version = version

    def _try_to_serve(self, reader: str, since: Timestamp, now: Timestamp) -> None:
        line = self._lines[reader]
        if now < line.retry_at:
            return
        try:
            self._show_due(reader, since, now)
            self._update_settled(reader)
        except ChannelError as error:
            line.failures += 1
            line.problem, line.retry_at = str(error), meta.now(self._store) + ms(delay_after(line.failures, error))
        else:
            line.failures, line.problem = 0, None

    def _show_due(self, reader: str, since: Timestamp, now: Timestamp) -> None:
        line, held = self._lines[reader], []
        has_asked = line.asked_for > 0
        for card in self._unshown(reader, since):
            if line.asked_for:
                self._show(reader, card)
                line.asked_for -= 1
            elif reader not in card.grouped_for and line.pace.has_room(now, is_question=card.needs_an_answer):
                self._show(reader, card)
                line.pace.note_sent(now)
            else:
                held.append(card)
        line.asked_for = 0

        ungrouped = [card for card in held if reader not in card.grouped_for]
        line.pace.note_held(now, any_held=bool(ungrouped))
        if held and (has_asked or line.pace.is_group_due(now)):
            self._show(reader, writing.group_of(held, token_hex(12), now))
            line.pace.note_grouped(now)
            for card in ungrouped:
                card.grouped_for.append(reader)
            self._save(ungrouped)

    def _unshown(self, reader: str, since: Timestamp) -> list[Card]:
        """Return them in the order of showing. A reminder stands for the question that it repeats."""
        latest: dict[tuple[str, ...], Card] = {}
        for card in sorted(self._cards.values(), key=lambda card: card.at):
            latest[(card.subject, card.asking) if card.needs_an_answer else (card.id,)] = card

        def is_due(card: Card) -> bool:
            is_old_news = card.at < since and bool(card.messages) and not card.needs_an_answer
            return card.waits_for(reader) and not is_old_news

        return sorted(filter(is_due, latest.values()), key=lambda card: (not card.needs_an_answer, card.at))

    def _show(self, reader: str, card: Card) -> None:
        self._check_duty()
        keys = [Key(button.label, f"{card.id}:{index}") for index, button in enumerate(card.buttons)]
        message = Message(card.id, writing.whole_text(card), keys, card.link, is_urgent=card.needs_an_answer)
        if card.about == "group":  # first, since its button may be tapped at once
            self._cards[card.id] = card
            self._save([card])
        try:
            card.messages[reader] = self._channel.show(reader, message)
        except ChannelError as error:
            if not _is_about_the_message(error):
                raise
            card.messages[reader] = self._channel.show(
                reader, Message(card.id, f"{card.headline}\n{_UNSHOWABLE}", link=card.link)
            )
        self._save([card])

    def _update_settled(self, reader: str) -> None:
        stale = [card for card in self._cards.values() if card.ending and reader in card.messages]
        stale = [card for card in stale if reader not in card.updated_for]
        for card in sorted(stale, key=lambda card: -card.ended_at)[:_UPDATES_AT_ONCE]:
            self._check_duty()
            try:
                self._channel.update(reader, card.messages[reader], writing.whole_text(card))
            except ChannelError as error:
                if not _is_about_the_message(error):  # otherwise it was deleted, or says so already
                    raise
            card.updated_for.append(reader)
            self._save([card])

    def _forget_old(self, now: Timestamp) -> None:
        def is_old(card: Card) -> bool:
            was_told = bool(card.messages or card.grouped_for or card.ending or card.about == "group")
            kept = _KEPT if was_told else _KEPT_UNSHOWN
            return not card.needs_an_answer and now - max(card.at, card.ended_at) > kept

        if old := list(filter(is_old, self._cards.values())):
            cards.save(self._store, self._connection, [], forgotten=old)
            for card in old:
                del self._cards[card.id]

    def _save(self, changed: Iterable[Card]) -> None:
        if changed := list(changed):
            cards.save(self._store, self._connection, changed)

    def _check_duty(self) -> None:
        if not self._is_on_duty():
            raise ChannelError("Another host is taking over.")


def _is_about_the_message(error: ChannelError) -> bool:
    return error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
