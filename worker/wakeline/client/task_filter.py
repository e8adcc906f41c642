"""Which tasks a listing shows, and in what order."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from wakeline.errors import UsageError
from wakeline.rules.records import Task
from wakeline.store import Store, task_search
from wakeline.store.search_words import SearchWords
from wakeline.store.task_search import TaskHead
from wakeline.text import cite
from wakeline.timestamps import Timestamp
from wakeline_contracts.states import OPEN, STATES, WAITING, TaskState, parse_state, squeeze

MOST_MATCHES_COUNTED = 1_000
"""Counting on would mean reading every brief, only to say that a search is far too wide."""

_GROUPS = {"open": OPEN, "waiting": WAITING, "all": STATES}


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


class Matches(NamedTuple):
    first_ids: list[str]
    total: int
    total_is_exact: bool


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


def matches(store: Store, wanted: TaskFilter, most: int) -> Matches:
    """Find the first tasks that the filter admits: the latest to move first, and then by id."""
    by_the_index = wanted.states.issubset(OPEN) and not task_search.most_are_open(store)
    read = task_search.open_tasks if by_the_index else task_search.every_task
    moved_at = {head.id: head.since for head in read(store) if wanted.admits(head)}
    ids = sorted(sorted(moved_at), key=moved_at.__getitem__, reverse=True)  # equal times stay in the order of ids
    if not wanted.words.strip():
        return Matches(ids[:most], len(ids), total_is_exact=True)
    most_counted = max(most, MOST_MATCHES_COUNTED)
    found = task_search.first_with_words(store, ids, SearchWords(wanted.words), most_counted + 1)
    return Matches(found[:most], len(found), total_is_exact=len(found) <= most_counted)
