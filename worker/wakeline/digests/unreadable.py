"""The words of an envelope that was refused, for a person. It may be JSON, broken JSON or neither."""

import json
import re

_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)"?\s*+(:?)|([^\s",:{}\[\]]++)')
_ADDRESSING = ("from", "to", "messageId")


def in_words(envelope: str) -> str:
    """Return one labelled line for each value. What does not start as JSON comes back as it is."""
    if not envelope.lstrip("\ufeff \t\r\n").startswith(("{", "[{")):
        return envelope
    values: list[tuple[str, list[str]]] = []
    for string, colon, bare in _TOKEN.findall(envelope):
        if colon:
            values.append((_unescaped(string), []))
        elif values and bare != "null":
            values[-1][1].append(bare or _unescaped(string))
    lines = [f"{key}: {' '.join(words)}" for key, words in values if any(words) and key not in _ADDRESSING]
    return "\n".join(lines) or envelope


def _unescaped(string: str) -> str:
    try:
        text: str = json.loads(f'"{string}"', strict=False)
    except ValueError:
        return string
    return text.encode(errors="replace").decode()  # an escape may be half of a pair
