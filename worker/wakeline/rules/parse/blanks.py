"""Reads a blank value as an absent one. A strict tool caller sends every key, and leaves blank what it does not mean.

Only documented keys are touched. What a blank means under any other is the business of whoever reads it.
"""

from wakeline.rules.parse import spelling
from wakeline.rules.parse.decoding import Document
from wakeline.text import is_blank

_ENVELOPE_KEYS = spelling.ENVELOPE.keys - {"from", "subject", "body"}  # those have checks of their own
_LISTS = ("options", "waitingOn")
_OBJECTS = ("task", "status", "blocker")  # under any other key, {} is a mistake


def drop(document: Document) -> None:
    if type(task := document.get("task")) is dict:
        if type(blocker := task.get("blocker")) is dict:
            _drop_nulls_within(blocker, _LISTS)
            _drop(blocker, spelling.BLOCKER.keys - _unset_keys(blocker))
        _drop(task, spelling.TASK.keys)
    _drop_nulls_within(document, ("to",))
    _drop(document, _ENVELOPE_KEYS)


def _drop_nulls_within(holder: Document, keys: tuple[str, ...]) -> None:
    for key in keys:
        if type(items := holder.get(key)) is list:
            holder[key] = [item for item in items if item is not None]


def _unset_keys(blocker: Document) -> set[str]:
    """These read as absent anyway. They stay, since a blocker that is only passed on is in a stored fingerprint."""
    return {key for key, value in blocker.items() if value is None or (value == [] and key in _LISTS)}


def _drop(holder: Document, keys: frozenset[str]) -> None:
    for key in keys:
        if key in holder and _is_left_blank(key, holder[key]):
            del holder[key]


def _is_left_blank(key: str, value: object) -> bool:
    return is_blank(value) and (type(value) is not dict or key in _OBJECTS)
