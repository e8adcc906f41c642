"""What the worker logs. Never a subject, a body or a blocker."""

from collections import Counter
from operator import attrgetter

import structlog

from wakeline.logs import log_bug
from wakeline.rules.decision import Decision
from wakeline.rules.effects import IssuedReceipt
from wakeline.store.redis.writes import Applied
from wakeline.text import one_line

_log = structlog.get_logger()
_outcome = attrgetter("receipt.outcome")

_MOST_ITEMISED = 16  # above this, a line for each message would cost more than the message


class Outcomes:
    """Logs each message of a small batch. Those of larger ones are counted, until `flush`."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, decision: Decision) -> None:
        receipts = decision.effects.receipts
        if len(receipts) > _MOST_ITEMISED:
            self._counts.update(map(_outcome, receipts))
        else:
            self.flush()
            _itemise(receipts)

    def flush(self) -> None:
        if self._counts:
            _log.info("batch handled", **self._counts)
            self._counts.clear()


def _itemise(receipts: list[IssuedReceipt]) -> None:
    for issued in receipts:
        receipt = issued.receipt
        facts = {
            "message_id": issued.message_id,
            "sender": receipt.sender,
            "task": receipt.task_id,
            "reason": receipt.reason,
            "woken": " ".join(receipt.woken),
        }
        _log.info(receipt.outcome, **{name: one_line(value) for name, value in facts.items() if value})


def mishaps(decision: Decision, applied: Applied) -> None:
    for culprit, bug in decision.bugs.items():
        log_bug(culprit, bug)
    keys_renamed(applied.renamed_keys)
    for error in applied.errors[:_MOST_ITEMISED]:
        _log.error("write failed", error=error.decode(errors="replace"))


def keys_renamed(names: list[bytes]) -> None:
    for name in names:
        _log.error("a key had the wrong type and was renamed", key=name.decode(errors="replace"))
