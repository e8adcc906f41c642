"""The ping that the worker puts on a wake queue."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from wakeline_contracts.base import Written
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.receipt import Reason
from wakeline_contracts.states import TaskState

Priority = Literal["low", "normal", "high"]
Kind = Literal[
    "blocked",
    "failed",
    "resumed",
    "assigned",
    "progress",
    "closed",
    "message",
    "refused",
    "reminder",
    "unblocked",
    "deadlock",
    "stalled",
    "approval",
]


class PingTask(Written):
    id: str
    state: TaskState
    prior_state: TaskState | None
    originator: str
    assignee: str
    asked: list[str]
    extra: dict[str, Any]


class EarlierQuestion(Written):
    """A question that the task raised before the present one. Long texts are cut; the task's history has them whole."""

    message_id: str
    origin: str = Field(alias="from")
    blocker: Blocker
    answer: str | None = Field(description="Null if it had no answer before this ping's message.")
    answered_by: str | None


class Ping(Written):
    """One thing that an agent should know."""

    v: Literal[1]
    kind: Kind
    wake: bool = Field(description="False for a quiet ping, which waits for the next wake.")
    to: str
    origin: str = Field(alias="from")
    priority: Priority
    message_id: str
    at: datetime
    subject: str
    body: str
    extra: dict[str, Any]
    task: PingTask | None
    blocker: Blocker | None
    earlier: list[EarlierQuestion] = Field(
        [], description="Oldest first: the questions open beside `blocker`, or in a hand-over all that the task had."
    )
    choice: str | None = Field(None, description="In a `resumed` ping: the option chosen; null for free text.")
    sender: str | None = Field(None, description="In a `refused` ping: whose message it was; empty if unknown.")
    reason: Reason | None = Field(None, description="In a `refused` ping: why.")
    detail: str | None = Field(None, description="In a `refused` ping: the cause and the fix.")
