"""Splits a file of envelopes, whether it is one JSON object, a JSON array or JSON Lines."""

import codecs
import re
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain

import msgspec

Item = tuple[int, bytes]  # its line number, or its place in an array

_MOST_AT_ONCE = 500
_READ_BYTES = 1024 * 1024
_NOTHING = re.compile(rb"\s*+(?:```\w*+\s*+)?")  # a blank line, or the Markdown fence that models put around JSON


def envelopes(stream: BufferedIOBase) -> Iterator[list[Item]]:
    """Yield the envelopes in groups, each as soon as it has arrived, so that a slow pipe holds nothing back."""
    groups = _lines(stream)
    first = next(groups, [])
    if first and _is_object(first[0][1]):
        yield from chain([first], groups)
        return
    lines = [*first, *chain.from_iterable(groups)]
    items = _as_one_document(lines) if lines else []
    for start in range(0, len(items), _MOST_AT_ONCE):
        yield items[start : start + _MOST_AT_ONCE]


def _as_one_document(lines: list[Item]) -> list[Item]:
    whole = b"\n".join(line for _, line in lines)
    try:
        return list(enumerate(map(bytes, msgspec.json.decode(whole, type=list[msgspec.Raw])), start=1))
    except (ValueError, RecursionError):
        # JSON Lines whose first line is bad, or else one document, good or bad, that is not cut up.
        is_lines = not _is_object(whole) and any(line[:1] == b"{" and _is_object(line) for _, line in lines)
        return lines if is_lines else [(lines[0][0], whole)]


def _lines(stream: BufferedIOBase) -> Iterator[list[Item]]:
    number, unfinished = 1, bytearray()
    while True:
        chunk = stream.read1(_READ_BYTES)
        unfinished += chunk
        if chunk and b"\n" not in chunk:
            continue
        end = unfinished.rfind(b"\n") + 1 if chunk else len(unfinished)
        lines = [line.removeprefix(codecs.BOM_UTF8) for line in bytes(unfinished[:end]).splitlines()]
        del unfinished[:end]
        items = [(at, line) for at, line in enumerate(lines, number) if not _NOTHING.fullmatch(line)]
        number += len(lines)
        for start in range(0, len(items), _MOST_AT_ONCE):
            yield items[start : start + _MOST_AT_ONCE]
        if not chunk:
            return


def _is_object(raw: bytes) -> bool:
    try:
        msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        return False
    return True
