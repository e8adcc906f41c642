"""Remembers distress, so that an agent which repeats itself does not wake the operator each time."""

from wakeline.rules import records
from wakeline.rules.parse import gist
from wakeline.rules.parse.message import Message, ParsedMessage
from wakeline.rules.records import Said
from wakeline.rules.state import State
from wakeline.timestamps import ms


def is_news(state: State, message: Message) -> bool:
    """Whether the operator has not lately been woken for these very words. If so, they count as heard from now."""
    said = state.said_before.get(_id_of(message))
    if said and state.at - said.at < ms(state.timing.refusal_window):
        return False
    remember(state, message)
    return True


def remember(state: State, message: Message) -> None:
    state.said_before.put(_id_of(message), Said(state.at))


def refusal_id(parsed: ParsedMessage, reason: str) -> str:
    """Return an id that all sendings of one refused envelope share."""
    return gist.of_bytes(parsed.submission.raw, f"{parsed.message.sender} {reason} {parsed.message.task_id}")


def _id_of(message: Message) -> str:
    report = message.report
    of_task = (report.blocker, report.extra) if report else None
    words = (message.subject, message.body, message.extra, of_task)
    return gist.of_bytes(records.encode(words), f"{message.sender} {message.task_id}")
