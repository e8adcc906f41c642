"""The envelope that agents send. These models hold its shape; what it means is the worker's business."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from pydantic_core import SchemaValidator, core_schema

Id = str | int | float


class _Open(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", strict=True, defer_build=True)

    @classmethod
    def known_keys(cls) -> frozenset[str]:
        return frozenset(field.alias or to_camel(name) for name, field in cls.model_fields.items())

    @classmethod
    def shape_validator(cls) -> SchemaValidator:
        """Check a plain dict against this model without building the model, which is where the time goes."""
        cls.model_rebuild()
        return SchemaValidator(_without_models(cls.__pydantic_core_schema__))


def _without_models(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return [_without_models(part) for part in schema] if isinstance(schema, list) else schema
    if schema.get("type") != "model":
        return {key: _without_models(value) for key, value in schema.items()}
    fields = {}
    for name, field in schema["schema"]["fields"].items():
        optional = field["schema"]["type"] == "default"
        inner = _without_models(field["schema"]["schema"] if optional else field["schema"])
        fields[field.get("validation_alias", name)] = core_schema.typed_dict_field(inner, required=not optional)
    return core_schema.typed_dict_schema(fields, config={"strict": True})


class BlockerReport(_Open):
    """Why a task is stuck or has failed."""

    summary: str | None = Field(None, description="What is wrong.")
    requested_input: str | None = Field(None, description="What would unblock it.")
    retry: str | None = Field(None, description="When to retry or give up.")
    artifact_link: str | None = Field(None, description="Where to look.")
    waiting_on: list[Id] | None = Field(None, description="Ids of the tasks that it waits for.")


class Status(_Open):
    """A2A's TaskStatus."""

    state: str | None = None
    message: dict[str, Any] | str | None = None
    timestamp: str | None = Field(None, description="ISO 8601. An older one than the sender's last is stale.")


class TaskReport(_Open):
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


class Envelope(_Open):
    """One message from one agent. `null` means absent, and unknown keys are delivered under the ping's `extra`."""

    sender: str = Field(alias="from")
    to: str | None = Field(None, description="One address. Only a message with a task state may omit it.")
    subject: str | None = None
    body: str | None = None
    message_id: Id | None = Field(None, description="Makes it safe to send the message again.")
    priority: str | None = Field(None, description="`low`, `normal` or `high`, in any letter case.")
    wake_suppressed: bool | None = None
    task: TaskReport | None = None
