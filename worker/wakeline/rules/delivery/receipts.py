"""Finds and keeps receipts.

Message ids are nearly always unique, so a receipt is one record under its id. When an id is used again, the record
that it displaces moves to keys that also name its sender and its content. Every look-up stays a fixed number of reads.
"""

from wakeline.rules.records import StoredReceipt
from wakeline.rules.state import State
from wakeline.timestamps import Timestamp, ms

NO_TASK = ""
DUPLICATE = "The same message was delivered before."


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


def duplicate_of(first: StoredReceipt, now: Timestamp) -> StoredReceipt:
    return StoredReceipt(now, first.sender, "duplicate", first.fingerprint, first.task_id, detail=DUPLICATE)


def latest(state: State, message_id: str, sender: str | None = None) -> StoredReceipt | None:
    """Return the last receipt under an id, or the last of one sender's."""
    receipt = state.receipts.get(latest_key(message_id))
    if receipt and sender is not None and receipt.sender != sender:
        receipt = state.receipts.get(sender_key(message_id, sender))
    return receipt if receipt and _is_fresh(state, receipt) else None


def was_used_before(state: State, message_id: str, sender: str) -> bool:
    """Whether a receipt of that sender's under this id has been displaced."""
    return state.receipts.get(sender_key(message_id, sender)) is not None


def tasks_under(state: State, message_id: str, sender: str | None = None) -> set[str]:
    """Return the tasks that messages with this id were about, or only those of one sender. NO_TASK may be one."""
    receipt = latest(state, message_id, sender)
    if receipt is None:
        return set()
    found = set(receipt.other_tasks if sender is None else receipt.own_other_tasks)
    return found | {task_of(receipt)}


def task_of(receipt: StoredReceipt) -> str:
    return receipt.task_id or receipt.mentioned_task or NO_TASK


def keep(state: State, message_id: str, receipt: StoredReceipt) -> None:
    key = latest_key(message_id)
    if displaced := state.receipts.get(key):
        receipt.other_tasks = _two_of(tasks_under(state, message_id) - {task_of(receipt)})
        receipt.own_other_tasks = _two_of(tasks_under(state, message_id, receipt.sender) - {task_of(receipt)})
        state.receipts.put(sender_key(message_id, displaced.sender), displaced)
        if displaced.outcome == "delivered":
            state.receipts.put(content_key(message_id, displaced.fingerprint), displaced)
    state.receipts.put(key, receipt)


def _two_of(task_ids: set[str]) -> tuple[str, ...]:
    return tuple(sorted(task_ids)[:2])


def _is_fresh(state: State, receipt: StoredReceipt) -> bool:
    return state.now - receipt.at < ms(state.timing.keep_receipts)
