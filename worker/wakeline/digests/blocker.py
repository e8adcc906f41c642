"""A blocker as labelled lines. The prompt, the phone, the shell and the console all show these."""

from typing import NamedTuple

from wakeline.text import clip, one_line
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.limits import MAX_OPTION_CHARS

# These read as sentences, so they can do without a label where room is short.
_PLAIN_FIELDS = ("summary", "requested_input", "options")


class Line(NamedTuple):
    field: str  # the blocker's attribute, for a face that treats a link or a task's id specially
    label: str
    text: str  # an agent's own words: quote or escape them

    def clipped(self, limit: int) -> str:
        """Options are never cut: they are short, and nobody can choose one that they cannot see."""
        return self.text if self.field == "options" else clip(self.text, limit)

    def passage(self, limit: int) -> str:
        """Return the clipped text, with its label only if it needs one."""
        return self.clipped(limit) if self.field in _PLAIN_FIELDS else f"{self.label}: {self.clipped(limit)}"


def blocker_lines(blocker: Blocker, *, numbered: bool = True) -> list[Line]:
    """Return what the blocker says, in reading order, without what is blank or said twice.

    An earlier question's options are not `numbered`, because a number always chooses from the newest question.
    """
    question = blocker.requested_input
    if question == blocker.summary:  # an A2A status message fills both
        question = None
    options = []
    for number, option in enumerate(blocker.options, start=1):
        mark = f"{number}." if numbered else "-"
        options.append(f"{mark} {one_line(option, MAX_OPTION_CHARS)}")  # a second line could pass for another option
    lines = [
        Line("summary", "What is wrong", blocker.summary),
        Line("requested_input", "The question", question or ""),
        Line("options", "The options", "\n".join(options)),
        Line("retry", "When to retry", blocker.retry or ""),
        Line("artifact_link", "Where to look", blocker.artifact_link or ""),
        Line("waiting_on", "Waiting on tasks", ", ".join(blocker.waiting_on)),
    ]
    return [line for line in lines if line.text.strip()]
