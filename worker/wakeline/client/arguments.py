"""Checks a public method's arguments against its annotations, so that a mistake is a UsageError that names it."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call

from wakeline.errors import UsageError

P = ParamSpec("P")
T = TypeVar("T")

_CONFIG = ConfigDict(strict=True, arbitrary_types_allowed=True, defer_build=True)


def checked(method: Callable[P, T]) -> Callable[P, T]:
    validated = validate_call(config=_CONFIG)(method)

    @wraps(method)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return validated(*args, **kwargs)
        except ValidationError as invalid:
            if invalid.title != method.__qualname__:  # it came from inside the method
                raise
            error = invalid.errors()[0]
        name = error["loc"][0]
        if isinstance(name, int):
            name = dict(enumerate(signature(method).parameters)).get(name, name)
        raise UsageError(f"`{name}`: {error['msg']}.")

    return call
