"""Who owes whom a reply. The first reply to a question always wakes, however little it says."""

from wakeline.rules.parse.message import Message
from wakeline.rules.state import State

_MOST_OWED = 10


def pair_id(asker: str, asked: str) -> str:
    return f"{asker} {asked}"


def has_question(message: Message) -> bool:
    body = message.body
    return "?" in body or "?" in message.subject or "\uff1f" in body


def note_question(state: State, asker: str, asked: list[str]) -> None:
    for agent in asked:
        key = pair_id(asker, agent)
        state.replies_owed.put(key, min((state.replies_owed.get(key) or 0) + 1, _MOST_OWED))


def note_answer(state: State, asker: str, asked: str) -> None:
    state.replies_owed.delete(pair_id(asker, asked))


def is_owed(state: State, message: Message) -> bool:
    return any(state.replies_owed.get(pair_id(asker, message.sender)) for asker in message.to)


def note_reply(state: State, message: Message) -> None:
    for asker in message.to:
        key = pair_id(asker, message.sender)
        owed = state.replies_owed.get(key)
        if owed == 1:
            state.replies_owed.delete(key)
        elif owed:
            state.replies_owed.put(key, owed - 1)
