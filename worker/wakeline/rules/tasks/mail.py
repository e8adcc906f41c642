"""Plain messages: those with no task state."""

from wakeline.rules.delivery.pings import announce
from wakeline.rules.parse.message import Message
from wakeline.rules.records import StoredReceipt
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import Ledger
from wakeline.rules.tasks.history import hear, save
from wakeline_contracts.limits import MAX_QUEUE_FOR_MUTED
from wakeline_contracts.states import ACTIVE


def deliver(ledger: Ledger, message: Message, about: str | None, fate: StoredReceipt) -> None:
    """`about` is the task that it mentions or replies about, if any."""
    check_room(ledger, message)
    announce(ledger, "trouble" if message.distress else "mail", message, fate)
    task = ledger.tasks[about] if about else None
    if task and task.assignee == message.sender and task.state in ACTIVE:
        hear(ledger, task)
        save(ledger, task)


def check_room(ledger: Ledger, message: Message) -> None:
    if message.muted and message.to and ledger.queue_depth(message.to) >= MAX_QUEUE_FOR_MUTED:
        raise Refusal(
            "queue-full",
            f"{message.to} has {MAX_QUEUE_FOR_MUTED:,} unhandled pings and takes no more muted mail; "
            "send it when they are read, or with high priority.",
        )
