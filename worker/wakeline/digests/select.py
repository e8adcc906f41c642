"""Chooses the pings that make up one digest. Nothing here removes a ping: only an acknowledgement does."""

import time
from collections.abc import Callable
from enum import IntEnum
from itertools import islice

from pydantic import ValidationError

from wakeline.digests.prompt import ping_section
from wakeline.rules import records
from wakeline.rules.outgoing import DISTRESS_KINDS
from wakeline.store import Store, meta, queues
from wakeline.store import tasks as task_store
from wakeline.store.queues import Head
from wakeline.timestamps import Timestamp, id_parts, moment
from wakeline_contracts.digest import Brief, Digest, QueuedPing

MOST_CHARS = 48_000
_MOST_PINGS = 200
_FEW_PINGS = 50
_MOST_BYTES = 4 * 1024 * 1024
_QUESTION_KINDS = ("blocked", "deadlock", "approval")


class _Rank(IntEnum):
    """The order in which pings get a place in a digest."""

    QUESTION = 0
    DISTRESS = 1
    URGENT_MAIL = 2
    WORK = 3
    MAIL = 4
    QUIET = 5


def collect(store: Store, agent: str, attempt: int = 1, most_chars: int = MOST_CHARS) -> Digest:
    """Return the agent's digest.

    It takes pings in the order of `_Rank`, for as long as their text fits in `most_chars`. The first always fits, or
    one long ping would stop the queue for good.
    """
    heads = _most_pressing(store, agent)
    candidates, queue_length = _fetch(store, agent, heads)
    briefs = _briefs(store, candidates)
    pings = _those_that_fit(candidates, briefs, most_chars)
    briefs_shown = {task_id: briefs[task_id] for task_id in _task_ids(pings) if task_id in briefs}

    # What is urgent is read first. The rest is read as it arrived, waking or quiet, so a conversation stays in order.
    places = {head.id: min(_rank(head), _Rank.WORK) for head in heads}
    pings.sort(key=lambda ping: (places[ping.id], id_parts(ping.id)))
    return Digest(agent=agent, attempt=attempt, pings=pings, briefs=briefs_shown, remaining=queue_length - len(pings))


def waking_after(store: Store, agent: str, after: str) -> list[QueuedPing]:
    """Return the next few waking pings, in the order in which they came."""
    heads = list(islice((head for head in queues.heads(store, agent, after) if head.wake), _FEW_PINGS))
    return _fetch(store, agent, heads)[0]


def wait_for_waking_ping(store: Store, agent: str, seconds: float, stopped: Callable[[], bool]) -> None:
    """Return once the agent has a waking ping, `seconds` have passed, or `stopped()` is true."""
    deadline = time.monotonic() + seconds
    last_seen = "0-0"
    while not stopped():
        for head in queues.heads(store, agent, last_seen):
            if head.wake:
                return
            last_seen = head.id
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 0:
            return
        # Waiting from `last_seen`, and not from now, catches a ping that came after the scan above.
        queues.wait_for_ping(store, agent, last_seen, seconds_left, stopped)


def _most_pressing(store: Store, agent: str) -> list[Head]:
    """Choose by heads alone, so that a long queue is never loaded whole."""
    by_rank: dict[_Rank, list[Head]] = {rank: [] for rank in _Rank}
    for head in queues.heads(store, agent):
        peers = by_rank[_rank(head)]
        if len(peers) < _MOST_PINGS:
            peers.append(head)
        if len(by_rank[_Rank.QUESTION]) == _MOST_PINGS:
            break  # nothing later could win a place

    ranked = [head for rank in _Rank for head in by_rank[rank]]
    chosen = []
    size = 0
    for head in ranked[:_MOST_PINGS]:
        chosen.append(head)
        size += head.size
        if size > _MOST_BYTES:
            break
    return chosen


def _rank(head: Head) -> _Rank:
    if not head.wake:
        return _Rank.QUIET
    if head.priority == "high":
        if head.kind in _QUESTION_KINDS:
            return _Rank.QUESTION
        if head.kind in DISTRESS_KINDS or head.has_blocker:
            return _Rank.DISTRESS
        if head.kind == "message":
            return _Rank.URGENT_MAIL
    return _Rank.MAIL if head.kind in ("message", "refused") else _Rank.WORK


def _fetch(store: Store, agent: str, heads: list[Head]) -> tuple[list[QueuedPing], int]:
    """Return those that are still queued, and the length of the queue."""
    stored, queue_length = queues.pings(store, agent, [head.id for head in heads])
    waking = {head.id for head in heads if head.wake}
    pings = []
    for ping_id, raw in stored.items():
        ping = _read(ping_id, raw)
        if ping is None and ping_id in waking:
            ping = _read(ping_id, _as_mail(agent, raw, meta.now(store)))
        if ping:
            pings.append(ping)
    return pings, queue_length


def _as_mail(agent: str, raw: bytes, now: Timestamp) -> bytes:
    """A waking entry that no digest could hold would never be acknowledged, and would wake its agent for ever."""
    from wakeline.rules.delivery.pings import notice  # slow to import, and hardly ever needed

    mail = notice(
        now, "message", "This was on your queue, and is no ping that Wakeline knows", raw.decode(errors="replace")
    )
    mail.to, mail.wake = agent, True
    return records.encode(mail)


def _read(ping_id: str, raw: bytes) -> QueuedPing | None:
    """Return None for an entry that is not the worker's."""
    # A stored ping does not hold its entry id. Splicing that into the JSON saves parsing it twice.
    members = raw.removeprefix(b"{")
    try:
        return QueuedPing.model_validate_json(b'{"id":"%s",%s' % (ping_id.encode(), members))
    except ValidationError:
        return None


def _task_ids(pings: list[QueuedPing]) -> list[str]:
    return list(dict.fromkeys(ping.task.id for ping in pings if ping.task))


def _briefs(store: Store, pings: list[QueuedPing]) -> dict[str, Brief]:
    """Return the first message of each task that the pings name, if its history is still kept.

    A task that began after a ping is another one under the same id, and the reader may be no party to it.
    """
    pinged_at = {ping.task.id: ping.at for ping in sorted(pings, key=lambda ping: ping.at) if ping.task}
    task_ids = _task_ids(pings)
    first_entries = task_store.history(store, [(task_id, 0) for task_id in task_ids])
    briefs = {}
    for task_id, entry in zip(task_ids, first_entries, strict=True):
        if entry and moment(entry.at) <= pinged_at[task_id]:
            briefs[task_id] = Brief(subject=entry.subject, body=entry.body)
    return briefs


def _those_that_fit(candidates: list[QueuedPing], briefs: dict[str, Brief], most_chars: int) -> list[QueuedPing]:
    briefs_to_count = dict(briefs)
    fitting: list[QueuedPing] = []
    chars = 0
    for ping in candidates:
        brief = None
        if ping.task:
            brief = briefs_to_count.pop(ping.task.id, None)  # a prompt shows each brief once
        chars += len(ping_section(ping, brief))
        if fitting and chars > most_chars:
            break
        fitting.append(ping)
    return fitting
