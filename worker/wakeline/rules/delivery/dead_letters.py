"""What follows from a refusal: a dead letter, a word to the sender and, for distress, to the operator."""

import re

from wakeline.rules.delivery import alerts, pings, repetition
from wakeline.rules.effects import DeadLetter, Effects
from wakeline.rules.inputs import Replay
from wakeline.rules.outgoing import Outgoing
from wakeline.rules.parse.message import ParsedMessage
from wakeline.rules.records import (
    NO_EXTRA,
    Distress,
    DistressRef,
    Fault,
    LetterKey,
    OpenRefusals,
    PingRef,
    Said,
    StoredBlocker,
    StoredReceipt,
)
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import WHOLE_LIST, State
from wakeline.text import cite, clip
from wakeline.timestamps import entry_time, ms
from wakeline_contracts.receipt import SPAM

TASKLESS = ""
"""The id of the open refusals that hold everyone's latest distress that named no task."""

_LONGEST_QUOTE = 4_000
_MOST_TASKLESS = 20
_TASK_ID = re.compile(r'"(?:id|taskId)"\s*:\s*"?([^",}]*)')


def refusals_id(sender: str, task_id: str) -> str:
    return f"{sender} {task_id}"


def is_refusals_id(text: str) -> bool:
    """As opposed to an agent's name, which has no space."""
    return " " in text


def refuse(state: State, effects: Effects, parsed: ParsedMessage, refusal: Refusal, receipt: StoredReceipt) -> None:
    """Keep a refused message, and tell those who can mend it."""
    message, submission = parsed.message, parsed.submission
    receipt.outcome, receipt.reason, receipt.detail = "dead-lettered", refusal.reason, refusal.detail
    if submission.control.replay:  # it is still on the stream, and everyone was told the first time
        receipt.dead_letter_id = submission.control.replay.id
        return

    key = LetterKey(effects.new_id(), refusal.reason, message.sender)
    receipt.dead_letter_id = key.id
    is_spam = refusal.reason in SPAM and not message.distress
    is_flat = submission.flat_fields is not None
    effects.dead_letter(DeadLetter(key, refusal.detail, parsed.entry, submission.raw, is_flat, is_spam))

    is_repeat = False
    if message.distress:
        said_id = repetition.refusal_id(parsed, refusal.reason)
        said = state.said_before.get(said_id)
        if said and said.letter_id and listed_distress(state, effects, said.letter_id):
            is_repeat = True  # the operator still has it, and nothing has been added to it
            effects.count_distress_again(said.letter_id)
        else:
            state.said_before.put(said_id, Said(state.at, key.id))
            _tell_operator(state, effects, parsed, refusal, receipt, key.id)
    if not (message.distress and message.sender == state.operator):  # one ping an agent
        _tell_sender(state, effects, parsed, refusal, receipt)
    if refusal.reason not in SPAM and not is_repeat:
        alerts.count_fault(state, effects, Fault(state.at, message.sender, refusal.reason))


def withdraw_refusals(state: State, effects: Effects, sender: str, task_id: str, *, distress_too: bool) -> None:
    """Take back the refusals that a sender's accepted report on a task has made stale."""
    key = refusals_id(sender, task_id)
    refusals = state.open_refusals.get(key)
    if refusals is None:
        return
    effects.withdraw(PingRef(sender, ping_id) for ping_id in refusals.sender_pings)
    refusals.sender_pings.clear()
    if distress_too:
        for distress in refusals.distress:
            effects.withdraw([PingRef(state.operator, distress.ping_id)])
            effects.unlist_distress(distress.letter_id)
        refusals.distress.clear()
    if not refusals.distress:
        state.open_refusals.delete(key)


def withdraw_taskless_distress(
    state: State, effects: Effects, sender: str, task_id: str, blocker: StoredBlocker
) -> None:
    """Take back distress that named no task, or could not be read, once its sender has said the same properly."""
    refusals = state.open_refusals.get(TASKLESS)
    if refusals is None:
        return
    for each in list(refusals.distress):
        distress = listed_distress(state, effects, each.letter_id)
        if distress is None or _is_said_again(distress, sender, task_id, blocker):
            _unlist(state, effects, each.letter_id)
            refusals.distress.remove(each)
    if not refusals.distress:
        state.open_refusals.delete(TASKLESS)


def is_replayable(state: State, effects: Effects, replay: Replay) -> bool:
    return _key_of(replay) not in effects.removed_letters and state.dead_letters.get(replay.id)


def retire(state: State, effects: Effects, replay: Replay) -> None:
    """Take a dead letter off the stream, in the commit that accepts its replay."""
    effects.remove_dead_letter(_key_of(replay))
    _unlist(state, effects, replay.id)


def answer_distress(state: State, effects: Effects, letter_id: str) -> None:
    """Refused distress is answered once, as a block is. Its dead letter stays. Raises Refusal."""
    if not _unlist(state, effects, letter_id):
        detail = f"The refused distress {cite(letter_id)} has already been answered, mended or discarded."
        raise Refusal("stale-state", detail, mendable=False)


def sweep_spam(state: State, effects: Effects) -> None:
    """Remove the spam that has aged out. If there is more than one sweep takes, the next is due at once."""
    next_sweep = None
    for key in state.oldest_spam.get(WHOLE_LIST):
        next_sweep = entry_time(key.id) + ms(state.timing.keep_spam)
        if next_sweep > state.now:
            break
        effects.remove_dead_letter(key)
    effects.sweep_spam_again(next_sweep)


def _is_said_again(distress: Distress, sender: str, task_id: str, blocker: StoredBlocker) -> bool:
    """Other words, or the same words about another task, may be another matter, which must not fall silent."""
    text = distress.text
    is_own = distress.sender == sender if distress.sender else f'"{sender}"' in text
    has_the_words = all(words and words in text for words in (blocker.summary, blocker.requested_input))
    named = _TASK_ID.search(text)
    return is_own and has_the_words and (named is None or named[1] == task_id)


def listed_distress(state: State, effects: Effects, letter_id: str) -> Distress | None:
    return effects.distress[letter_id] if letter_id in effects.distress else state.distress.get(letter_id)


def _unlist(state: State, effects: Effects, letter_id: str) -> bool:
    distress = listed_distress(state, effects, letter_id)
    if distress:
        effects.withdraw([PingRef(state.operator, distress.ping.id)])  # it follows the role
        effects.unlist_distress(letter_id)
    return distress is not None


def _tell_operator(
    state: State, effects: Effects, parsed: ParsedMessage, refusal: Refusal, receipt: StoredReceipt, letter_id: str
) -> None:
    message = parsed.message
    refused = _refused_ping(state, f"Distress from {message.sender or 'an unknown sender'}", parsed, receipt)
    ping = alerts.refused_distress(state, effects, refused)
    receipt.woken.append(state.operator)
    distress = Distress(
        state.at, message.sender, message.id, receipt.task_id, refusal.reason, refusal.detail, refused.body, ping
    )
    effects.list_distress(letter_id, distress)
    if receipt.task_id:
        _open_refusals(state, refusals_id(message.sender, receipt.task_id)).distress.append(
            DistressRef(letter_id, ping.id)
        )
    if message.task_id is None:
        taskless = _open_refusals(state, TASKLESS)
        taskless.distress = [*taskless.distress, DistressRef(letter_id, ping.id)][-_MOST_TASKLESS:]


def _tell_sender(
    state: State, effects: Effects, parsed: ParsedMessage, refusal: Refusal, receipt: StoredReceipt
) -> None:
    sender = parsed.message.sender
    if refusal.reason == "idle" or not state.policy.roster.agent(sender):
        return
    if parsed.submission.control.remote:  # it did not write the envelope, and cannot mend it
        return
    wake = refusal.mendable and (refusal.reason != "broadcast" or parsed.message.has_state)

    # These pings are rationed, so that a confused agent cannot wake itself for ever.
    topic = f"{refusal.reason} {'wake' if wake else 'quiet'}"
    last_told = state.refusal_times.get(sender) or {}
    if topic in last_told and state.at - last_told[topic] < ms(state.timing.refusal_window):
        return
    state.refusal_times.put(sender, last_told | {topic: state.at})

    refused = _refused_ping(state, "Your message", parsed, receipt, mendable=refusal.mendable)
    (ping,) = pings.send(effects, refused, {sender: wake}, receipt)
    if receipt.task_id:
        _open_refusals(state, refusals_id(sender, receipt.task_id)).sender_pings.append(ping.id)


def _open_refusals(state: State, key: str) -> OpenRefusals:
    refusals = state.open_refusals.get(key) or OpenRefusals()
    state.open_refusals.put(key, refusals)
    return refusals


def _refused_ping(
    state: State, whose: str, parsed: ParsedMessage, receipt: StoredReceipt, *, mendable: bool = True
) -> Outgoing:
    about = f" about task {cite(receipt.task_id)}" if receipt.task_id else ""
    subject = f"{whose}{about} was refused: {receipt.reason}"
    extra: dict[str, object] = {"deadLetterId": receipt.dead_letter_id, "taskId": receipt.task_id}
    if not mendable:
        extra["mendable"] = False
    ping = pings.notice(state.at, "refused", subject, _quote(parsed), message_id=parsed.message.id, extra=extra)
    ping.sender, ping.reason, ping.detail = receipt.sender, receipt.reason, receipt.detail
    return ping


def _quote(parsed: ParsedMessage) -> str:
    """Quote the message's words, or its bytes where the words alone would not tell the story."""
    message = parsed.message
    if message.report:
        texts = [message.subject]
        if blocker := message.report.blocker or message.report.stray_blocker:
            texts += [blocker.summary, blocker.requested_input or "", " / ".join(blocker.options)]
        texts.append(message.body)
        # The cause may be under a key of the sender's own, such as `error`.
        texts += [bytes(extra).decode() for extra in (message.extra, message.report.extra) if extra != NO_EXTRA]
        lines = dict.fromkeys(clip(text, _LONGEST_QUOTE // 2) for text in texts if text)
        return clip("\n".join([f"[{message.report.state}]", *lines]), _LONGEST_QUOTE)

    quote = parsed.submission.raw[:_LONGEST_QUOTE].decode(errors="replace")
    words = f"{message.subject}\n{message.body}".strip()
    if message.distress and words not in quote:  # they are escaped there, or come after the cut
        quote = f"{clip(words, _LONGEST_QUOTE // 2)}\n\n{quote}"
    return clip(quote, _LONGEST_QUOTE)


def _key_of(replay: Replay) -> LetterKey:
    return LetterKey(replay.id, replay.reason, replay.sender)
