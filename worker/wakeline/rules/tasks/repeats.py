"""Reports that move nothing: a repeat of the present state, or an answer that came too late."""

from msgspec.structs import replace

from wakeline.rules.delivery import dead_letters, pings
from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.records import Block, StoredReceipt, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import blocks, history, mail, permissions, silence
from wakeline_contracts.blocker import Blocker


def moves_nothing(state: State, task: Task, message: Message, report: Report) -> bool:
    if report.state != task.state:
        return _answers_earlier_block(task, message, report)
    return not (permissions.hands_over(task, report) or _is_new_block(state, task, message, report))


def deliver(
    state: State, effects: Effects, task: Task, message: Message, report: Report, receipt: StoredReceipt
) -> None:
    from_assignee = message.sender == task.assignee
    same_block = task.block if from_assignee and report.state == task.state else None
    if same_block and _asks_someone_new(same_block, message):
        _ask(state, effects, task, same_block, message, receipt)
    else:
        _pass_on(state, effects, task, message, report, receipt)

    if same_block:
        blocks.add_name(same_block, message.id)
        said_properly = _given_blocker(report) is not None
        dead_letters.withdraw_refusals(state, effects, message.sender, task.id, distress_too=said_properly)
    if from_assignee:
        silence.hear(state, effects, task)
    if report.expires_at is not None and message.sender in (task.originator, state.operator):
        task.expires_at = report.expires_at


def _ask(state: State, effects: Effects, task: Task, block: Block, message: Message, receipt: StoredReceipt) -> None:
    """Put the present block to one more agent. Those who have it already are not woken again."""
    blocks.note_asked(task, message)
    content = pings.of_message(
        state.at, "blocked", message, task, task.state, history.blocker_of(state, task.id, block)
    )
    block.pings += pings.send(effects, content, pings.recipients(message, wake=[message.to]), receipt)
    history.append(state, task, "blocked", message)


def _pass_on(
    state: State, effects: Effects, task: Task, message: Message, report: Report, receipt: StoredReceipt
) -> None:
    """Deliver the report as mail. The assignee's is a progress note, which is not worth a wake."""
    if message.sender == task.assignee:
        to, muted = message.to or task.originator, message.priority != "high"
    elif _answers_earlier_block(task, message, report):
        to, muted = task.assignee, message.muted
    else:
        to, muted = message.to or task.assignee, message.muted
    has_reader = to != message.sender or message.to is not None
    note = replace(message, to=to if has_reader else None, muted=muted)

    mail.check_room(state, effects, note)
    blocker = _given_blocker(report)
    content = pings.of_message(state.at, "message", note, task, task.state, blocker)
    pings.send(effects, content, mail.readers(note), receipt)
    history.append(state, task, "message", note, blocker)


def _asks_someone_new(block: Block, message: Message) -> bool:
    if message.to in (None, message.sender):
        return False
    return all(ping.agent != message.to for ping in block.pings)


def _is_new_block(state: State, task: Task, message: Message, report: Report) -> bool:
    """Whether a repeat of a waiting state says anything that the present blocker does not."""
    if not (task.block and report.blocker and message.sender in (task.assignee, state.operator)):
        return False
    present = history.blocker_of(state, task.id, task.block)
    if present is None or (report.blocker.summary and report.blocker.requested_input):
        return report.blocker != present
    # Part of a blocker is new only in what it gives.
    return any(value and value != getattr(present, field) for field, value in report.blocker)


def _answers_earlier_block(task: Task, message: Message, report: Report) -> bool:
    if report.state != "working" or message.in_reply_to not in task.earlier_blocks:
        return False
    if task.state == "submitted" and message.sender == task.assignee:  # after a hand-over, the new assignee starts
        return False
    return not (task.block and message.in_reply_to in task.block.message_ids)


def _given_blocker(report: Report) -> Blocker | None:
    return report.blocker if report.blocker and report.blocker.summary else None
