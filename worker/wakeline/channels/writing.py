"""The words and buttons of a card."""

from collections.abc import Sequence

from wakeline.channels.base import Channel
from wakeline.digests import chat
from wakeline.digests.prompt import headline, quote
from wakeline.digests.push import how_to_read_all
from wakeline.digests.steps import how_to_read, is_about_approval
from wakeline.store.cards import Button, Card
from wakeline.store.channels import Connection
from wakeline.text import clip, one_line
from wakeline.timestamps import Timestamp, entry_time
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.digest import QueuedPing
from wakeline_contracts.ping import Ping

# In bytes. Both services take 4,096, and a link or the ending is still to be added.
_ROOM = 3_000
_LONGEST_HEADLINE = 150
_LONGEST_LABEL = 40
_LONGEST_ENDING = 200
_SHORTEST_CUT = 20
_HEADLINES_IN_A_GROUP = 4


def card_for(
    queued: QueuedPing, kind: type[Channel], connection: Connection, console_url: str | None, episode_id: str | None
) -> Card:
    ping, card_id = chat.readable(queued), connection.derive(_name(queued))
    card = Card(card_id, entry_time(queued.id), "news", clip(headline(ping), _LONGEST_HEADLINE), "")
    card.link = chat.console_link(ping, console_url)
    task = ping.task
    if is_about_approval(ping):
        card.about, card.subject = "approval", ping.message_id
        return _approval(card, ping, connection)

    if task and ping.blocker and ping.kind in ("blocked", "reminder"):
        card.about, card.subject, card.asking = "question", task.id, ping.message_id
        card.buttons = _answers(ping)
        card.hint = _how_to_answer(kind, len(card.buttons))
        if ping.earlier:
            card.hint = f"One answer settles all {len(ping.earlier) + 1} questions. {card.hint}"
        card.buttons = card.buttons if len(card.buttons) <= kind.most_buttons else []
    elif task and ping.kind == "failed":
        card.about, card.subject, card.buttons = "failure", task.id, [Button("Retry", "retry")]
        card.asking = f"{task.id}-retry"  # the id that a first retry gets anywhere
    elif ping.kind == "refused" and ping.priority == "high" and ping.sender not in (None, "", ping.to):
        card.about, card.subject = "distress", str(ping.extra.get("deadLetterId"))
        card.hint = _how_to_answer(kind, 0)
    elif ping.origin != WORKER:
        card.about, card.subject, card.asking = "mail", ping.origin, ping.message_id
    card.text = _fitted(ping, how_to_read_all(episode_id, console_url) if episode_id else "That is cut short.")
    return card


def group_of(cards: Sequence[Card], card_id: str, now: Timestamp) -> Card:
    questions = sum(card.needs_an_answer for card in cards)
    title = f"{len(cards):,} more are waiting" + (f", and {questions:,} of them need an answer" if questions else "")
    lines = [card.headline for card in cards[:_HEADLINES_IN_A_GROUP]]
    if len(cards) > len(lines):
        lines.append("…")
    return Card(card_id, now, "group", title, "\n".join(lines), [Button("Show the next few", "more")])


def whole_text(card: Card) -> str:
    """The ending stands first, where a phone shows it without a tap."""
    ending = one_line(card.ending, _LONGEST_ENDING) if card.ending else None
    return "\n".join(filter(None, [ending, card.headline, card.text, None if ending else card.hint]))


def bare_card(queued: QueuedPing, connection: Connection) -> Card:
    """For a ping whose card could not be written."""
    return Card(connection.derive(queued.id), entry_time(queued.id), "news", "Something needs you", "See the console.")


def _name(queued: QueuedPing) -> str:
    """A question has one card, whether that is made from its ping or from how things stand."""
    if queued.kind == "blocked" and queued.task:
        return f"blocked {queued.task.id} {queued.message_id}"
    if queued.kind == "refused" and queued.priority == "high":
        return f"refused {queued.extra.get('deadLetterId')}"
    return f"approval {queued.message_id}" if queued.kind == "approval" else queued.id


def _approval(card: Card, ping: Ping, connection: Connection) -> Card:
    card.buttons = [Button("Deny", "deny")]
    elsewhere = "To read it and allow it, use the console or `wakeline blocked`."
    if not connection.is_private:
        card.text = f"What it asks is not shown, since this topic needs no token. {elsewhere}"
    elif _fits(shown := quote(ping.body)):
        card.text = shown
        card.buttons.insert(0, Button("Allow", "allow"))
    else:
        card.text = f"{quote(clip(ping.body, _ROOM // 10))}\nThat is only its start. {elsewhere}"
    return card


def _answers(ping: Ping) -> list[Button]:
    options = enumerate(ping.blocker.options if ping.blocker else (), start=1)
    buttons = [Button(one_line(f"{number}. {text}", _LONGEST_LABEL), "option", number) for number, text in options]
    if ping.extra.get("lastWords") is True:
        buttons.append(Button("Mark done", "done"))
    return buttons


def _how_to_answer(kind: type[Channel], buttons: int) -> str:
    if kind.takes_replies:
        return "Or reply to this message in your own words." if buttons else "To answer, reply to this message."
    return "For any other answer, use the console." if 0 < buttons <= kind.most_buttons else "Answer in the console."


def _fitted(ping: Ping, where_the_rest_is: str) -> str:
    """The longest passages are cut until all fit."""
    longest = _ROOM
    while not _fits(text := "\n".join(chat.quoted_lines(ping, longest))) and longest > _SHORTEST_CUT:
        longest = longest * 3 // 4
    lines = [text.encode(errors="replace")[:_ROOM].decode(errors="ignore")]
    if chat.is_cut(ping, longest) or not _fits(text):
        if ping.task and len(ping.task.id) <= _LONGEST_LABEL:
            lines.append(f"To read it all: {how_to_read(ping.task.id, by_tools=False)}")
        else:
            lines.append(where_the_rest_is)
    return "\n".join(filter(None, lines))


def _fits(text: str) -> bool:
    return len(text.encode(errors="replace")) <= _ROOM
