"""What all models on the wire share."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Id = str | int | float


class Sent(BaseModel):
    """Something that an agent sends. Types are checked strictly, and unknown keys are kept."""

    model_config = ConfigDict(alias_generator=to_camel, extra="allow", strict=True, defer_build=True)

    @classmethod
    def known_keys(cls) -> frozenset[str]:
        return frozenset(field.alias or to_camel(name) for name, field in cls.model_fields.items())


class Written(BaseModel):
    """Something that Wakeline writes: camelCase in JSON, snake_case in Python. Readers ignore keys they do not know."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="ignore",
        strict=False,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,  # a one-shot command pays only for the models that it uses
    )
