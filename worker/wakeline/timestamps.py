"""Times and lengths of time. Every clock reading is Redis's, so no host's clock matters."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

Timestamp = int
"""Milliseconds since 1970."""
Milliseconds = int
"""A length of time. Settings and sockets count in seconds; `ms` converts them."""
Microstamp = int
"""Microseconds since 1970. Only an agent's own `status.timestamp` is kept this finely."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class StreamId(NamedTuple):
    """The id of a stream's entry. These sort as the stream does."""

    time: Timestamp
    sequence: int


@lru_cache(maxsize=256)  # the same few settings are converted for every message
def ms(seconds: float) -> Milliseconds:
    return round(seconds * 1000)


def moment(at: Timestamp) -> datetime:
    return _EPOCH + timedelta(milliseconds=at)


@lru_cache(maxsize=64)
def iso(at: Timestamp) -> str:
    return moment(at).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_micros(text: str) -> Microstamp:
    """Read ISO 8601, as UTC if it has no offset. Raises ValueError."""
    parsed = datetime.fromisoformat(text.strip().upper().removesuffix("UTC").rstrip())
    return (parsed.replace(tzinfo=parsed.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def entry_time(entry_id: str) -> Timestamp:
    """Return the time in a stream id."""
    return int(entry_id.partition("-")[0])


def id_parts(entry_id: str) -> StreamId:
    time, _, sequence = entry_id.partition("-")
    return StreamId(int(time), int(sequence))


def span(milliseconds: float) -> str:
    """Write a length of time for people: `45 s`, `15 min`, `1.5 h`, `2 d`."""
    seconds = max(milliseconds, 0) / 1000
    if seconds < 60:
        return f"{round(seconds)} s"
    if seconds < 3_600:
        return f"{round(seconds / 60)} min"
    if seconds < 2 * 86_400:
        return f"{round(seconds / 3_600, 1):g} h"
    return f"{round(seconds / 86_400)} d"
