"""What the client returns, besides receipts and digests. `--json` and the HTTP API print these."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from pydantic import Field

from wakeline.rules import records
from wakeline.timestamps import moment
from wakeline_contracts.base import Written
from wakeline_contracts.ping import Blocker
from wakeline_contracts.receipt import Receipt
from wakeline_contracts.states import State


class Queued(Written):
    """Redis has the message, but no worker answered in time. It is not lost: the next worker handles it."""

    outcome: Literal["queued"] = "queued"
    message_id: str | None


class HistoryItem(Written):
    at: datetime
    kind: str
    state: State
    sender: str = Field(alias="from")
    to: str | None
    message_id: str
    subject: str
    body: str
    blocker: Blocker | None
    extra: dict[str, Any]
    task_extra: dict[str, Any]


class TaskView(Written):
    id: str
    state: State
    subject: str
    originator: str
    assignee: str
    asked: list[str]
    since: datetime
    expires_at: datetime | None
    blocker: Blocker | None
    block_id: str | None = Field(description="The message id of the present block, which an answer names.")
    waiting_on: list[str] = Field(description="Those of the blocker's tasks that have not ended.")
    history: list[HistoryItem] = []
    omitted: int = Field(0, description="How many history entries after the first are left out.")


class DistressView(Written):
    dead_letter_id: str
    at: datetime
    sender: str = Field(alias="from")
    task_id: str | None
    reason: str
    detail: str
    text: str


class Blocked(Written):
    """A page of what is stuck, oldest first."""

    now: datetime
    tasks: list[TaskView]
    distress: list[DistressView]
    total_tasks: int
    total_distress: int


class EpisodeView(Written):
    started_at: datetime
    ended_at: datetime | None
    attempt: int
    host: str
    ending: str
    pings: int
    exit_code: int | None
    error: str
    output: str


class AgentView(Written):
    agent: str
    standing: Literal["running", "paused", "held", "spaced", "retrying", "due", "quiet"]
    why: str
    pending: int
    waking_since: datetime | None
    episodes_today: int
    error: str
    episodes: list[EpisodeView] = []


class Status(Written):
    swarm: str
    now: datetime
    worker_alive: bool
    worker_seen: datetime | None
    backlog: int
    backlog_seconds: float
    outcomes: dict[str, int]
    reasons: dict[str, int]
    tasks: dict[str, int]
    episodes: dict[str, int]
    oldest_waiting_seconds: float
    distress: int
    dead_faults: int
    dead_spam: int
    pending_pings: int
    deepest_queues: dict[str, int]
    paused: list[str]
    troubled: list[str]


class Letter(Written):
    id: str
    at: datetime
    reason: str
    detail: str
    sender: str = Field(alias="from")
    intake_id: str
    size: int
    envelope: str = Field(description="Its start, in a listing. Bytes that are not UTF-8 show as \\xNN.")


class LetterGroup(Written):
    sender: str = Field(alias="from")
    reason: str
    spam: bool
    count: int


class LetterPage(Written):
    total: int
    groups: list[LetterGroup]
    letters: list[Letter]


class Replayed(Written):
    dead_letter_id: str
    envelope: str
    result: Receipt | Queued


def as_receipt(message_id: str, fate: records.StoredReceipt) -> Receipt:
    warning = fate.stranger and f"{fate.stranger} has never been heard from; check the spelling."
    return Receipt(
        message_id=message_id,
        sender=fate.sender,
        at=moment(fate.at),
        outcome=fate.outcome,
        reason=fate.reason,
        detail=fate.detail,
        task_id=fate.task_id,
        pinged=sorted(fate.woken + fate.quiet),
        woken=sorted(fate.woken),
        warning=warning,
        dead_letter_id=fate.dead_letter_id,
    )


def as_blocker(blocker: records.Blocker | None) -> Blocker | None:
    return Blocker.model_validate(msgspec.to_builtins(blocker)) if blocker and blocker.summary else None


def as_history_item(entry: records.HistoryEntry) -> HistoryItem:
    decoded = {
        "at": moment(entry.at),
        "blocker": as_blocker(entry.blocker),
        "extra": msgspec.json.decode(entry.extra),
        "task_extra": msgspec.json.decode(entry.task_extra),
    }
    return HistoryItem.model_validate(msgspec.structs.asdict(entry) | decoded)


def as_episode(episode: records.Episode) -> EpisodeView:
    times = {"started_at": moment(episode.started_at), "ended_at": moment_or_none(episode.ended_at or None)}
    return EpisodeView.model_validate(msgspec.structs.asdict(episode) | times)


def moment_or_none(at: int | None) -> datetime | None:
    return None if at is None else moment(at)
