"""A task's history: every message that had a state for it."""

from wakeline.rules.parse.message import Message
from wakeline.rules.records import NO_EXTRA, Block, HistoryEntry, Task, history_id
from wakeline.rules.state import State
from wakeline_contracts.blocker import Blocker


def append(state: State, task: Task, kind: str, message: Message, blocker: Blocker | None = None) -> None:
    entry = HistoryEntry(
        state.at,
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
    state.history.put(history_id(task.id, task.entries), entry)
    task.entries += 1


def blocker_of(state: State, task_id: str, block: Block | None) -> Blocker | None:
    """Return a block's blocker. A large one is kept only in the history, so that the task's record stays small."""
    if block is None:
        return None
    if block.blocker:
        return block.blocker
    entry = state.history.get(history_id(task_id, block.entry))
    return entry.blocker if entry else None


def forget(state: State, task: Task) -> None:
    """Delete a task with its history."""
    state.tasks.delete(task.id)
    for index in range(task.entries):
        state.history.delete(history_id(task.id, index))
