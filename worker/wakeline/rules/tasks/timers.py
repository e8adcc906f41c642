"""What time does to a task: expiry, reminders, silence and retention.

A task has one timer, derived from its record. A timer only says when to look: `fire` checks the record for what is
really due, so a timer that is out of date does no harm.
"""

from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.policy import Timing
from wakeline.rules.records import StoredReceipt, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import blocks, history, setbacks, silence
from wakeline.rules.tasks.move import Move, make_move
from wakeline.text import cite
from wakeline.timestamps import Timestamp, ms
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.states import TERMINAL
from wakeline_contracts.transitions import MOVES


def next_due(task: Task, timing: Timing, at: Timestamp) -> Timestamp | None:
    """Return when the task next needs attention. `at` is the time of the input that touched it."""
    if task.state in TERMINAL:
        return task.since + ms(timing.keep_tasks)
    due = task.block.remind_at if task.block else task.silent_at
    if task.expires_at is not None and (due is None or task.expires_at < due):
        return max(task.expires_at, at)  # a deadline in the past takes effect now, and not before its own message
    return due


def fire(state: State, effects: Effects, task_id: str) -> None:
    task = state.tasks.get(task_id)
    if task is None:
        return

    def has_passed(time: Timestamp | None) -> bool:
        return time is not None and time <= state.at

    if task.state in TERMINAL:
        if has_passed(task.since + ms(state.timing.keep_tasks)):
            history.forget(state, task)
            if task.state in setbacks.BAD_ENDS:
                effects.unlist_setback(task.id)
    elif has_passed(task.expires_at):
        _expire(state, effects, task)
    elif task.block:
        if has_passed(task.block.remind_at):
            blocks.remind(state, effects, task, task.block)
    elif has_passed(task.silent_at):
        silence.time_is_up(state, effects, task)


def _expire(state: State, effects: Effects, task: Task) -> None:
    message = Message(WORKER, f"expired-{state.at}", subject=f"Task {cite(task.id)} passed its deadline")
    unkept_receipt = StoredReceipt(state.now, WORKER, "delivered")
    move = Move(task, message, Report("expired"), unkept_receipt, prior=task.state)
    make_move(state, effects, MOVES[task.state, "expired"], move)
