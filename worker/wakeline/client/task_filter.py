"""Which tasks a listing shows, and in what order."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from operator import attrgetter

from wakeline.errors import UsageError
from wakeline.rules.records import Task
from wakeline.store import Store, task_search
from wakeline.store.task_search import TaskHead
from wakeline.text import cite
from wakeline.timestamps import Timestamp
from wakeline_contracts.states import OPEN, STATES, WAITING, TaskState, parse_state, squeeze

_GROUPS = {"open": OPEN, "waiting": WAITING, "all": STATES}
_ASCII = bytes(range(128))
_FEW_CHARS = 16


@dataclass(frozen=True, slots=True)
class TaskFilter:
    """A field that is None admits all."""

    states: frozenset[TaskState]
    assignee: str | None
    party: str | None
    earliest: Timestamp | None  # of the times at which a task entered its state
    latest: Timestamp | None
    words: str

    def admits(self, task: TaskHead | Task) -> bool:
        """Judge by all but the words, which are not in a task's record."""
        if task.state not in self.states:
            return False
        if self.assignee is not None and task.assignee != self.assignee:
            return False
        if self.party is not None and self.party not in (task.originator, task.assignee, *task.asked):
            return False
        if self.earliest is not None and task.since < self.earliest:
            return False
        return self.latest is None or task.since <= self.latest


def states_named(texts: Iterable[str]) -> frozenset[TaskState]:
    """Read states and groups of them, several to a text if commas part them. None at all means the open ones."""
    states: set[TaskState] = set()
    for name in filter(str.strip, ",".join(texts).split(",")):
        if state := parse_state(name):
            states.add(state)
        elif group := _GROUPS.get(squeeze(name)):
            states.update(group)
        else:
            raise UsageError(f"{cite(name)} is no state; use one of {', '.join([*_GROUPS, *STATES])}.")
    return frozenset(states or OPEN)


def matching_ids(store: Store, wanted: TaskFilter) -> list[str]:
    """Return the id of every task that the filter admits: the latest to move first, and then by id."""
    read = task_search.open_tasks if wanted.states.issubset(OPEN) else task_search.every_task
    heads = {head.id: head for head in read(store) if wanted.admits(head)}
    in_order = sorted(heads.values(), key=attrgetter("id"))
    in_order.sort(key=attrgetter("since"), reverse=True)
    ids = [head.id for head in in_order]

    words = [_caseless(word) for word in wanted.words.split()]
    if not words:
        return ids
    briefs = map(_caseless, task_search.briefs(store, ids))
    return [task_id for task_id, brief in zip(ids, briefs, strict=True) if all(word in brief for word in words)]


def _caseless(text: str) -> bytes:
    """`STRASSE` and `Straße` come out the same, and so do the two ways of writing `é`."""
    raw = text.encode(errors="replace")
    if text.isascii():
        return raw.lower()
    # Folding all of it by Unicode's rules is several times slower than folding the few characters that need that.
    others = set(raw.translate(None, _ASCII).decode())
    if len(others) > _FEW_CHARS or not all(map(_folds_alone, others)):
        return _folded(text).encode(errors="replace")
    raw = raw.lower()
    for char in others:
        if char != (folded := _folded(char)):
            raw = raw.replace(char.encode(), folded.encode())
    return raw


@cache
def _folds_alone(char: str) -> bool:
    """Marks and Hangul's letters join the character before them."""
    return unicodedata.category(char) not in ("Mn", "Mc", "Lo")


def _folded(text: str) -> str:
    folded = text.casefold().replace("i\u0307", "i")  # Turkish `İ` folds to an `i` with a second dot
    return unicodedata.normalize("NFC", folded)
