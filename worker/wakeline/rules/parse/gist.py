"""Hashes that tell whether words are new or have been said before."""

import re

from xxhash import xxh3_64_hexdigest

from wakeline.rules import records
from wakeline.rules.parse.courtesy import only_courtesy
from wakeline.rules.parse.message import Message

# What differs between two sendings of the same thing. A bare number is never taken for a time: it may be an account's.
_CLOCK = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:\.\d++)?"
_VOLATILE_NAME = r"message_?id|timestamp|ts|time|uptime|seq|sequence|attempt|at|(?:sent|created|updated)_?at"
_VOLATILE_KEY = rf'"(?:{_VOLATILE_NAME})\\?"\s*+:\s*+[^,}}]++'
_VOLATILE = re.compile(rf"{_VOLATILE_KEY}|{_CLOCK}|\b(?:attempt|retry) #?\d++".encode(), re.IGNORECASE)
_NOT_THE_WORDS = re.compile(rf"{_CLOCK}|^(?:re: ?)+", re.IGNORECASE)
_EDGE = 16_384  # the search is slow, and in a long envelope such keys stand before or after the bulk
_SHORT = 400  # a longer text is no alert that repeats itself, and is not worth searching for times


def of_bytes(raw: bytes, verbatim: str) -> str:
    """Hash an envelope, or a part of one, without its message id, times and counters. `verbatim` counts as it is."""
    start, middle, end = raw, b"", b""
    if len(raw) > 2 * _EDGE:
        start, middle, end = raw[:_EDGE], raw[_EDGE:-_EDGE], raw[-_EDGE:]
    return xxh3_64_hexdigest(verbatim.encode() + _VOLATILE.sub(b"", start) + middle + _VOLATILE.sub(b"", end))


def of_words(subject: str, body: str) -> str | None:
    """Hash what a message says. None if it is only politeness, which is never new however it is worded."""
    if only_courtesy(subject, body):
        return None
    text = f"{subject}\n{body}"
    if len(text) <= _SHORT and ":" in text:
        text = _NOT_THE_WORDS.sub("", text)
    return xxh3_64_hexdigest(text.encode())


def of_block(message: Message) -> str:
    """Hash a block to the letter, since one answer may go to all that have this hash."""
    report = message.report
    said_of_task = report and (report.state, report.blocker, report.extra)
    return xxh3_64_hexdigest(records.encode((message.subject, message.body, message.extra, said_of_task)))
