"""What one episode is given."""

from typing import Literal

from pydantic import Field

from wakeline_contracts.base import Written
from wakeline_contracts.ping import Ping


class QueuedPing(Ping):
    id: str = Field(description="The ping's entry id on the wake queue, which acknowledges it.")


class Brief(Written):
    """A task's first message."""

    subject: str
    body: str


class Digest(Written):
    """An agent's pending pings, distress first."""

    v: Literal[1] = 1
    agent: str
    attempt: int = 1
    pings: list[QueuedPing]
    briefs: dict[str, Brief] = Field({}, description="By task id.")
    remaining: int = Field(0, description="How many pings did not fit and stay queued.")
