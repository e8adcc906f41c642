"""What became of a message."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from wakeline_contracts.base import Written

Outcome = Literal["delivered", "duplicate", "dropped", "dead-lettered"]
Reason = Literal[
    "too-large",
    "malformed",
    "idle",
    "invalid-envelope",
    "unknown-sender",
    "broadcast",
    "unknown-recipient",
    "unknown-task",
    "ambiguous",
    "stale-state",
    "illegal-transition",
    "not-permitted",
    "incomplete-blocker",
    "queue-full",
    "internal-error",
]

SPAM: tuple[Reason, ...] = ("idle", "broadcast")


class Receipt(Written):
    """What became of one message, kept for 7 days."""

    message_id: str
    sender: str = Field(alias="from", description="Empty if unknown.")
    at: datetime
    outcome: Outcome
    reason: Reason | None
    detail: str | None
    task_id: str | None
    pinged: list[str]
    woken: list[str]
    held: list[str] = Field([], description="Those in `woken` whose wake is withheld. `warning` says by what.")
    warning: str | None = Field(description="What the sender may not have expected.")
    dead_letter_id: str | None
