"""The words of an envelope that was refused, for a person. It may be JSON, broken JSON or neither."""

import json
import re

_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)"?\s*+(:?)|([^\s",:{}\[\]]++)')
_OPENING = re.compile(r'^[\ufeff \t]*+\[?\{\s*+"', re.MULTILINE)


def in_words(quote: str) -> str:
    """Turn the JSON that a quote ends with into a labelled line for each value that is not already above it."""
    opening = _OPENING.search(quote)
    if opening is None:
        return quote
    above = quote[: opening.start()].strip()
    values: list[tuple[str, list[str]]] = []
    for string, colon, bare in _TOKEN.findall(quote, opening.start()):
        if colon:
            values.append((_unescaped(string), []))
        elif values and bare != "null":
            values[-1][1].append(bare or _unescaped(string))
    said = ((key, " ".join(words).strip()) for key, words in values if key != "messageId")
    lines = [f"{key}: {words}" for key, words in said if words not in ("", above)]
    return "\n".join([above, *lines]).strip() or quote


def _unescaped(string: str) -> str:
    try:
        text: str = json.loads(f'"{string}"', strict=False)
    except ValueError:
        return string
    return text.encode(errors="replace").decode()  # an escape may be half of a pair
