"""The blocker: why a task is stuck or has failed. Envelopes, pings, views and tools all take it from here."""

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from wakeline_contracts.base import Id, Written


class BlockerReport(BaseModel):
    """Why a task is stuck or has failed."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, extra="allow", defer_build=True)

    summary: str | None = Field(default=None, description="What is wrong.")
    requested_input: str | None = Field(default=None, description="What would unblock it.")
    options: list[Id] | None = Field(default=None, description="Up to 10 short answers to choose from.")
    retry: str | None = Field(default=None, description="When to retry or give up.")
    artifact_link: str | None = Field(default=None, description="Where to look.")
    waiting_on: list[Id] | None = Field(default=None, description="Ids of the tasks that it waits for.")


class Blocker(BlockerReport):
    """A blocker as the worker has read it: it has a summary, and its ids are text."""

    model_config = Written.model_config | ConfigDict(strict=False, extra="ignore")

    summary: str = Field(description="What is wrong.")
    options: list[str] = Field(default_factory=list, json_schema_extra={"default": []})  # type: ignore[assignment]
    waiting_on: list[str] = Field(default_factory=list, json_schema_extra={"default": []})  # type: ignore[assignment]


BLOCKER_KEYS = tuple(map(to_camel, BlockerReport.model_fields))
