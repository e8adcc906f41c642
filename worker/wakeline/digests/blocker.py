"""A blocker as labelled lines. The prompt, the phone, the shell and the console all show these."""

from typing import NamedTuple

from wakeline_contracts.blocker import Blocker


class Line(NamedTuple):
    field: str  # the blocker's attribute, for a face that treats a link or a task's id specially
    label: str
    text: str  # an agent's own words: quote or escape them


def blocker_lines(blocker: Blocker) -> list[Line]:
    """Return what the blocker says, in reading order, without what is blank or said twice."""
    question = blocker.requested_input
    if question == blocker.summary:  # an A2A status message fills both
        question = None
    numbered = [f"{number}. {option}" for number, option in enumerate(blocker.options, start=1)]
    lines = [
        Line("summary", "What is wrong", blocker.summary),
        Line("requested_input", "The question", question or ""),
        Line("options", "The options", "\n".join(numbered)),
        Line("retry", "When to retry", blocker.retry or ""),
        Line("artifact_link", "Where to look", blocker.artifact_link or ""),
        Line("waiting_on", "Waiting on tasks", ", ".join(blocker.waiting_on)),
    ]
    return [line for line in lines if line.text.strip()]
