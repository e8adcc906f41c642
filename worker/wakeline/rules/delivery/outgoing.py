"""A ping in the form that is quick to write. `wakeline_contracts.ping.Ping` is the same shape, for readers."""

from msgspec import Raw, Struct

from wakeline.rules.parse.message import Message
from wakeline.rules.records import NO_EXTRA, Blocker, Task
from wakeline.timestamps import iso
from wakeline_contracts.ping import Kind, Priority
from wakeline_contracts.states import State


class _TaskPart(Struct, rename="camel", gc=False):
    id: str
    state: State
    prior_state: State | None
    originator: str
    assignee: str
    asked: list[str]
    extra: Raw


class Outgoing(Struct, rename={"origin": "from", "message_id": "messageId"}, omit_defaults=True, gc=False):
    # The store ranks a ping by its first bytes, so these four keep their places.
    v: int
    wake: bool
    kind: Kind
    priority: Priority

    to: str
    origin: str
    message_id: str
    at: str
    subject: str
    body: str
    extra: Raw
    task: _TaskPart | None
    blocker: Blocker | None
    sender: str | None = None
    reason: str | None = None
    detail: str | None = None


def outgoing(
    kind: Kind,
    priority: Priority,
    message: Message,
    at: int,
    task: Task | None,
    prior: State | None,
    blocker: Blocker | None,
) -> Outgoing:
    """Return a ping that still needs its `to` and `wake`."""
    part = None
    if task:
        extra = message.report.extra if message.report else NO_EXTRA
        part = _TaskPart(task.id, task.state, prior, task.originator, task.assignee, task.asked, extra)
    sender, subject, body = message.sender, message.subject, message.body
    return Outgoing(
        1, False, kind, priority, "", sender, message.id, iso(at), subject, body, message.extra, part, blocker
    )
