"""Agents' words inside Wakeline's own sentences."""

import re

# C0 and C1 controls start terminal escapes; the rest reorder or break lines invisibly.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def cite(text: str) -> str:
    """Quote a short value, escaped, on one line."""
    return repr(clip(text, 80))


def printable(text: str) -> str:
    """Spell out the characters that could drive a terminal. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    return clip(printable(" ".join(text[: limit * 4].split())), limit)


def is_blank(value: object) -> bool:
    """Whether it is null, white space, or a list or object with nothing else in it."""
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, list | dict):
        return all(map(is_blank, value.values() if isinstance(value, dict) else value))
    return value is None
