"""The envelope that agents send. These models hold its shape; what it means is the worker's business."""

from typing import Any

from pydantic import Field

from wakeline_contracts.base import Id, Sent
from wakeline_contracts.blocker import BlockerReport


class Status(Sent):
    """A2A's TaskStatus."""

    state: str | None = None
    message: dict[str, Any] | str | None = None
    timestamp: str | None = Field(None, description="ISO 8601. An older one than the sender's last is stale.")


class TaskReport(Sent):
    """A task and the state that it moves to. An A2A Task or status-update event fits as it stands."""

    id: Id | None = None
    task_id: Id | None = None
    state: str | None = Field(None, description="For example `working`, `input-required` or `completed`.")
    status: Status | str | None = None
    assignee: str | None = None
    expires_at: str | None = Field(None, description="ISO 8601; UTC if it has no offset.")
    expected_state: str | None = Field(None, description="Refuse the move unless the task is in this state.")
    expected_current_state: str | None = None
    blocker: BlockerReport | None = None


class Envelope(Sent):
    """One message from one agent. `null` means absent, and unknown keys are delivered under the ping's `extra`."""

    sender: str = Field(alias="from")
    to: str | None = Field(None, description="One address. Only a message with a task state may omit it.")
    subject: str | None = None
    body: str | None = None
    message_id: Id | None = Field(None, description="Makes it safe to send the message again.")
    priority: str | None = Field(None, description="`low`, `normal` or `high`, in any letter case.")
    wake_suppressed: bool | None = None
    task: TaskReport | None = None
