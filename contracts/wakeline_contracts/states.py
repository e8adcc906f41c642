"""Task states: A2A's, plus `blocked` and `expired`."""

import re
from typing import Literal, get_args

State = Literal[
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

STATES: tuple[State, ...] = get_args(State)
ACTIVE: tuple[State, ...] = ("submitted", "working")
WAITING: tuple[State, ...] = ("input-required", "auth-required", "blocked")
TERMINAL: tuple[State, ...] = ("completed", "failed", "canceled", "rejected", "expired")
OPEN = ACTIVE + WAITING
DISTRESS: tuple[State, ...] = (*WAITING, "failed")

_LONGEST_SPELLING = 64
_SEPARATORS = re.compile(r"[\s_-]+")


def squeeze(text: str) -> str:
    """Reduce a keyword to what its spellings share: `TASK_STATE_INPUT_REQUIRED` gives `inputrequired`."""
    return _SEPARATORS.sub("", text.lower()).removeprefix("taskstate")


_CANONICAL: dict[str, State] = {state: state for state in STATES}
_SQUEEZED: dict[str, State] = {squeeze(state): state for state in STATES} | {"cancelled": "canceled"}


def parse_state(text: str) -> State | None:
    """Return the state that `text` spells, or None."""
    return _CANONICAL.get(text) or (_SQUEEZED.get(squeeze(text)) if len(text) <= _LONGEST_SPELLING else None)
