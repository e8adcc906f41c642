"""A ping in the form that is quick to write. `wakeline_contracts.ping.Ping` is the same shape, for readers."""

from typing import Any

from msgspec import UNSET, Raw, Struct, UnsetType

from wakeline.rules.records import StoredBlocker
from wakeline_contracts.ping import Kind, Priority
from wakeline_contracts.states import TaskState

DISTRESS_KINDS = ("blocked", "failed", "refused", "deadlock", "approval", "stalled")
"""With `high` priority, a ping of one of these kinds is distress."""


class OutgoingTask(Struct, rename="camel", gc=False):
    id: str
    state: TaskState
    prior_state: TaskState | None
    originator: str
    assignee: str
    asked: list[str]
    extra: Raw


class Outgoing(Struct, rename={"origin": "from", "message_id": "messageId"}, omit_defaults=True, gc=False):
    """The order of the fields is that of the JSON, and `pings.of_message` relies on it."""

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
    task: OutgoingTask | None
    blocker: StoredBlocker | None
    earlier: list[dict[str, Any]] | None = None
    choice: str | UnsetType | None = UNSET  # a `resumed` ping has it even if it is null
    sender: str | None = None
    reason: str | None = None
    detail: str | None = None
