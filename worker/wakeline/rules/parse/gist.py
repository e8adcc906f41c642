"""Hashes that tell whether words are new or have been said before."""

import re

from xxhash import xxh3_64_hexdigest

from wakeline.rules.parse.courtesy import only_courtesy

# What differs between two sendings of the same thing: the message's id, and the time in ISO 8601 or since 1970.
_VOLATILE = re.compile(
    rb'message_?id\\?"\s*+:\s*+[^,}]++|\d{4}-\d\d-\d\d[T ][\d:.]++|\b\d\d:\d\d:\d\d\b|\b1\d{9}(?:\d{3}|\.\d++)?\b',
    re.IGNORECASE,
)


def of_bytes(raw: bytes) -> str:
    """Hash an envelope, or a part of one, without its message id and its timestamps."""
    return xxh3_64_hexdigest(_VOLATILE.sub(b"", raw))


def of_words(subject: str, body: str) -> str | None:
    """Hash what a message says. None if it is only politeness, which is never new however it is worded."""
    if only_courtesy(subject, body):
        return None
    return xxh3_64_hexdigest((body or subject).encode())


def without_times(text: str) -> str:
    return _VOLATILE.sub(b"", text.encode()).decode(errors="replace")
