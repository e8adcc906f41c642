"""Gives one intake entry exactly one outcome."""

from wakeline.rules.delivery import dead_letters, receipts
from wakeline.rules.delivery.pings import notice
from wakeline.rules.pacing.schedule import resume
from wakeline.rules.parse.message import Reading
from wakeline.rules.records import StoredReceipt
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import Ledger
from wakeline.rules.tasks import mail
from wakeline.rules.tasks.move import handle_report
from wakeline_contracts.limits import MAX_ID_CHARS


def handle(ledger: Ledger, reading: Reading) -> None:
    control = reading.control
    if control.look or control.resume or control.probe:
        ledger.handled.append(reading.entry)
        if control.look:
            ledger.next_looks[control.look] = ledger.now
        if control.resume:
            resume(ledger, control.resume)
        if control.probe:
            notice(ledger, control.probe, "message", "Test wake from `wakeline doctor`; do nothing.", priority="high")
        return

    fate = acknowledge(ledger, reading)
    if control.replay and not dead_letters.is_replayable(ledger, control.replay):
        fate.outcome, fate.detail = "duplicate", "The dead letter had already been replayed or discarded."
        return
    _decide(ledger, reading, fate)
    if control.replay and fate.outcome != "dead-lettered":
        dead_letters.retire(ledger, control.replay)
    receipts.keep(ledger, reading.message.id, fate)


def acknowledge(ledger: Ledger, reading: Reading) -> StoredReceipt:
    """Take the entry off intake, and return the receipt to fill in."""
    message = reading.message
    fate = StoredReceipt(ledger.now, message.sender, "delivered", reading.fingerprint)
    ledger.handled.append(reading.entry)
    ledger.heard.add(message.sender)
    ledger.fates.append((message.id, fate))
    if reading.control.reply:
        ledger.replies.append((reading.control.reply, message.id, fate))
    return fate


def _decide(ledger: Ledger, reading: Reading, fate: StoredReceipt) -> None:
    message = reading.message
    if reading.dropped:
        fate.outcome, fate.detail = "dropped", reading.dropped
        return
    if reading.fingerprint and (original := receipts.original(ledger, message.id, reading.fingerprint)):
        fate.outcome, fate.task_id = "duplicate", original.task_id
        fate.detail = "The same message was delivered before."
        return

    named = message.task_id if message.task_id and len(message.task_id) <= MAX_ID_CHARS else None
    if not named and message.in_reply_to and not (message.report and message.report.state == "submitted"):
        named = receipts.replied_task(ledger, message)
    task_id = named or f"{message.sender}/{message.id}"
    fate.task_id = task_id if reading.stateful else named if message.distress else None
    if reading.refusal:
        dead_letters.refuse(ledger, reading, *reading.refusal, fate)
        return
    try:
        if message.report:
            handle_report(ledger, message, message.report, task_id, fate)
        else:
            mail.deliver(ledger, message, named, fate)
    except Refusal as refusal:
        dead_letters.refuse(ledger, reading, refusal.reason, refusal.detail, fate)
        return
    to = message.to
    # A listed name cannot be a misspelling, which is what the warning is for.
    may_be_misspelt = to != ledger.operator and not ledger.policy.roster.agents
    if to and may_be_misspelt and not (to in ledger.heard or ledger.source.is_heard(to)):
        fate.stranger = to
