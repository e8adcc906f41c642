"""Finds and keeps receipts.

Message ids are nearly always unique, so a receipt is one record under its id. When an id is used again, the record
that it displaces moves to keys that also name its sender and its content. Every look-up stays a fixed number of reads.
"""

from wakeline.rules.parse.message import Message
from wakeline.rules.parse.task import task_id_text
from wakeline.rules.records import StoredReceipt
from wakeline.rules.state import Ledger
from wakeline.timestamps import ms


def latest_key(message_id: str) -> str:
    return f":{message_id}"


def sender_key(message_id: str, sender: str) -> str:
    return f"{sender or '?'}:{message_id}"


def content_key(message_id: str, fingerprint: str) -> str:
    return f"{fingerprint}:{message_id}"


def original(ledger: Ledger, message_id: str, fingerprint: str) -> StoredReceipt | None:
    """Return the receipt of an earlier delivery of this very message."""
    fate = ledger.receipts[latest_key(message_id)]
    if fate and not (fate.outcome == "delivered" and fate.fingerprint == fingerprint):
        fate = ledger.receipts[content_key(message_id, fingerprint)]
    return fate and _fresh(ledger, fate)


def replied_task(ledger: Ledger, message: Message) -> str | None:
    """Return the task that `inReplyTo` leads to."""
    if not message.in_reply_to:
        return None
    latest = ledger.receipts[latest_key(message.in_reply_to)]
    if latest and message.to and latest.sender != message.to:
        latest = ledger.receipts[sender_key(message.in_reply_to, message.to)] or latest
    if latest and latest.task_id and _fresh(ledger, latest):
        return latest.task_id
    task_id = task_id_text(message.in_reply_to)
    return task_id if task_id and ledger.tasks[task_id] else None


def keep(ledger: Ledger, message_id: str, fate: StoredReceipt) -> None:
    key = latest_key(message_id)
    if displaced := ledger.receipts[key]:
        ledger.receipts.put(sender_key(message_id, displaced.sender), displaced)
        if displaced.outcome == "delivered":
            ledger.receipts.put(content_key(message_id, displaced.fingerprint), displaced)
    ledger.receipts.put(key, fate)


def _fresh(ledger: Ledger, fate: StoredReceipt) -> StoredReceipt | None:
    return fate if ledger.now - fate.at < ms(ledger.timing.keep_receipts) else None
