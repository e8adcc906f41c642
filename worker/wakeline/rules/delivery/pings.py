"""Makes pings, and sends a message's ping to each of its recipients."""

from collections.abc import Iterable
from typing import Any

from wakeline.rules.effects import Effects
from wakeline.rules.outgoing import Outgoing, OutgoingTask
from wakeline.rules.parse.message import Message
from wakeline.rules.parse.task import packed
from wakeline.rules.records import NO_EXTRA, PingRef, StoredReceipt, Task
from wakeline.timestamps import Timestamp, iso
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.ping import Kind, Priority
from wakeline_contracts.states import TaskState

Recipients = dict[str, bool]
"""Who gets a ping, and whether it wakes them."""
WAKING, QUIET = True, False


def recipients(message: Message, *, wake: Iterable[str | None] = (), quiet: Iterable[str | None] = ()) -> Recipients:
    """Give each agent one ping at most, which wakes if any of its roles does. The sender is never woken."""
    found = {}
    for agent in quiet:
        if agent:
            found[agent] = QUIET
    for agent in wake:
        if agent:
            found[agent] = WAKING
    if message.to == message.sender:  # a note to itself
        found[message.sender] = QUIET
    else:
        found.pop(message.sender, None)
    return found


def of_message(
    at: Timestamp,
    kind: Kind,
    message: Message,
    task: Task | None = None,
    prior: TaskState | None = None,
    blocker: Blocker | None = None,
) -> Outgoing:
    """Return the ping that carries a message. `Effects.ping` fills in its `to` and `wake`."""
    about = None
    if task:
        extra = message.report.extra if message.report else NO_EXTRA
        about = OutgoingTask(task.id, task.state, prior, task.originator, task.assignee, task.asked, extra)
    priority = "high" if kind in ("blocked", "failed") else message.priority
    return Outgoing(
        v=1,
        wake=QUIET,
        kind=kind,
        priority=priority,
        to="",
        origin=message.sender,
        message_id=message.id,
        at=iso(at),
        subject=message.subject,
        body=message.body,
        extra=message.extra,
        task=about,
        blocker=blocker.as_dict() if blocker else None,
    )


def notice(
    at: Timestamp,
    kind: Kind,
    subject: str,
    body: str = "",
    *,
    priority: Priority = "normal",
    message_id: str | None = None,
    task: Task | None = None,
    blocker: Blocker | None = None,
    extra: dict[str, Any] | None = None,
) -> Outgoing:
    """Return a ping in the worker's own words."""
    message = Message(WORKER, message_id or f"{kind}-{at}", subject=subject, body=body, priority=priority)
    message.extra = packed(extra or {})
    return of_message(at, kind, message, task, task.state if task else None, blocker)


def send(effects: Effects, content: Outgoing, to: Recipients, receipt: StoredReceipt) -> list[PingRef]:
    """Ping each recipient, and name them on the receipt."""
    sent = []
    for agent, wake in to.items():
        sent.append(effects.ping(agent, content, wake=wake))
        if wake:
            receipt.woken.append(agent)
        else:
            receipt.quiet.append(agent)
    return sent
