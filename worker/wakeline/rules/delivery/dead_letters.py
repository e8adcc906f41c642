"""What follows from a refusal: a dead letter, a word to the sender and, for distress, to the operator."""

from collections import Counter

from wakeline.rules.delivery.pings import notice
from wakeline.rules.inputs import Replay
from wakeline.rules.parse.message import Reading
from wakeline.rules.records import Distress, OpenRefusals, PingRef, StoredReceipt, Storm
from wakeline.rules.state import DeadLetter, Ledger, index_name
from wakeline.text import cite, clip
from wakeline.timestamps import ms, span
from wakeline_contracts.receipt import SPAM, Reason

_LONGEST_QUOTE = 4_000
_STORM = "dead-letters"


def unmended_key(sender: str, task_id: str) -> str:
    return f"{sender} {task_id}"


def refuse(ledger: Ledger, reading: Reading, reason: Reason, detail: str, fate: StoredReceipt) -> None:
    fate.outcome, fate.reason, fate.detail = "dead-lettered", reason, detail
    if reading.control.replay:  # it is still on the stream, and everyone was told the first time
        fate.dead_letter_id = reading.control.replay.id
        return
    message, sender = reading.message, reading.message.sender
    letter_id = fate.dead_letter_id = ledger.new_id()
    ages_out = reason in SPAM and not message.distress
    letter = DeadLetter(letter_id, reason, detail, sender, reading.entry, reading.raw, reading.flat, ages_out)
    ledger.dead_letters.append(letter)
    ledger.size += len(reading.raw)

    to_operator = to_sender = None
    if message.distress:
        to_operator = _tell(ledger, ledger.operator, reading, fate, wake=True)
        ledger.distress[letter_id] = Distress(
            ledger.at, sender, message.id, fate.task_id, reason, detail, _quoted(reading), to_operator
        )
    if reason != "idle" and ledger.policy.roster.agent(sender) and not (to_operator and sender == ledger.operator):
        wake = reason != "broadcast" or reading.stateful
        if _may_tell(ledger, sender, f"{reason} {'wake' if wake else 'quiet'}"):
            to_sender = _tell(ledger, sender, reading, fate, wake=wake)
    if fate.task_id and (to_sender or to_operator):
        key = unmended_key(sender, fate.task_id)
        unmended = ledger.unmended[key] or OpenRefusals()
        if to_sender:
            unmended.sender_pings.append(to_sender[1])
        if to_operator:
            unmended.distress.append((letter_id, to_operator[1]))
        ledger.unmended.put(key, unmended)
    if reason not in SPAM:
        _watch_for_storm(ledger, sender, reason)


def mend(ledger: Ledger, sender: str, task_id: str, *, distress: bool) -> None:
    """Withdraw the refusals that an accepted report has made stale."""
    key = unmended_key(sender, task_id)
    unmended = ledger.unmended[key]
    if unmended is None:
        return
    ledger.withdraw([(sender, ping_id) for ping_id in unmended.sender_pings])
    if distress:
        ledger.withdraw([(ledger.operator, ping_id) for _, ping_id in unmended.distress])
        ledger.distress.update((letter_id, None) for letter_id, _ in unmended.distress)
    ledger.unmended.put(key, OpenRefusals(distress=unmended.distress) if unmended.distress and not distress else None)


def is_replayable(ledger: Ledger, replay: Replay) -> bool:
    name = index_name(replay.id, replay.reason, replay.sender)
    return name not in ledger.removed_letters and ledger.source.has_dead_letter(replay.id)


def retire(ledger: Ledger, replay: Replay) -> None:
    """Take a dead letter off the stream, now that its replay is accepted."""
    ledger.removed_letters.add(index_name(replay.id, replay.reason, replay.sender))
    if distress := ledger.source.distress(replay.id):
        ledger.withdraw([distress.ping])
        ledger.distress[replay.id] = None


def _may_tell(ledger: Ledger, sender: str, topic: str) -> bool:
    """Ration `refused` pings, so that a confused agent cannot wake itself for ever."""
    told = ledger.told[sender] or {}
    if topic in told and ledger.at - told[topic] < ms(ledger.timing.refusal_window):
        return False
    ledger.told.put(sender, told | {topic: ledger.at})
    return True


def _tell(ledger: Ledger, agent: str, reading: Reading, fate: StoredReceipt, *, wake: bool) -> PingRef:
    message = reading.message
    alarm = message.distress and agent == ledger.operator
    about = f" about task {cite(fate.task_id)}" if fate.task_id else ""
    whose = f"Distress from {message.sender or 'an unknown sender'}" if alarm else "Your message"
    (fate.woken if wake else fate.quiet).append(agent)
    return notice(
        ledger,
        agent,
        "refused",
        f"{whose}{about} was refused: {fate.reason}",
        _quoted(reading),
        wake=wake,
        priority="high" if alarm else "normal",
        message_id=message.id,
        extra={"deadLetterId": fate.dead_letter_id, "taskId": fate.task_id},
        refused=fate,
    )


def _quoted(reading: Reading) -> str:
    """Quote the message's words, or its bytes where the words alone would not tell the story."""
    message = reading.message
    if not message.report:
        sent = reading.raw[:_LONGEST_QUOTE].decode(errors="replace")
        words = f"{message.subject}\n{message.body}".strip() if message.distress else ""
        return clip(sent if words in sent else f"{clip(words, _LONGEST_QUOTE // 2)}\n\n{sent}", _LONGEST_QUOTE)
    blocker = message.report.blocker
    texts = (message.subject, *((blocker.summary, blocker.requested_input) if blocker else ()), message.body)
    lines = dict.fromkeys(clip(text, _LONGEST_QUOTE // 2) for text in texts if text)
    return clip("\n".join([f"[{message.report.state}]", *lines]), _LONGEST_QUOTE)


def _watch_for_storm(ledger: Ledger, sender: str, reason: Reason) -> None:
    storm, window = ledger.storm[_STORM] or Storm(), ms(ledger.timing.dead_letter_window)
    if storm.reported_at is not None and ledger.at - storm.reported_at < window:
        return
    storm.letters = [letter for letter in storm.letters if ledger.at - letter[0] < window]
    storm.letters.append((ledger.at, sender, reason))
    if len(storm.letters) >= ledger.timing.dead_letter_count:
        counts = Counter((sender or "unknown sender", reason) for _, sender, reason in storm.letters)
        notice(
            ledger,
            ledger.operator,
            "stalled",
            f"{len(storm.letters)} dead letters within {span(window)}; see `wakeline dead list`",
            "\n".join(f"{count} from {sender}: {reason}" for (sender, reason), count in counts.most_common()),
        )
        storm = Storm(reported_at=ledger.at)
    ledger.storm.put(_STORM, storm)
