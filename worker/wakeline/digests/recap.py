"""An agent's open tasks, for a conversation that is new and knows nothing of them."""

from collections.abc import Iterator, Sequence

from wakeline.digests.blocker import blocker_lines
from wakeline.digests.prompt import quote
from wakeline.rules.records import HistoryEntry, Task
from wakeline.text import cite, clip

_ROOM = 40_000
_LONGEST_BRIEF = 8_000
_LONGEST_PASSAGE = 2_000

_OPENING = """\
# Your open tasks

This is a new conversation, so you do not remember them. Look at what is already done before you go on. Lines that
start with > are quoted; get_task has all that is cut."""


def render(stories: Sequence[tuple[Task, Sequence[HistoryEntry]]]) -> str:
    """Return each task's brief, questions and answers. A history starts with the brief."""
    if not stories:
        return ""
    parts = [_OPENING]
    for task, history in stories:
        parts.append(f"## A task that is {task.state}\nIts id:\n{quote(cite(task.id))}")
        if sum(map(len, parts)) < _ROOM:
            parts[-1] += "".join(f"\n{label}:\n{quote(text)}" for label, text in _passages(history) if text)
    return "\n\n".join(parts) + "\n\n"


def _passages(history: Sequence[HistoryEntry]) -> Iterator[tuple[str, str]]:
    for index, entry in enumerate(history):
        words = "\n".join(dict.fromkeys(filter(None, (entry.choice, entry.subject, entry.body))))
        if index == 0:
            yield "The brief", clip(words, _LONGEST_BRIEF)
        if entry.kind == "blocked" and entry.blocker:
            lines = blocker_lines(entry.blocker.for_readers(), numbered=False)
            yield f"{entry.sender} asked", "\n".join(line.passage(_LONGEST_PASSAGE) for line in lines)
        elif index and entry.kind in ("resumed", "assigned"):
            verb = "answered" if entry.kind == "resumed" else "handed it over"
            yield f"{entry.sender} {verb}", clip(words, _LONGEST_PASSAGE)
