"""Inside Wakeline a time is a whole number of milliseconds since 1970, by Redis's clock."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def ms(seconds: float) -> int:
    return round(seconds * 1000)


def moment(at: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=at)


@lru_cache(maxsize=64)
def iso(at: int) -> str:
    return moment(at).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_micros(text: str) -> int:
    """Read ISO 8601, as UTC if it has no offset, into microseconds. Raises ValueError."""
    parsed = datetime.fromisoformat(text.strip().upper().removesuffix("UTC").rstrip())
    return (parsed.replace(tzinfo=parsed.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def entry_time(entry_id: str) -> int:
    return int(entry_id.partition("-")[0])


def id_parts(entry_id: str) -> tuple[int, int]:
    """Return a stream id as numbers, which sort as the stream does."""
    time, _, sequence = entry_id.partition("-")
    return int(time), int(sequence)


def span(milliseconds: float) -> str:
    """Write a length of time for people: `45 s`, `15 min`, `4 h`, `2 d`."""
    seconds = max(milliseconds, 0) / 1000
    for unit, size, from_size in (("d", 86_400, 172_800), ("h", 3_600, 3_600), ("min", 60, 60)):
        if seconds >= from_size:
            return f"{round(seconds / size, 1 if unit == 'h' else 0):g} {unit}"
    return f"{round(seconds)} s"
