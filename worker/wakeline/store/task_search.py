"""Goes through many tasks, a small page at a time, so that Redis is never kept from the worker for long.

The filtering is the reader's. An index for it would cost every commit, and stored swarms would lack it.
"""

import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

from msgspec import Raw

from wakeline.rules.inputs import RecordTable
from wakeline.rules.records import Record, Task, decoder, history_id
from wakeline.rules.state import DECODERS
from wakeline.store import Store
from wakeline.store.redis.link import Replies
from wakeline.store.search_words import SearchWords
from wakeline.timestamps import Timestamp
from wakeline_contracts.states import TaskState

_TASKS_AT_ONCE = 1_000
_BRIEFS_AT_ONCE = 32  # each may be 1 MiB
_REQUESTS_AHEAD = 2  # so that Redis fetches one page while the reader works on another
_GLOB_MARKS = re.compile(r"[\\*?\[\]]")


class TaskHead(Record):
    """The first fields of a stored `Task`: enough to filter and sort by, and much cheaper to read."""

    id: str
    state: TaskState
    originator: str
    assignee: str
    subject: Raw
    since: Timestamp
    states_seen: int = 0
    entries: int = 0
    asked: tuple[str, ...] = ()


class _Words(Record):
    """The first fields of a stored `HistoryEntry`, up to its text."""

    at: Raw
    kind: Raw
    state: Raw
    sender: Raw
    to: Raw
    message_id: Raw
    subject: str
    body: str


_decode_head = decoder(TaskHead)
_decode_words = decoder(_Words)


def every_task(store: Store) -> Iterator[TaskHead]:
    """Yield all that are kept, in no order. One may come twice, if the table is resized meanwhile."""
    key = store.keys.table("tasks")
    with store.link() as link:
        cursor, page = link.one("HSCAN", key, 0, "COUNT", _TASKS_AT_ONCE)
        while cursor != b"0":
            following = link.send(("HSCAN", key, cursor, "COUNT", _TASKS_AT_ONCE))
            yield from _heads(page[1::2])
            cursor, page = following.get()
    yield from _heads(page[1::2])


def most_are_open(store: Store) -> bool:
    """Then it is quicker to read every task than to look up the open ones."""
    open_now, kept = store.call(("ZCARD", store.keys.open), ("HLEN", store.keys.table("tasks")))
    return bool(open_now > kept * 2 / 3)


def open_tasks(store: Store) -> Iterator[TaskHead]:
    """Yield the open ones, without reading any that has ended."""
    ids: list[bytes] = []
    start = b"-"
    while names := store.one("ZRANGE", store.keys.open, start, "+", "BYLEX", "LIMIT", 0, _TASKS_AT_ONCE):
        ids += [name.partition(b" ")[2] for name in names]
        start = b"(" + names[-1]
    for page in _pages(store, "tasks", ids, _TASKS_AT_ONCE):
        yield from _heads(page)


def whole_tasks(store: Store, ids: Sequence[str]) -> Iterator[Task]:
    """Yield those of `ids` that exist, in that order."""
    for page in _pages(store, "tasks", ids, _TASKS_AT_ONCE):
        yield from (DECODERS["tasks"](raw) for raw in page if raw)


def first_with_words(store: Store, ids: Sequence[str], words: SearchWords, most: int) -> list[str]:
    """Return the first of `ids` whose first message has the words in its subject or body. The rest are not read."""
    briefs = [history_id(task_id, 0) for task_id in ids]
    with closing(_pages(store, "history", briefs, _BRIEFS_AT_ONCE)) as pages:
        found = (
            task_id
            for task_id, raw in zip(ids, chain.from_iterable(pages), strict=True)
            if raw and words.may_be_in(raw) and words.are_in(_brief(raw))
        )
        return list(islice(found, most))


def ids_starting_with(store: Store, table: RecordTable, prefix: str) -> set[str]:
    """Return the ids in one table that start with `prefix`."""
    pattern = _GLOB_MARKS.sub(r"\\\g<0>", prefix) + "*"
    found: set[str] = set()
    cursor = None
    while cursor != b"0":
        cursor, page = store.one(
            "HSCAN", store.keys.table(table), cursor or 0, "MATCH", pattern, "COUNT", _TASKS_AT_ONCE
        )
        found.update(name.decode() for name in page[::2])
    return found


def _heads(page: Sequence[bytes | None]) -> Iterator[TaskHead]:
    for raw in page:
        try:
            yield _decode_head(raw or b"")
        except ValueError:  # one that is gone or damaged must not hide the rest
            continue


def _brief(raw: bytes) -> str:
    try:
        words = _decode_words(raw)
    except ValueError:
        return ""
    return f"{words.subject}\n{words.body}"


def _pages(store: Store, table: RecordTable, ids: Sequence[str | bytes], size: int) -> Generator[list[bytes | None]]:
    key = store.keys.table(table)
    with store.link() as link:
        asked: deque[Replies] = deque()
        for start in range(0, len(ids), size):
            asked.append(link.send(("HMGET", key, *ids[start : start + size])))
            if len(asked) > _REQUESTS_AHEAD:
                yield asked.popleft().get()
        while asked:
            yield asked.popleft().get()
