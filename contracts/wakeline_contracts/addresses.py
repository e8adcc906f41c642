"""The spellings of an agent's address, and the names that are not agents."""

import re
import unicodedata

OPERATOR = "@operator"
WORKER = "@wakeline"
ME = "@me"
MAX_NAME_CHARS = 64

_BROADCAST_NAMES = frozenset({"all", "everyone", "here", "channel", "broadcast"})
_PREFIX = re.compile(r"(?:agent:|human:)?@{0,2}")


def bare(text: str) -> str:
    """Return `text` without its prefix, outer spaces and letter case: ` AGENT:@Builder` gives `builder`."""
    return _PREFIX.sub("", unicodedata.normalize("NFC", text.strip().lower()), count=1)


def is_broadcast(text: str) -> bool:
    return "*" in text or bare(text) in _BROADCAST_NAMES


def canonical(text: str) -> str | None:
    """Return the `@name` that `text` spells, or None if it is ill-formed or a broadcast."""
    name = bare(text)
    if 0 < len(name) <= MAX_NAME_CHARS and name not in _BROADCAST_NAMES and all(map(_fits_a_name, name)):
        return f"@{name}"
    return None


def _fits_a_name(char: str) -> bool:
    # Many scripts write their vowels as combining marks.
    return char.isalnum() or char in "._-" or unicodedata.category(char).startswith("M")
