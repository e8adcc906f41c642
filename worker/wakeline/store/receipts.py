"""Receipts: those that are kept, and those that senders are waiting for."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from wakeline.rules import records
from wakeline.rules.decision import Decision
from wakeline.rules.records import StoredReceipt
from wakeline.rules.state import DECODERS
from wakeline.store import Store
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import ms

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
    found = store.one("MGET", *(store.keys.receipt_prefix + receipt_id for receipt_id in ids))
    return [DECODERS["receipts"](raw) for raw in found if raw]


def write(writes: Writes, decision: Decision) -> None:
    keys = writes.keys
    ids_and_receipts = list(chain.from_iterable(decision.records["receipts"].items()))
    writes.spread("set_expiring", keys.receipt_prefix, ids_and_receipts, ms(decision.timing.keep_receipts))
    for issued in decision.effects.receipts:
        if issued.reply:
            key = keys.reply(issued.reply)
            writes.call("reply", key, records.encode(Reply(issued.message_id, issued.receipt)))
            writes.call("EXPIRE", key, _REPLY_SECONDS)
