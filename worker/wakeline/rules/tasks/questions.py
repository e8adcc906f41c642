"""A task's earlier questions: those still unanswered behind the present one, and what became of the rest.

The functions that read take the task's history as a callable, so that the worker and the client say the same.
"""

from collections.abc import Callable, Iterable, Iterator

import msgspec

from wakeline.rules.records import Block, HistoryEntry, Question, StoredBlocker, Task
from wakeline.text import cite, clip, one_line
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.ping import EarlierQuestion

History = Callable[[int], HistoryEntry | None]

JOINED = "has been joined by a newer one, and one answer settles both"
_REMEMBERED = 20
_HISTORY_SEARCHED = 200
_LONGEST_QUESTION = 2_000
_LONGEST_ANSWER = 8_000


def keep_open(task: Task, block: Block, *, is_wait: bool) -> None:
    """Another question has come before this one was answered. Whoever answers that one sees both."""
    task.questions.append(Question(block.message_ids[0], block.entry, is_wait=is_wait))


def settle(task: Task, block: Block, *, earlier_too: bool) -> None:
    """Note that the task's next history entry is what ended the block."""
    if earlier_too:
        for question in task.questions:
            if question.settled_by is None:
                question.settled_by = task.entries
    task.questions.append(Question(block.message_ids[0], block.entry, settled_by=task.entries))


def unanswered(task: Task) -> list[Question]:
    return [question for question in task.questions if question.settled_by is None]


def is_same(one: StoredBlocker, other: StoredBlocker) -> bool:
    """Whether two blockers ask the same question. Both texts count, as `requestedInput` may be just "Approve?"."""
    return (one.summary, one.requested_input) == (other.summary, other.requested_input)


def so_far(task: Task, history: History) -> list[Question]:
    """Return a task's latest questions. A stored task may not list those of its past, and then its history tells."""
    listed = task.questions
    if not task.earlier_blocks or len(listed) >= _REMEMBERED or (listed and listed[0].id == task.earlier_blocks[0]):
        return listed
    end = listed[0].entry if listed else task.entries
    found: list[Question] = []
    for index, entry in entries_before(end, history):
        if entry.kind == "blocked" and entry.blocker:
            found.append(Question(entry.message_id, index))
        elif entry.kind == "resumed" and found:
            found[-1].settled_by = index
    return (found + listed)[-_REMEMBERED:]


def entries_before(end: int, history: History) -> Iterator[tuple[int, HistoryEntry]]:
    """Yield the latest history entries before `end`, oldest first, each with its index."""
    for index in range(max(end - _HISTORY_SEARCHED, 0), end):
        if entry := history(index):
            yield index, entry


def described(questions: Iterable[Question], history: History) -> list[EarlierQuestion]:
    """Return the questions in words, each with its answer if it had one. The history has whatever is cut."""
    found = []
    for question in questions:
        asking = history(question.entry)
        if asking is None or asking.blocker is None:
            continue
        answer = answered_by = None
        settling = None if question.settled_by is None else history(question.settled_by)
        if settling and settling.kind == "resumed":
            words = dict.fromkeys(filter(None, (settling.choice, settling.subject, settling.body)))
            answer, answered_by = clip("\n".join(words), _LONGEST_ANSWER), settling.sender
        found.append(
            EarlierQuestion(
                message_id=question.id,
                origin=asking.sender,
                blocker=_clipped(asking.blocker.for_readers()),
                answer=answer,
                answered_by=answered_by,
            )
        )
    return found


def ending(task: Task, block_id: str, history: History) -> tuple[str, str | None]:
    """Say why a block is not the task's open question. Also returns who settled it, if that is known."""
    how, settling = fate(task, block_id, history)
    sentence = f"The question {cite(block_id)} of task {cite(task.id)} {how}."
    if how != JOINED:
        sentence += " A newer question stands." if task.block else f" The task is {task.state}."
    return sentence, settling.sender if settling else None


def fate(task: Task, block_id: str, history: History) -> tuple[str, HistoryEntry | None]:
    """Return what became of a question that is not the open one, as a predicate, and the entry that settled it."""
    question = next((question for question in reversed(task.questions) if question.id == block_id), None)
    if question and question.settled_by is None:
        return JOINED, None
    settling = history(question.settled_by) if question and question.settled_by is not None else None
    if settling is None:
        return "is not open", None
    who = author(settling)
    match settling.kind:
        case "resumed" if settling.sender == task.assignee:
            how = f"was withdrawn when {who} went back to work"
        case "resumed":
            how = f"was answered by {who}"
        case "assigned":
            how = f"was withdrawn when {who} handed the task over"
        case "blocked":
            how = f"was replaced by {who}"
        case _:
            how = f"was withdrawn when {who} ended the task"
    return how, settling


def author(entry: HistoryEntry) -> str:
    """Several people may answer as the operator. Anyone could write that key, so the sender is always named too."""
    person = msgspec.json.decode(entry.extra).get("answeredBy")
    return f"{one_line(person, 80)} as {entry.sender}" if isinstance(person, str) else entry.sender


def chosen_option(blocker: StoredBlocker | None, text: str) -> str | None:
    """Return the option that an answer's text is, but for letter case, outer spaces and a full stop."""
    if not (blocker and blocker.options):
        return None
    text = text.strip()
    if text in blocker.options:
        return text
    alike = [option for option in blocker.options if option.casefold().rstrip(".") == text.casefold().rstrip(".")]
    return alike[0] if len(alike) == 1 else None


def drop_surplus(task: Task) -> Question | None:
    """Forget the oldest question if the task has too many, and return it. An open one is the last to go."""
    if len(task.questions) <= _REMEMBERED:
        return None
    dropped = next((each for each in task.questions if each.settled_by is not None), task.questions[0])
    task.questions.remove(dropped)
    return dropped


def _clipped(blocker: Blocker) -> Blocker:
    texts = {name: clip(value, _LONGEST_QUESTION) for name, value in blocker if type(value) is str}
    return blocker.model_copy(update=texts | {"waiting_on": blocker.waiting_on[:_REMEMBERED]})
