"""Times and lengths of time, as people write them in a flag or a URL."""

import re
from datetime import datetime, timedelta

from wakeline.errors import UsageError
from wakeline.text import cite
from wakeline.timestamps import moment, ms, parse_micros

_LONGEST_SECONDS = 10**10  # about 300 years, so that the result is still a date
_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(
    r"(\d{1,9}(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)?"
)


def seconds(text: str) -> float | None:
    """Read a length of time such as `90`, `15m` or `2 hours`. None if it is none."""
    match = _DURATION.fullmatch(text.strip().lower())
    if match is None:
        return None
    number, unit = match.groups(default="s")
    return float(number) * _UNITS[unit[0]]


def length_or_time(text: str) -> timedelta | datetime:
    """Read a length of time, or an ISO 8601 time. Raises UsageError."""
    length = seconds(text)
    if length is not None:
        return timedelta(milliseconds=ms(min(length, _LONGEST_SECONDS)))
    try:
        return moment(parse_micros(text) // 1000)
    except (ValueError, OverflowError):
        raise UsageError(f"{cite(text)} is no time; write it like 90s, 15m, 2h, 7d or 2027-01-02T15:00Z.") from None
