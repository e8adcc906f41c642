"""Keeps a task's record, history and timer in step."""

from heapq import heappush

from wakeline.rules.parse.message import Message
from wakeline.rules.records import NO_EXTRA, Blocker, HistoryEntry, Task
from wakeline.rules.state import Ledger, history_key
from wakeline.timestamps import ms
from wakeline_contracts.states import TERMINAL

TASK_TIMER = "task:"


def remember(ledger: Ledger, task: Task, kind: str, message: Message, blocker: Blocker | None = None) -> None:
    entry = HistoryEntry(
        ledger.at,
        kind,
        task.state,
        message.sender,
        message.to,
        message.id,
        message.subject,
        message.body,
        blocker,
        message.extra,
        message.report.extra if message.report else NO_EXTRA,
    )
    ledger.history.put(history_key(task.id, task.entries), entry)
    task.entries += 1


def save(ledger: Ledger, task: Task) -> None:
    """Store the task and derive its one timer from it, so that no timer can outlive its reason."""
    ledger.tasks.put(task.id, task)
    due: int | None
    if task.state in TERMINAL:
        due = task.since + ms(ledger.timing.keep_tasks)
    else:
        due = task.block.remind_at if task.block else task.silent_at
        if task.expires_at is not None and (due is None or task.expires_at < due):
            due = max(task.expires_at, ledger.at)
    ledger.timers[TASK_TIMER + task.id] = due
    if due is not None and due <= ledger.now:
        heappush(ledger.due_timers, (due, TASK_TIMER + task.id))


def blocker_of(ledger: Ledger, task: Task) -> Blocker | None:
    if task.block is None:
        return None
    if task.block.blocker:
        return task.block.blocker
    entry = ledger.history[history_key(task.id, task.block.entry)]
    return entry.blocker if entry else None


def hear(ledger: Ledger, task: Task) -> None:
    """The assignee has spoken."""
    task.heard_at = ledger.at
    restart_silence(ledger, task)


def restart_silence(ledger: Ledger, task: Task) -> None:
    # Counted from delivery: while a message sat in intake, its assignee could not have acted on it.
    task.silent_at = ledger.now + ledger.silence
    if task.stall_pings:
        ledger.withdraw(task.stall_pings)
