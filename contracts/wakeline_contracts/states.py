"""Task states: A2A's, plus `blocked` and `expired`."""

import re
from typing import Literal, get_args

TaskState = Literal[
    "submitted",
    "working",
    "input-required",
    "auth-required",
    "blocked",
    "completed",
    "failed",
    "canceled",
    "rejected",
    "expired",
]

STATES: tuple[TaskState, ...] = get_args(TaskState)
ACTIVE: tuple[TaskState, ...] = ("submitted", "working")
WAITING: tuple[TaskState, ...] = ("input-required", "auth-required", "blocked")
TERMINAL: tuple[TaskState, ...] = ("completed", "failed", "canceled", "rejected", "expired")
OPEN = ACTIVE + WAITING
DISTRESS: tuple[TaskState, ...] = (*WAITING, "failed")

_LONGEST_SPELLING = 64
_SEPARATORS = re.compile(r"[\s_-]+")


def squeeze(text: str) -> str:
    """Reduce a keyword to what its spellings share: `TASK_STATE_INPUT_REQUIRED` gives `inputrequired`."""
    return _SEPARATORS.sub("", text.lower()).removeprefix("taskstate")


_CANONICAL: dict[str, TaskState] = {state: state for state in STATES}
_SQUEEZED: dict[str, TaskState] = {squeeze(state): state for state in STATES} | {"cancelled": "canceled"}


def parse_state(text: str) -> TaskState | None:
    """Return the state that `text` spells, or None."""
    if text in _CANONICAL:
        return _CANONICAL[text]
    if len(text) > _LONGEST_SPELLING:
        return None
    return _SQUEEZED.get(squeeze(text))
