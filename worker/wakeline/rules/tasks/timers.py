"""What happens when time passes: expiry, reminders, silence and retention."""

from wakeline.rules.delivery.pings import notice
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.records import StoredReceipt, Task
from wakeline.rules.state import Ledger, history_key
from wakeline.rules.tasks import blocks
from wakeline.rules.tasks.history import TASK_TIMER, save
from wakeline.rules.tasks.move import move
from wakeline.text import cite
from wakeline.timestamps import ms, span
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.states import TERMINAL

SPAM_TIMER = "spam"
_SWEPT_AT_ONCE = 1_000
_LOOKS_PER_SILENCE = 12


def fire(ledger: Ledger, timer: str) -> None:
    ledger.timers[timer] = None
    if timer == SPAM_TIMER:
        _sweep_spam(ledger)
    elif task := ledger.tasks[timer.removeprefix(TASK_TIMER)]:
        _tend(ledger, task)


def _tend(ledger: Ledger, task: Task) -> None:
    if task.state in TERMINAL:
        if ledger.at >= task.since + ms(ledger.timing.keep_tasks):
            _forget(ledger, task)
            return
    elif task.expires_at is not None and task.expires_at <= ledger.at:
        message = Message(WORKER, f"expired-{ledger.at}", subject=f"Task {cite(task.id)} passed its deadline")
        move(ledger, task, message, Report("expired"), task.state, StoredReceipt(ledger.now, WORKER, "delivered"))
    elif task.block:
        if task.block.remind_at is not None and task.block.remind_at <= ledger.at:
            blocks.remind(ledger, task, task.block)
    elif task.silent_at is not None and task.silent_at <= ledger.at:
        _report_silence(ledger, task)
    save(ledger, task)


def _report_silence(ledger: Ledger, task: Task) -> None:
    period = ledger.silence
    if ledger.source.episode_running(task.assignee):
        task.silent_at = ledger.now + period // _LOOKS_PER_SILENCE + 1
        return
    task.silent_at = None
    subject = f"Task {cite(task.id)} is {task.state}, with no word from {task.assignee} for {span(period)}"
    task.stall_pings.append(notice(ledger, ledger.operator, "stalled", subject, task=task))


def _forget(ledger: Ledger, task: Task) -> None:
    ledger.tasks_before.setdefault(task.id, (task.state, task.assignee))
    ledger.tasks.put(task.id, None)
    for index in range(task.entries):
        ledger.history.put(history_key(task.id, index), None)


def _sweep_spam(ledger: Ledger) -> None:
    keep = ms(ledger.timing.keep_spam)
    for name, at in ledger.source.oldest_spam(_SWEPT_AT_ONCE):
        ledger.timers[SPAM_TIMER] = at + keep
        if at + keep > ledger.now:
            break
        ledger.removed_letters.add(name)
