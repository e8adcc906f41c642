"""Writes pings, and decides who gets them."""

from typing import Any, Literal, NamedTuple

import msgspec

from wakeline.rules.ledger import Ledger
from wakeline.rules.message import Message
from wakeline.rules.records import NO_EXTRA, Blocker, Fate, PingRef, Task
from wakeline.rules.task_report import packed
from wakeline.rules.times import iso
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

_encode = msgspec.json.Encoder().encode


def announce(
    ledger: Ledger,
    event: Event,
    message: Message,
    fate: Fate,
    task: Task | None = None,
    prior: State | None = None,
    blocker: Blocker | None = None,
    former: str | None = None,
) -> list[PingRef]:
    """Ping everyone whom `event` concerns, once each, and note them on the receipt."""
    kind, woken, quiet, can_be_muted = ROUTES[event]
    sender = message.sender
    who = {
        "to": message.to,
        "operator": ledger.operator,
        "former": former,
        "assignee": task and task.assignee,
        "originator": task and task.originator,
    }
    wakes: dict[Any, bool] = {}
    for role in quiet:
        wakes[who[role]] = False
    for role in woken:
        wakes[who[role]] = not (can_be_muted and message.muted)
    wakes.pop(None, None)
    if message.to == sender or (event in ("block", "fail") and who["assignee"] == sender):
        wakes[sender] = False
    else:
        wakes.pop(sender, None)
    if not wakes:
        return []

    priority = "high" if kind in ("blocked", "failed") else message.priority
    content = _encode(_content(ledger, kind, priority, message, task, prior, blocker))
    urgent = priority == "high" or kind == "resumed"
    pings = []
    for agent, wake in wakes.items():
        ping = ledger.ping(agent, wake, content, urgent)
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
    keys: dict[str, str] | None = None,
) -> PingRef:
    """Send a ping of the worker's own."""
    message = Message(WORKER, message_id or f"{kind}-{ledger.at}", subject=subject, body=body, extra=packed(extra))
    content = _content(ledger, kind, priority, message, task, task.state if task else None, blocker) | (keys or {})
    return ledger.ping(agent, wake, _encode(content), priority == "high")


def _content(
    ledger: Ledger,
    kind: Kind,
    priority: Priority,
    message: Message,
    task: Task | None,
    prior: State | None,
    blocker: Blocker | None,
) -> dict[str, Any]:
    return {
        "kind": kind,
        "priority": priority,
        "from": message.sender,
        "messageId": message.id,
        "at": iso(ledger.at),
        "subject": message.subject,
        "body": message.body,
        "extra": message.extra,
        "task": task
        and {
            "id": task.id,
            "state": task.state,
            "priorState": prior,
            "originator": task.originator,
            "assignee": task.assignee,
            "asked": task.asked,
            "extra": message.report.extra if message.report else NO_EXTRA,
        },
        "blocker": blocker,
    }
