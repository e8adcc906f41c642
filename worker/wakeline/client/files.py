"""Splits a file of envelopes, whether it is one JSON object, a JSON array or JSON Lines."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from itertools import chain
from typing import NamedTuple

import msgspec

_MOST_AT_ONCE = 500
_READ_BYTES = 1024 * 1024
_NOTHING = re.compile(rb"\s*+(?:```\w*+\s*+)?")  # a blank line, or the Markdown fence that models put around JSON


class Item(NamedTuple):
    number: int  # its line, or its place in an array
    raw: bytes


def envelopes(stream: BufferedIOBase) -> Iterator[list[Item]]:
    """Yield the envelopes in groups, each as soon as it has arrived, so that a slow pipe holds nothing back."""
    groups = _lines(stream)
    first = next(groups, [])
    if first and is_object(first[0].raw):  # JSON Lines
        yield first
        yield from groups
        return
    lines = [*first, *chain.from_iterable(groups)]
    if lines:
        yield from _in_groups(_as_one_document(lines))


def _as_one_document(lines: list[Item]) -> list[Item]:
    whole = b"\n".join(line.raw for line in lines)
    with suppress(ValueError, RecursionError):
        elements = msgspec.json.decode(whole, type=list[msgspec.Raw])
        return [Item(place, bytes(element)) for place, element in enumerate(elements, start=1)]
    if not is_object(whole) and any(line.raw.startswith(b"{") and is_object(line.raw) for line in lines):
        return lines  # JSON Lines whose first line is bad
    return [Item(lines[0].number, whole)]  # one document, good or bad, which must not be cut up


def _lines(stream: BufferedIOBase) -> Iterator[list[Item]]:
    number = 1
    for piece in _whole_lines(stream):
        lines = [line.removeprefix(codecs.BOM_UTF8) for line in piece.splitlines()]
        items = [Item(at, line) for at, line in enumerate(lines, number) if not _NOTHING.fullmatch(line)]
        yield from _in_groups(items)
        number += len(lines)


def _whole_lines(stream: BufferedIOBase) -> Iterator[bytes]:
    """Yield what has arrived, up to its last line break, and at the end the rest."""
    unfinished = bytearray()
    while chunk := stream.read1(_READ_BYTES):
        unfinished += chunk
        if b"\n" in chunk:
            end = unfinished.rfind(b"\n") + 1
            piece = bytes(unfinished[:end])
            del unfinished[:end]
            yield piece
    yield bytes(unfinished)


def _in_groups(items: list[Item]) -> Iterator[list[Item]]:
    for start in range(0, len(items), _MOST_AT_ONCE):
        yield items[start : start + _MOST_AT_ONCE]


def is_object(raw: bytes) -> bool:
    try:
        msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        return False
    return True
