"""Keys as agents really spell them. `message_id` is read as `messageId`, and `mesageId` earns a warning."""

import difflib
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from wakeline.text import cite
from wakeline_contracts.blocker import BLOCKER_KEYS
from wakeline_contracts.envelope import ENVELOPE_KEYS, TASK_KEYS
from wakeline_contracts.states import squeeze

_SEPARATORS = re.compile(r"[\s_.-]+")
_LONGEST_KEY = 40
LONGEST_KEYWORD = 64
_MOST_EXAMINED = 32  # comparing spellings is slow, and an envelope may have any number of keys


def squeezed(key: str) -> str:
    """Return what a key's spellings share. A key too long to be one of ours gives nothing."""
    return _SEPARATORS.sub("", key).lower() if len(key) <= _LONGEST_KEY else ""


def keyword(value: Any) -> str:
    """Return what the spellings of a value such as a `type` share. Anything but a short text gives nothing."""
    return squeeze(value) if type(value) is str and len(value) <= LONGEST_KEYWORD else ""


class KnownKeys:
    """The keys of one kind of object."""

    def __init__(self, keys: Iterable[str], synonyms: Mapping[str, str]) -> None:
        """A synonym is too likely to mean something else to be read as its key, but is worth a warning."""
        self.keys = frozenset(keys)
        self._by_spelling = {squeezed(key): key for key in self.keys}
        self._synonyms = synonyms
        self._resembled = lru_cache(maxsize=1024)(self._find_resembled)

    def respell(self, written: dict[str, Any]) -> None:
        """Rename each key that differs from a known one only in letter case and separators, unless both are given."""
        for key in [key for key in written if key not in self.keys]:
            known = self._by_spelling.get(squeezed(key))
            if known and written.get(known) in (None, "", [], written[key]):
                written[known] = written.pop(key)

    def warnings(self, written: dict[str, Any]) -> list[str]:
        """Name each unknown key that looks like a known one."""
        unknown = [key for key in written if key not in self.keys and written[key] is not None]
        found = []
        for key in unknown[:_MOST_EXAMINED]:
            if known := self._resembled(squeezed(key)):
                found.append(f"The key {cite(key)} was only passed on; did you mean `{known}`?")
        return found

    def lookalikes(self, written: dict[str, Any], known: str) -> list[str]:
        """Return the keys that look like `known`."""
        return [key for key in list(written)[:_MOST_EXAMINED] if self._resembled(squeezed(key)) == known]

    def _find_resembled(self, spelling: str) -> str | None:
        if spelling in self._synonyms:
            return self._synonyms[spelling]
        close = difflib.get_close_matches(spelling, self._by_spelling, n=1, cutoff=0.8)
        # `messages` and `subjectLine` are other words, not slips of the finger.
        if close and abs(len(close[0]) - len(spelling)) <= 1:
            return self._by_spelling[close[0]]
        return None


_FOR_IN_REPLY_TO = (
    "replyto",
    "replytoid",
    "inreplytoid",
    "replytomessageid",
    "inreplytomessageid",
    "inresponseto",
    "blockid",
    "questionid",
)

ENVELOPE = KnownKeys(
    {*ENVELOPE_KEYS, "inReplyTo", "cc"},
    {"msgid": "messageId", "recipient": "to", "recipients": "to", "deadline": "task.expiresAt"}
    | dict.fromkeys(_FOR_IN_REPLY_TO, "inReplyTo"),
)
TASK = KnownKeys(
    TASK_KEYS, {"deadline": "expiresAt", "expires": "expiresAt", "assignedto": "assignee", "choice": "option"}
)
BLOCKER = KnownKeys(
    BLOCKER_KEYS,
    {"choices": "options", "question": "requestedInput", "need": "requestedInput", "blockedby": "waitingOn"},
)
