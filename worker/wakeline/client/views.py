"""What `Client` returns, besides receipts and digests. `--json` and the HTTP API print these."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from pydantic import Field

from wakeline.rules import records
from wakeline.store.receipts import Reply
from wakeline.timestamps import moment
from wakeline_contracts.base import Written
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.ping import EarlierQuestion
from wakeline_contracts.receipt import Receipt
from wakeline_contracts.states import TaskState


class Queued(Written):
    """Redis has the message, but no worker answered in time. It is not lost: the next worker handles it."""

    outcome: Literal["queued"] = "queued"
    message_id: str | None
    task_id: str | None = Field(
        None, exclude_if=lambda task_id: task_id is None, description="Only if the client made the task's id up."
    )


Result = Receipt | Queued


class Spending(Written):
    """What agents say that they have used. Wakeline never estimates a price."""

    tokens: int
    money: dict[str, float] = Field(description="By currency. Empty where the agent names no price.")

    def __str__(self) -> str:
        amounts = [f"{amount:,.2f} {currency}" for currency, amount in self.money.items()]
        return ", ".join([f"{self.tokens:,} tokens", *amounts])


def as_spending(spent: records.Spent | None) -> Spending | None:
    return Spending(tokens=spent.tokens, money=spent.money) if spent else None


class HistoryItem(Written):
    index: int = Field(0, description="Its place in the history, from 0.")
    at: datetime
    kind: str
    state: TaskState
    sender: str = Field(alias="from")
    to: str | None
    message_id: str
    subject: str
    body: str
    blocker: Blocker | None
    extra: dict[str, Any]
    task_extra: dict[str, Any]
    choice: str | None = Field(None, description="The option that an answer chose.")


class RemoteTaskView(Written):
    """What an A2A agent calls the task."""

    task_id: str
    context_id: str


class TaskView(Written):
    id: str
    state: TaskState
    subject: str
    originator: str
    assignee: str
    asked: list[str]
    since: datetime
    expires_at: datetime | None
    blocker: Blocker | None
    earlier: list[EarlierQuestion] = Field([], description="Unanswered questions from before `blocker`, oldest first.")
    block_id: str | None = Field(description="The message id of the present block, which an answer names.")
    waiting_on: list[str] = Field(description="Those of the blocker's tasks that have not ended.")
    last_words: bool = Field(False, description="Whether `blocker` is what its assignee said in place of a report.")
    spent: Spending | None = Field(None, description="An even share of each episode that worked on it.")
    remote: RemoteTaskView | None = None
    retry_of: str | None = None
    retried_as: str | None = Field(None, description="Its latest retry.")
    history: list[HistoryItem] = []
    omitted: int = Field(0, description="How many history entries after the first are left out.")


def as_remote(ids: records.RemoteIds | None) -> RemoteTaskView | None:
    return RemoteTaskView(task_id=ids.task_id, context_id=ids.context_id) if ids and ids.task_id else None


def as_result(reply: Reply | None, sent_id: str | None) -> Result:
    """`reply` is one of those that `Swarm.post` returns."""
    if reply is None:
        return Queued(message_id=sent_id)
    return as_receipt(reply.message_id, reply.receipt)


def as_receipt(message_id: str, stored: records.StoredReceipt) -> Receipt:
    warnings = list(stored.warnings)
    if stored.stranger:
        warnings.append(f"{stored.stranger} has never been heard from; check the spelling.")
    return Receipt(
        message_id=message_id,
        sender=stored.sender,
        at=moment(stored.at),
        outcome=stored.outcome,
        reason=stored.reason,
        detail=stored.detail,
        task_id=stored.task_id,
        pinged=sorted(stored.woken + stored.quiet),
        woken=sorted(stored.woken),
        held=sorted(stored.held),
        warning=" ".join(warnings) or None,
        dead_letter_id=stored.dead_letter_id,
    )


def as_history_item(index: int, entry: records.HistoryEntry) -> HistoryItem:
    decoded = {
        "index": index,
        "blocker": entry.blocker and entry.blocker.for_readers(),
        "at": moment(entry.at),
        "extra": msgspec.json.decode(entry.extra),
        "task_extra": msgspec.json.decode(entry.task_extra),
    }
    return HistoryItem.model_validate(msgspec.structs.asdict(entry) | decoded)


def as_text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def moment_or_none(at: int | None) -> datetime | None:
    return None if at is None else moment(at)
