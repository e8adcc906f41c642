"""The blocker: why a task is stuck or has failed. Envelopes, pings, stored records and tools all take it from here."""

from pydantic import Field

from wakeline_contracts.base import Id, Sent, Written


class BlockerReport(Sent):
    """Why a task is stuck or has failed."""

    summary: str | None = Field(default=None, description="What is wrong.")
    requested_input: str | None = Field(default=None, description="What would unblock it.")
    retry: str | None = Field(default=None, description="When to retry or give up.")
    artifact_link: str | None = Field(default=None, description="Where to look.")
    waiting_on: list[Id] | None = Field(default=None, description="Ids of the tasks that it waits for.")


class Blocker(BlockerReport):
    """A blocker as the worker has read it: it has a summary, and its ids are text."""

    model_config = Written.model_config

    summary: str = Field(description="What is wrong.")
    waiting_on: list[str] = Field(default_factory=list)  # type: ignore[assignment]
