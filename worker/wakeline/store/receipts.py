"""Receipts: those that are kept, and those that senders are waiting for."""

from collections.abc import Sequence
from typing import NamedTuple

from wakeline.rules import records
from wakeline.rules.decision import Decision
from wakeline.rules.delivery.receipts import content_key, latest_key
from wakeline.rules.records import StoredReceipt
from wakeline.rules.state import DECODERS
from wakeline.store import Store
from wakeline.store.redis.writes import Writes

_REPLY_SECONDS = 120


class Reply(NamedTuple):
    """A receipt on its way to the sender."""

    message_id: str
    receipt: StoredReceipt


decode_reply = records.decoder(Reply)


def find(store: Store, ids: Sequence[str]) -> list[StoredReceipt]:
    """Return those of `ids` that exist."""
    if not ids:
        return []
    found = store.one("MGET", *(store.keys.expiring["receipts"] + receipt_id for receipt_id in ids))
    return [DECODERS["receipts"](raw) for raw in found if raw]


def delivered(store: Store, message_id: str, fingerprint: str) -> StoredReceipt | None:
    """Return the receipt of a delivery of this very message, if there has been one."""
    found = find(store, [latest_key(message_id), content_key(message_id, fingerprint)])
    return next((each for each in found if each.outcome == "delivered" and each.fingerprint == fingerprint), None)


def write(writes: Writes, decision: Decision) -> None:
    keys = writes.keys
    for issued in decision.effects.receipts:
        if issued.reply:
            key = keys.reply(issued.reply)
            writes.call("reply", key, records.encode(Reply(issued.message_id, issued.receipt)))
            writes.call("EXPIRE", key, _REPLY_SECONDS)
