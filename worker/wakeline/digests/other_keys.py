"""The keys of an envelope that Wakeline does not know, for a person to read."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def keys_in_words(keys: Mapping[str, Any], limit: int = sys.maxsize) -> str:
    """Return a line for each value, and stop at the first that is past `limit` characters."""
    lines = []
    for line in _labelled("", ((key, value) for key, value in keys.items() if not _is_said_elsewhere(key, value))):
        lines.append(line)
        limit -= len(line) + 1
        if limit < -1:
            break
    return "\n".join(lines)


def _is_said_elsewhere(key: str, value: Any) -> bool:
    is_a2a_status = key == "status" and isinstance(value, dict) and "message" in value
    return is_a2a_status or key in ("inReplyTo", "lastWords", "answersMail", "answersDistress", "retryOf")


def _labelled(prefix: str, items: Iterable[tuple[str, Any]]) -> Iterator[str]:
    for key, value in items:
        if isinstance(value, dict):
            yield from _labelled(f"{prefix}{key}.", value.items())
        else:
            yield f"{prefix}{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
