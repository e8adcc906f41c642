"""Turns what people do on a channel into the operator's answers.

An event is confirmed to the service only once Redis has its answer. So after a crash it comes again, and finds its
question settled, or its message id known.
"""

import hmac
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from wakeline.channels.base import Channel, Event
from wakeline.channels.endings import endings
from wakeline.channels.trouble import Trouble
from wakeline.client.operator import Operator
from wakeline.errors import ChannelError, NotFound, Refused, UsageError, WakelineError
from wakeline.logs import log_bug
from wakeline.store import cards, channels, stats
from wakeline.store.cards import Button, Card
from wakeline.text import one_line

_LONGEST_NAME = 40
_WELCOME = (
    "You are paired with Wakeline. Your agents' questions will come here. Tap a button, or reply to one in words."
)
_UNKNOWN = "That is too old, or is not one of Wakeline's. Nothing was changed."
_HOW_TO_REPLY = (
    "Nothing was sent. To answer in words, reply in text to the message of a question or of an agent's mail."
)
_BUG = "That met a bug in Wakeline. Answer in the console or the shell."
_QUEUED = "Wakeline has it, but its worker is not running. It is applied when the worker is back."


class _Outcome(NamedTuple):
    text: str
    is_done: bool = False


class Listener:
    def __init__(self, operator: Operator, channel: Channel, is_on_duty: Callable[[], bool]) -> None:
        self._operator = operator
        self._store = operator.swarm.store
        self._channel = channel
        self._connection = channel.connection
        self._is_on_duty = is_on_duty
        self.trouble = Trouble(self._store, self._connection, "listening")
        self.failures = 0  # in a row
        self._queued: set[str] = set()  # cards whose answer waits for a worker

    def listen(self) -> None:
        """Return once this host is off duty. Raises `ChannelError`, or an error of Redis's."""
        for event in self._channel.events(channels.state(self._store, self._connection).cursor):
            if not self._is_on_duty():
                return
            self.failures = 0
            self.trouble.note(None)
            if event:
                self.handle(event)

    def handle(self, event: Event) -> None:
        outcome = self._outcome_of(event)
        channels.set_cursor(self._store, self._connection, event.id)
        if outcome:
            cards.ring(self._store, self._connection, "look")
            with suppress(ChannelError):  # the answer is stored, which is what matters
                self._channel.respond(event, outcome.text, is_done=outcome.is_done)

    def _outcome_of(self, event: Event) -> _Outcome | None:
        """A stranger gets none, and so learns nothing."""
        is_paired = event.reader in channels.state(self._store, self._connection).readers
        if event.pairing_code is not None:
            return _Outcome(_WELCOME, is_done=True) if is_paired or self._pair(event) else None
        if not is_paired:
            return None
        try:
            return self._reply(event) if event.data is None else self._tap(event, event.data)
        except (NotFound, Refused, UsageError) as error:  # such as another answer that was just ahead of this one
            return _Outcome(str(error))
        except WakelineError:
            raise
        except Exception as error:  # or the event would come again and again, ahead of every other
            log_bug(self._channel.title, error)
            return _Outcome(_BUG)

    def _pair(self, event: Event) -> bool:
        offered = channels.offered_code(self._store, self._connection)
        if not (offered and hmac.compare_digest(offered.encode(), str(event.pairing_code).encode(errors="replace"))):
            return False
        channels.pair(self._store, self._connection, event.reader, one_line(event.name, _LONGEST_NAME) or event.reader)
        return True

    def _tap(self, event: Event, data: str) -> _Outcome:
        card_id, _, index = data.partition(":")
        for card in cards.find(self._store, self._connection, [card_id]):
            if button := {str(number): each for number, each in enumerate(card.buttons)}.get(index):
                return self._if_settled(card) or self._press(event, card, button)
        return _Outcome(_UNKNOWN)

    def _press(self, event: Event, card: Card, button: Button) -> _Outcome:
        operator, keys = self._operator, self._envelope_keys(event)
        match button.action:
            case "option":
                operator.answer(card.subject, option=button.option, block_id=card.asking, **keys)
            case "done":
                operator.done(card.subject, task={"expectedBlock": card.asking}, **keys)
            case "retry":
                operator.retry(card.subject, new_id=card.asking, **keys)
            case "allow":
                operator.approvals.allow(card.subject, by=self._person(event))
            case "deny":
                operator.approvals.deny(card.subject, by=self._person(event))
            case "more" if not self._has_more(event.reader):
                return _Outcome("Nothing more is waiting.")
            case "more":
                cards.ring(self._store, self._connection, "more", event.reader)
                return _Outcome("They are on their way.", is_done=True)
        return self._once_sent(card)

    def _reply(self, event: Event) -> _Outcome:
        known = cards.every(self._store, self._connection) if event.reply_to else []
        card = next((card for card in known if card.messages.get(event.reader) == event.reply_to), None)
        if card and card.about in ("approval", "failure"):
            return _Outcome("Nothing was sent. That message takes only its buttons.")
        if card is None or card.about not in ("question", "distress", "mail") or not event.text.strip():
            return _Outcome(_HOW_TO_REPLY)
        if outcome := self._if_settled(card):
            return outcome
        if card.about == "mail":
            keys = self._envelope_keys(event) | {"inReplyTo": card.asking, "youWrote": one_line(card.text)}
            result = self._operator.send(to=card.subject, body=event.text, **keys)
            if result.outcome == "dropped":
                return _Outcome(f"That was not sent: {result.detail}")
            return _Outcome(_QUEUED) if result.outcome == "queued" else _Outcome(f"Sent to {card.subject}.", True)
        self._operator.answer(card.subject, event.text, block_id=card.asking, **self._envelope_keys(event))
        return self._once_sent(card)

    def _has_more(self, reader: str) -> bool:
        return any(card.waits_for(reader) for card in cards.every(self._store, self._connection))

    def _if_settled(self, card: Card) -> _Outcome | None:
        ending = card.ending or endings(self._store, [card]).get(card.id)
        if ending is None and card.id in self._queued and stats.totals(self._store).backlog:
            ending = "An earlier answer waits for the worker, which is not running."
        return _Outcome(f"Nothing was changed. {one_line(ending)}") if ending else None

    def _once_sent(self, card: Card) -> _Outcome:
        ending = endings(self._store, [card]).get(card.id)
        if ending is None:
            self._queued.add(card.id)
            return _Outcome(_QUEUED)
        return _Outcome("Your answer was sent." if card.about == "distress" else one_line(ending), is_done=True)

    def _envelope_keys(self, event: Event) -> dict[str, Any]:
        # The handle too, since a service may use an event's id again.
        name = self._connection.derive(f"{event.id} {event.handle}")
        return {"messageId": f"{self._connection.kind}-{name}", "answeredBy": self._person(event)}

    def _person(self, event: Event) -> str:
        if not event.name:
            return f"someone on {self._channel.title}"
        return f"{one_line(event.name, _LONGEST_NAME)}, {self._channel.title} {event.reader}"
