"""What the worker logs. Never a subject, a body or a blocker."""

from collections import Counter

import structlog

from wakeline.rules.state import Ledger
from wakeline.text import one_line

log = structlog.get_logger()

_MOST_ITEMISED = 16  # above this, a line for each message would cost more than the message


def mishaps(set_aside: list[bytes], errors: list[bytes]) -> None:
    keys_set_aside(set_aside)
    for error in errors[:_MOST_ITEMISED]:
        log.error("write failed", error=error.decode(errors="replace"))


def committed(ledger: Ledger) -> None:
    if len(ledger.fates) > _MOST_ITEMISED:
        log.info("batch handled", **Counter(str(fate.outcome) for _, fate in ledger.fates))
        return
    for message_id, fate in ledger.fates:
        facts = {"sender": fate.sender, "task": fate.task_id, "reason": fate.reason, "woken": " ".join(fate.woken)}
        shown = {name: one_line(value) for name, value in facts.items() if value}
        log.info(fate.outcome, message_id=one_line(message_id), **shown)


def keys_set_aside(names: list[bytes]) -> None:
    for name in names:
        log.error("a key had the wrong type and was renamed", key=name.decode(errors="replace"))
