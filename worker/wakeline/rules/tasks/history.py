"""A task's history: every message that had a state for it."""

from collections.abc import Sequence

from wakeline.rules.parse.message import Message
from wakeline.rules.records import NO_EXTRA, Block, HistoryEntry, Question, StoredBlocker, Task, history_id
from wakeline.rules.state import State
from wakeline.rules.tasks import naming, questions
from wakeline.rules.tasks.questions import History
from wakeline_contracts.ping import EarlierQuestion


def append(
    state: State,
    task: Task,
    kind: str,
    message: Message,
    blocker: StoredBlocker | None = None,
    choice: str | None = None,
) -> None:
    entry = HistoryEntry(
        state.at,
        kind,
        task.state,
        message.sender,
        ", ".join(message.to) or None,
        message.id,
        message.subject,
        message.body,
        blocker,
        message.extra,
        message.report.extra if message.report else NO_EXTRA,
        choice,
    )
    state.history.put(history_id(task.id, task.entries), entry)
    task.entries += 1


def reader(state: State, task_id: str) -> History:
    return lambda index: state.history.get(history_id(task_id, index))


def blocker_of(state: State, task_id: str, block: Block | None) -> StoredBlocker | None:
    """Return a block's blocker. A large one is kept only in the history, so that the task's record stays small."""
    if block is None:
        return None
    if block.blocker:
        return block.blocker
    entry = state.history.get(history_id(task_id, block.entry))
    return entry.blocker if entry else None


def words_of(state: State, task_id: str, block: Block) -> str:
    """Return the whole of the last words that became a block. Its question may be only their end."""
    entry = state.history.get(history_id(task_id, block.entry))
    if entry is None or entry.blocker is None:
        return ""
    return entry.body or entry.blocker.requested_input or ""


def open_questions(state: State, task: Task) -> list[EarlierQuestion]:
    """Return the unanswered questions behind the task's present one."""
    return questions.described(questions.unanswered(task), reader(state, task.id))


def askers(state: State, task: Task, block: Block | None, earlier: Sequence[Question]) -> list[str]:
    """Return who raised a block and the questions behind it. After an escalation, that is not only the assignee."""
    indexes = [question.entry for question in earlier] + ([block.entry] if block else [])
    entries = map(reader(state, task.id), indexes)
    return [entry.sender for entry in entries if entry and entry.sender != state.operator]


def forget(state: State, task: Task) -> None:
    """Delete a task with its history."""
    state.tasks.delete(task.id)
    for message_id in naming.indexed_ids(task):
        naming.unindex(state, message_id, task.id)
    for index in range(task.entries):
        state.history.delete(history_id(task.id, index))
