"""A task as a model reads it. As in a prompt, agents' words are quoted, and cut short if they are long."""

import json

from wakeline.client.views import HistoryItem, TaskView
from wakeline.digests.blocker import blocker_lines
from wakeline.digests.prompt import ABOUT_QUOTES, labelled_quote
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.limits import MAX_OPTION_CHARS, MAX_OPTIONS

_ROOM = 24_000
_LONGEST_TEXT = 8_000
_SHORTEST_CUT = 60
_LONGEST_ID = 600
_ROOM_FOR_OPTIONS = MAX_OPTIONS * (MAX_OPTION_CHARS + 10)  # nobody can choose one that they cannot see


def render(task: TaskView) -> str:
    """Return the task as Markdown. The longest texts are cut until all fit in about `_ROOM`."""
    limit = _LONGEST_TEXT
    while len(text := _cut_to(task, limit)) > _ROOM and limit > _SHORTEST_CUT:
        limit = limit * 2 // 3
    return text


def _cut_to(task: TaskView, limit: int) -> str:
    sections = [_heading(task)]
    if task.blocker and task.block_id:
        block_id = _quoted("Its message id, for inReplyTo", task.block_id, _LONGEST_ID)
        sections.append(["## The open question", *block_id, *_blocker(task.blocker, limit, is_open=True)])
        sections[-1] += _quoted("Tasks that it still waits for", ", ".join(task.waiting_on), limit)
    for question in task.earlier:
        heading = f"## An earlier question from {question.origin}, never answered"
        sections.append([heading, *_blocker(question.blocker, limit)])
    for index, item in enumerate(task.history):
        if index == 1 and task.omitted:
            sections.append([f"{task.omitted:,} entries are left out here; the task's JSON has them."])
        sections.append(_entry(item, limit, task.blocker, is_brief=index == 0))
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def _heading(task: TaskView) -> list[str]:
    facts = f"Since {task.since:%Y-%m-%d %H:%M} UTC; assignee {task.assignee}, originator {task.originator}"
    if task.asked:
        facts += f"; asked {', '.join(task.asked)}"
    if task.expires_at:
        facts += f"; deadline {task.expires_at:%Y-%m-%d %H:%M} UTC"
    if task.spent:
        facts += f"; spent {task.spent}"
    return [f"# A task that is {task.state}", ABOUT_QUOTES, facts, *_quoted("Its id", task.id, _LONGEST_ID)]


def _entry(item: HistoryItem, limit: int, open_blocker: Blocker | None, *, is_brief: bool) -> list[str]:
    to = f" to {item.to}" if item.to else ""
    lines = [f"## {item.at:%Y-%m-%d %H:%M} UTC: {item.kind}, from {item.sender}{to}; the task was then {item.state}"]
    if item.blocker and item.blocker != open_blocker:
        lines += _blocker(item.blocker, limit)
    lines += _quoted("The option chosen", item.choice or "", limit)
    lines += _quoted("The brief" if is_brief else "The message", f"{item.subject}\n{item.body}", limit)
    if other_keys := item.task_extra | item.extra:
        lines += _quoted("Other keys", json.dumps(other_keys, ensure_ascii=False), limit)
    return lines


def _blocker(blocker: Blocker, limit: int, *, is_open: bool = False) -> list[str]:
    lines = []
    for line in blocker_lines(blocker, numbered=is_open):
        lines += _quoted(line.label, line.text, _ROOM_FOR_OPTIONS if is_open and line.field == "options" else limit)
    return lines


def _quoted(label: str, text: str, limit: int) -> list[str]:
    return labelled_quote(label, text, limit, source="task")
