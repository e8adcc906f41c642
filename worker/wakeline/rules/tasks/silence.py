"""An active task whose assignee says nothing."""

from wakeline.rules.delivery import alerts
from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message
from wakeline.rules.records import Task
from wakeline.rules.state import State
from wakeline.timestamps import ms

_LOOKS_PER_PERIOD = 12


def is_report(message: Message) -> bool:
    """A bare `working` is a sign of life, but does not say how the work ended."""
    return message.report is None or message.report.state != "working" or message.has_words


def hear(state: State, effects: Effects, task: Task, message: Message) -> None:
    """The assignee has spoken."""
    if is_report(message):
        task.heard_at = state.at
    restart(state, effects, task)


def restart(state: State, effects: Effects, task: Task) -> None:
    # Counted from now, not from when the message was sent: while it sat in intake, nobody could act on it.
    task.silent_at = state.now + ms(state.timing.silent_task)
    if task.stall_pings:
        effects.withdraw(task.stall_pings)
        effects.unlist_setback(task.id)
        task.stall_pings, task.stall = [], ""


def time_is_up(state: State, effects: Effects, task: Task) -> None:
    if state.leased.get(task.assignee) or _awaits_approval(state, task):  # it may yet report
        task.silent_at = state.now + ms(state.timing.silent_task) // _LOOKS_PER_PERIOD + 1
    else:
        task.silent_at = None
        alerts.silent_task(state, effects, task)


def _awaits_approval(state: State, task: Task) -> bool:
    approvals = state.approvals.get(task.assignee) if task.has_approvals else None
    return any(each.verdict is None and task.id in each.task_ids for each in approvals or ())
