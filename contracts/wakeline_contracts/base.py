"""What all models on the wire share."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Id = str | int | float


class Written(BaseModel):
    """Something that Wakeline writes: camelCase in JSON, snake_case in Python. Readers ignore keys they do not know."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,  # a one-shot command pays only for the models that it uses
    )
