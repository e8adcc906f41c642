"""Reports that move nothing: a repeat of the present state, or a word that came too late.

Each is kept in the task's history and passed on. It wakes someone only if it has something for them to act on.
"""

from typing import Literal

from msgspec.structs import asdict, replace

from wakeline.rules.delivery import dead_letters, pings, repetition
from wakeline.rules.delivery.pings import Recipients, recipients
from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.records import NO_EXTRA, Block, PingRef, StoredBlocker, StoredReceipt, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import answers, blocks, history, mail, permissions, questions, setbacks, silence
from wakeline.text import cite
from wakeline_contracts.ping import Kind
from wakeline_contracts.states import ACTIVE, WAITING

NonMove = Literal["repeat", "late answer", "late report"]


def classify(state: State, task: Task, message: Message, report: Report) -> NonMove | None:
    """Say in which way a report moves nothing, or None if it asks for a move. Raises Refusal for a stranger's."""
    if permissions.has_lost_the_work(task, message.sender, state.operator, report):
        return "late report"
    kind: NonMove
    if answers.is_late(task, message, report):
        kind = "late answer"
    elif report.state == task.state and not (
        permissions.hands_over(task, report) or _is_new_block(state, task, report)
    ):
        kind = "repeat"
    else:
        return None
    permissions.check_party(task, message.sender, state.operator, report.state)
    return kind


def deliver(
    state: State, effects: Effects, kind: NonMove, task: Task, message: Message, receipt: StoredReceipt
) -> None:
    report = message.report
    assert report
    is_a_remote_step = report.remote and report.state in ACTIVE  # an A2A agent may tell of every one, to nobody
    if kind == "late report":
        if message.has_words or not is_a_remote_step:
            _keep_late_report(state, effects, task, message, report, receipt)
        return
    if kind == "late answer" and message.sender != task.assignee:
        _pass_on(state, effects, task, replace(message, to=(task.assignee,)), receipt)
        receipt.warn(f"{answers.why_not_open(state, task, message.in_reply_to or '')} Your words went on as mail.")
    elif is_a_remote_step:
        if message.has_words:
            _send(state, effects, task, "message", message, {}, receipt)
    elif task.block and report.state in WAITING:
        _repeat_block(state, effects, task, task.block, message, receipt)
    elif report.state == "failed" and repetition.is_news(state, message):
        # An id such as `nightly` is used again and again, and each new failure must be heard.
        audience = recipients(message, wake=[state.operator, task.originator, *message.to])
        _send(state, effects, task, "failed", message, audience, receipt)
        setbacks.note_end(state, effects, task, message)
    else:
        says_nothing = not (message.has_words or message.distress) and message.extra == report.extra == NO_EXTRA
        is_muted = message.muted or (says_nothing and report.state == "working")
        _pass_on(state, effects, task, replace(message, muted=is_muted), receipt)
        if report.state == "submitted" and report.expires_at is None and message.sender != task.assignee:
            receipt.warn(
                f"Task {cite(task.id)} is already {task.assignee}'s, so this is mail; new work needs a new id."
            )
    if message.sender == task.assignee:
        silence.hear(state, effects, task, message)


def _keep_late_report(
    state: State, effects: Effects, task: Task, message: Message, report: Report, receipt: StoredReceipt
) -> None:
    """The work was called off or handed over while its sender was at it. Nobody can mend that, so nobody is woken."""
    audience = recipients(message, quiet=[task.originator, task.assignee, *message.to])
    _send(state, effects, task, "message", message, audience, receipt)
    stands = f"is {task.state}" if message.sender == task.assignee else f"was handed over to {task.assignee}"
    receipt.warn(f"Task {cite(task.id)} {stands}, so it did not become {report.state}. Your words are in its history.")


def _repeat_block(
    state: State, effects: Effects, task: Task, block: Block, message: Message, receipt: StoredReceipt
) -> None:
    says_blocker = _given_blocker(message) is not None
    adds_words = _adds_words(state, task, block, message)
    if adds_words:
        block.gist = ""  # it is no longer just what other tasks ask
    if message.sender != task.assignee:
        # Whoever was asked is stuck on the question too. If it only passes the question on, the assignee sleeps on.
        note = replace(message, alarm=says_blocker or message.has_words)
        if says_blocker:
            _send(state, effects, task, "message", note, recipients(note, wake=note.to), receipt)
        else:
            _pass_on(state, effects, task, note, receipt)
        return

    has_it = {ping.agent for ping in block.pings} | {message.sender}
    if new_readers := [agent for agent in message.to if agent not in has_it]:
        blocks.note_asked(task, message)
        audience = recipients(message, wake=new_readers)
        block.pings += _send(state, effects, task, "blocked", message, audience, receipt)
    elif not adds_words:
        _pass_on(state, effects, task, message, receipt)
    elif says_blocker:  # the same question, with a remark
        _pass_on(state, effects, task, replace(message, cc=(*message.cc, state.operator)), receipt)
    else:  # this may be a new question that lacks its blocker
        _pass_on(state, effects, task, replace(message, alarm=True), receipt)
    # A reply to this message may settle the block only if the message showed that very question.
    given, present = _given_blocker(message), history.blocker_of(state, task.id, block)
    if new_readers or (given and present and questions.is_same(given, present)) or not (given or message.has_words):
        blocks.add_name(task, block, message.id)
    dead_letters.withdraw_refusals(state, effects, message.sender, task.id, distress_too=says_blocker)


def _pass_on(state: State, effects: Effects, task: Task, message: Message, receipt: StoredReceipt) -> None:
    """Deliver the report as mail. The assignee's is a progress note, which is not worth a wake."""
    if message.sender == task.assignee:
        to, muted = message.to or (task.originator,), message.priority != "high"
    else:
        to, muted = message.to or (task.assignee,), message.muted
    if to == (message.sender,) and not message.to:
        to = ()
    note = mail.with_room(state, effects, replace(message, to=to, muted=muted), receipt)
    _send(state, effects, task, "message", note, mail.readers(note), receipt)


def _send(
    state: State,
    effects: Effects,
    task: Task,
    kind: Kind,
    message: Message,
    audience: Recipients,
    receipt: StoredReceipt,
) -> list[PingRef]:
    given = _given_blocker(message)
    if kind == "blocked":
        content = pings.of_message(
            state.at, kind, message, task, task.state, history.blocker_of(state, task.id, task.block)
        )
        pings.add_earlier(content, history.open_questions(state, task))
    else:
        content = pings.of_message(state.at, kind, message, task, task.state, given)
    history.append(state, task, kind, message, given)
    return pings.deliver(state, effects, content, message, audience, receipt)


def _is_new_block(state: State, task: Task, report: Report) -> bool:
    """Whether a repeat of a waiting state says anything that the open questions do not."""
    if not (task.block and report.blocker):
        return False
    present = history.blocker_of(state, task.id, task.block)
    if present is None or (report.blocker.summary and report.blocker.requested_input):
        earlier = (history.reader(state, task.id)(question.entry) for question in questions.unanswered(task))
        return report.blocker not in [present, *(entry.blocker for entry in earlier if entry)]
    # Part of a blocker is new only in what it gives.
    return any(value and value != getattr(present, field) for field, value in asdict(report.blocker).items())


def _adds_words(state: State, task: Task, block: Block, message: Message) -> bool:
    if not message.has_words:
        return False
    first = history.reader(state, task.id)(block.entry)
    return first is None or (first.subject, first.body) != (message.subject, message.body)


def _given_blocker(message: Message) -> StoredBlocker | None:
    blocker = message.report.blocker if message.report else None
    return blocker if blocker and blocker.summary else None
