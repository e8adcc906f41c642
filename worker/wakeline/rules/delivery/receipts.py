"""Finds and keeps receipts.

Message ids are nearly always unique, so a receipt is one record under its id. When an id is used again, the record
that it displaces moves to keys that also name its sender and its content. Every look-up stays a fixed number of reads.
"""

from wakeline.rules.parse.task import task_id_text
from wakeline.rules.records import StoredReceipt
from wakeline.rules.state import State
from wakeline.timestamps import ms


def latest_key(message_id: str) -> str:
    return f":{message_id}"


def sender_key(message_id: str, sender: str) -> str:
    return f"{sender or '?'}:{message_id}"


def content_key(message_id: str, fingerprint: str) -> str:
    return f"{fingerprint}:{message_id}"


def original(state: State, message_id: str, fingerprint: str) -> StoredReceipt | None:
    """Return the receipt of an earlier delivery of this very message."""
    receipt = state.receipts.get(latest_key(message_id))
    if receipt and not (receipt.outcome == "delivered" and receipt.fingerprint == fingerprint):
        receipt = state.receipts.get(content_key(message_id, fingerprint))
    return receipt if receipt and _is_fresh(state, receipt) else None


def replied_task(state: State, replied_id: str, to: str | None) -> str | None:
    """Return the task that an `inReplyTo` leads to, preferring a message that the reply's recipient sent."""
    receipt = state.receipts.get(latest_key(replied_id))
    if receipt and to and receipt.sender != to:
        receipt = state.receipts.get(sender_key(replied_id, to)) or receipt
    if receipt and receipt.task_id and _is_fresh(state, receipt):
        return receipt.task_id
    task_id = task_id_text(replied_id)
    return task_id if task_id and state.tasks.get(task_id) else None


def keep(state: State, message_id: str, receipt: StoredReceipt) -> None:
    key = latest_key(message_id)
    if displaced := state.receipts.get(key):
        state.receipts.put(sender_key(message_id, displaced.sender), displaced)
        if displaced.outcome == "delivered":
            state.receipts.put(content_key(message_id, displaced.fingerprint), displaced)
    state.receipts.put(key, receipt)


def _is_fresh(state: State, receipt: StoredReceipt) -> bool:
    return state.now - receipt.at < ms(state.timing.keep_receipts)
