"""Reads a call's arguments as models write them.

A strict client sends every one that is offered, with a blank where it means none. Others respell a name, or send a
value of one type as another.
"""

from contextlib import suppress
from typing import Any

import msgspec

from wakeline.errors import UsageError
from wakeline.text import is_blank
from wakeline_contracts.states import squeeze

Arguments = dict[str, Any]

_FROM_TEXT: dict[str, type] = {"array": list, "object": dict, "boolean": bool}


def is_unset(number: object) -> bool:
    """Whether an option's or a page's number is left blank. Both count from 1."""
    return is_blank(number) or str(number).strip() == "0"


def filled_in(arguments: Arguments, schema: dict[str, Any]) -> Arguments:
    """Return the arguments without those of `schema` that are left blank. The worker sees to the blanks inside them."""
    offered = schema["properties"]

    def is_left_blank(key: str, value: object) -> bool:
        if key not in offered or key in schema["required"]:
            return False
        return is_unset(value) if offered[key]["type"] == "integer" else is_blank(value)

    return {key: value for key, value in arguments.items() if not is_left_blank(key, value)}


def as_offered(arguments: Arguments, schema: dict[str, Any]) -> Arguments:
    """Give each argument the name and the type that it has in `schema`, where its meaning is plain."""
    offered = schema["properties"]
    names = {squeeze(name): name for name in offered if name not in arguments}
    renamed = {names.pop(squeeze(key), key): value for key, value in arguments.items()}
    return {key: _as_type(value, offered[key]) if key in offered else value for key, value in renamed.items()}


def _as_type(value: Any, schema: dict[str, Any]) -> Any:
    wanted = schema["type"]
    if wanted == "string" and type(value) is int:
        return str(value)
    if wanted in _FROM_TEXT:
        value = unquoted(value.lower() if wanted == "boolean" and type(value) is str else value, _FROM_TEXT[wanted])
    return as_offered(value, schema) if wanted == "object" and type(value) is dict else value


def unquoted(value: Any, wanted: type) -> Any:
    """Return what a text holds if that is JSON of the wanted type, or else the value as it is."""
    with suppress(ValueError, RecursionError):
        if type(value) is str:
            return msgspec.json.decode(value, type=wanted)
    return value


def page_number(arguments: Arguments) -> int | None:
    if "page" not in arguments:
        return None
    written = str(arguments["page"]).strip()  # models often quote a number
    if not (written.isdecimal() and len(written) < 10 and int(written)):
        raise UsageError("`page` must be a number, from 1.")
    return int(written)
