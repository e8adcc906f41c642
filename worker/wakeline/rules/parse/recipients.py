"""Reads `to`, `cc` and `task.assignee`."""

from typing import Any

from wakeline.rules.parse.decoding import Document
from wakeline.rules.parse.message import Message
from wakeline.rules.refusal import Refusal
from wakeline.rules.roster import BROADCAST, Roster
from wakeline.text import cite
from wakeline_contracts.addresses import ME, WORKER
from wakeline_contracts.limits import MAX_RECIPIENTS


def read(document: Document, message: Message, roster: Roster) -> None:
    """`document` has passed the check of types."""
    assignee = ""
    if message.report:
        assignee = (document["task"].get("assignee") or "").strip()
    if assignee and roster.resolve(assignee) == BROADCAST:  # this outranks an unknown `to`
        raise _broadcast("task.assignee", assignee)

    written = document.get("to")
    if type(written) is str and (agent := roster.agent(written)):
        message.to = (agent,)
    else:
        message.to = _read_to(names_in(written), message, roster)
    if "cc" in document:
        message.cc = _read_cc(names_in(document["cc"]), message, roster)
    if len(message.to) + len(message.cc) > MAX_RECIPIENTS:
        _narrow(message)

    if assignee and message.report:
        message.report.assignee = _address("task.assignee", assignee, message.sender, roster)
    elif len(message.to) > 1 and message.report and message.report.state == "submitted":
        raise Refusal("invalid-envelope", "An assignment to several agents needs `task.assignee`; name who does it.")


def names_in(written: Any) -> list[str]:
    """Return the names in one address, in a list of them, or in a text that has commas between them."""
    if type(written) is str and "," not in written:
        return [written] if written.strip() else []
    names = written if type(written) is list else [written]
    return [part for name in names if type(name) is str for part in name.split(",") if part.strip()]


def _read_to(names: list[str], message: Message, roster: Roster) -> tuple[str, ...]:
    agents: dict[str, None] = {}
    for name in names:
        meaning = roster.resolve(name)
        # A block that is shouted at everyone is still a block. It goes on without that name.
        if meaning != WORKER and not (meaning == BROADCAST and message.distress):
            agents[_address("to", name, message.sender, roster)] = None
    return tuple(agents)


def _read_cc(names: list[str], message: Message, roster: Roster) -> tuple[str, ...]:
    """A copy that cannot be sent is no reason to hold back the message itself."""
    agents = dict.fromkeys(agent for name in names if (agent := roster.agent(name)) and agent not in message.to)
    if strange := next((name for name in names if not roster.agent(name) and roster.resolve(name) != ME), None):
        message.warnings += (f"`cc` {cite(strange)} got no copy: it {roster.advice(strange)}",)
    return tuple(agents)


def _narrow(message: Message) -> None:
    too_many = f"More than {MAX_RECIPIENTS} agents in `to` and `cc` are a broadcast"
    if not message.distress:
        raise Refusal("broadcast", f"{too_many}; address those who can act on it.")
    message.cc = ()
    if len(message.to) > MAX_RECIPIENTS:
        message.to = ()
    message.warnings += (f"{too_many}, so not all of them were told.",)


def _address(key: str, written: str, sender: str, roster: Roster) -> str:
    address = roster.resolve(written)
    if address == BROADCAST:
        raise _broadcast(key, written)
    if address is None or address == WORKER:
        raise Refusal("unknown-recipient", f"`{key}` {cite(written)} {roster.advice(written)}")
    return sender if address == ME else address


def _broadcast(key: str, written: str) -> Refusal:
    return Refusal("broadcast", f"`{key}` {cite(written)} is a broadcast; address the one agent who can act on it.")
