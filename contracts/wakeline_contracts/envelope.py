"""The envelope that agents send. These types hold its shape; what it means is the worker's business.

They are typed dicts, since the worker reads the dict that was sent and only needs pydantic to check it.
"""

from typing import Annotated, Any, Required

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from wakeline_contracts.base import Id
from wakeline_contracts.blocker import BlockerReport

_STRICT = ConfigDict(strict=True, defer_build=True, json_schema_extra={"additionalProperties": True})


@with_config(_STRICT)
class Status(TypedDict, total=False):
    """A2A's TaskStatus."""

    state: str | None
    message: dict[str, Any] | str | None
    timestamp: Annotated[str | None, Field(description="ISO 8601. An older one than the sender's last is stale.")]


@with_config(_STRICT)
class TaskReport(TypedDict, total=False):
    """A task and the state that it moves to. An A2A Task or status-update event fits as it stands."""

    id: Id | None
    taskId: Id | None
    state: Annotated[str | None, Field(description="For example `working`, `input-required` or `completed`.")]
    status: Status | str | None
    assignee: str | None
    expiresAt: Annotated[str | None, Field(description="ISO 8601; UTC if it has no offset.")]
    expectedState: Annotated[str | None, Field(description="Refuse the move unless the task is in this state.")]
    expectedCurrentState: str | None
    expectedBlock: Annotated[Id | None, Field(description="Refuse the move unless this block is the open one.")]
    option: Annotated[int | None, Field(description="In an answer: which of the question's options, from 1.")]
    blocker: BlockerReport | None


_From = TypedDict("_From", {"from": Required[str]})  # a Python keyword


@with_config(_STRICT)
class Envelope(_From, total=False):
    """One message from one agent. `null` means absent, and unknown keys are delivered under the ping's `extra`."""

    to: Annotated[
        str | list[str] | None, Field(description="Up to 5 addresses. Only a message with a task state may omit it.")
    ]
    subject: str | None
    body: str | None
    messageId: Annotated[Id | None, Field(description="Makes it safe to send the message again.")]
    priority: Annotated[str | None, Field(description="`low`, `normal` or `high`, in any letter case.")]
    wakeSuppressed: bool | None
    task: TaskReport | None


ENVELOPE = TypeAdapter(Envelope)
ENVELOPE_KEYS = frozenset(Envelope.__annotations__)
TASK_KEYS = frozenset(TaskReport.__annotations__)
