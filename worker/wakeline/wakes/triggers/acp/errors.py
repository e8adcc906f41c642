"""What an agent's error means for its next wake."""

from contextlib import suppress
from typing import Any

from acp import RequestError

from wakeline.coding_agents import SIGNED_OUT, USAGE_LIMIT, ErrorSigns
from wakeline.rules.records import Ending
from wakeline.text import one_line
from wakeline.timestamps import Timestamp, parse_micros

_LONGEST_TEXT = 400


def ending_of(error: RequestError) -> Ending:
    if _shows(error, USAGE_LIMIT):
        return "limited"
    if _shows(error, SIGNED_OUT):
        return "signed-out"
    return "failed"


def text_of(error: RequestError) -> str:
    details = _data(error).get("details")
    return one_line(f"{error}: {details}" if details else str(error), _LONGEST_TEXT)


def reset_time(error: RequestError, quota: dict[str, Any]) -> Timestamp | None:
    """Return when a usage limit ends, by the error or else by the agent's last word on its quota."""
    meters = [meter for pool in quota.get("pools") or () for meter in pool.get("meters") or ()]
    spent = [meter for meter in meters if meter.get("status") == "exceeded" or (meter.get("usedPercent") or 0) >= 100]
    return _time(_data(error)) or max(filter(None, map(_time, spent)), default=None)


def _shows(error: RequestError, signs: ErrorSigns) -> bool:
    if error.code in signs.codes or _data(error).get("errorKind") in signs.kinds:
        return True
    return any(phrase in str(error) for phrase in signs.phrases)


def _data(error: RequestError) -> dict[str, Any]:
    return error.data if isinstance(error.data, dict) else {}


def _time(fields: dict[str, Any]) -> Timestamp | None:
    with suppress(ValueError):
        return parse_micros(str(fields.get("resetsAt"))) // 1000
    return None
