"""Writes pings, and decides who gets them."""

from typing import Any, Literal, NamedTuple, get_args

from wakeline.rules.delivery.outgoing import outgoing
from wakeline.rules.parse.message import Message
from wakeline.rules.parse.task import packed
from wakeline.rules.records import Blocker, PingRef, StoredReceipt, Task
from wakeline.rules.state import Ledger
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.ping import Kind, Priority
from wakeline_contracts.states import State

Who = Literal["assignee", "originator", "operator", "former", "to"]
Event = Literal[
    "block", "fail", "answer", "assign", "progress", "complete", "reject", "cancel", "expire", "ask", "mail", "trouble"
]


class Route(NamedTuple):
    kind: Kind
    woken: tuple[Who, ...]
    quiet: tuple[Who, ...] = ()
    can_be_muted: bool = False


ROUTES: dict[Event, Route] = {
    "block": Route("blocked", woken=("assignee", "operator", "to")),
    "ask": Route("blocked", woken=("to",)),
    "fail": Route("failed", woken=("assignee", "operator", "originator", "to")),
    "answer": Route("resumed", woken=("assignee",), quiet=("to",)),
    "assign": Route("assigned", woken=("assignee",), quiet=("originator", "former", "to")),
    "progress": Route("progress", woken=("assignee",), quiet=("to",)),
    "complete": Route("closed", woken=("originator", "to"), quiet=("assignee",), can_be_muted=True),
    "reject": Route("closed", woken=("originator", "to"), quiet=("assignee",)),
    "cancel": Route("closed", woken=("originator",), quiet=("assignee", "to")),
    "expire": Route("closed", woken=("originator", "operator"), quiet=("assignee",)),
    "mail": Route("message", woken=("to",), can_be_muted=True),
    "trouble": Route("message", woken=("to", "operator")),
}

_ROLES: tuple[Who, ...] = get_args(Who)
# Quiet roles come first, so that an agent in two roles is woken if either wakes it.
_STEPS = {
    event: [(_ROLES.index(role), role in route.woken) for role in (*route.quiet, *route.woken)]
    for event, route in ROUTES.items()
}


def announce(
    ledger: Ledger,
    event: Event,
    message: Message,
    fate: StoredReceipt,
    task: Task | None = None,
    prior: State | None = None,
    blocker: Blocker | None = None,
    former: str | None = None,
) -> list[PingRef]:
    """Ping everyone whom `event` concerns, once each, and note them on the receipt."""
    kind, _, _, can_be_muted = ROUTES[event]
    sender, may_wake = message.sender, not (can_be_muted and message.muted)
    assignee, originator = (task.assignee, task.originator) if task else (None, None)
    who = (assignee, originator, ledger.operator, former, message.to)
    wakes = {}
    for role, woken in _STEPS[event]:
        agent = who[role]
        if agent and agent != sender:
            wakes[agent] = woken and may_wake
    if message.to == sender or (assignee == sender and event in ("block", "fail")):
        wakes[sender] = False

    priority = "high" if kind in ("blocked", "failed") else message.priority
    content, pings = outgoing(kind, priority, message, ledger.at, task, prior, blocker), []
    for agent, wake in wakes.items():
        ping = ledger.ping(agent, wake, content)
        pings.append(ping)
        (fate.woken if wake else fate.quiet).append(agent)
        if wake and sender == ledger.operator:
            ledger.operator_mail[agent] = ping[1]
    return pings


def notice(
    ledger: Ledger,
    agent: str,
    kind: Kind,
    subject: str,
    body: str = "",
    *,
    wake: bool = True,
    priority: Priority = "normal",
    message_id: str | None = None,
    task: Task | None = None,
    blocker: Blocker | None = None,
    extra: dict[str, Any] | None = None,
    refused: StoredReceipt | None = None,
) -> PingRef:
    """Send a ping of the worker's own."""
    message = Message(WORKER, message_id or f"{kind}-{ledger.at}", subject=subject, body=body, extra=packed(extra))
    content = outgoing(kind, priority, message, ledger.at, task, task.state if task else None, blocker)
    if refused:
        content.sender, content.reason, content.detail = refused.sender, refused.reason, refused.detail
    return ledger.ping(agent, wake, content)
