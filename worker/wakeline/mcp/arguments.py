"""Reads a call's arguments. A strict client sends every one that is offered, with a blank where it means none."""

from typing import Any

from wakeline.errors import UsageError
from wakeline.text import is_blank

Arguments = dict[str, Any]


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


def page_number(arguments: Arguments) -> int | None:
    if "page" not in arguments:
        return None
    written = str(arguments["page"]).strip()  # models often quote a number
    if not (written.isdecimal() and len(written) < 10 and int(written)):
        raise UsageError("`page` must be a number, from 1.")
    return int(written)
