"""The transition table: every move that a task can make, and who may make it."""

from typing import Literal, NamedTuple

from wakeline_contracts.states import OPEN, WAITING, TaskState

Role = Literal["anyone", "originator", "assignee", "asked", "worker"]
MoveName = Literal[
    "assign", "first report", "start", "block", "escalate", "finish", "answer", "cancel", "hand over", "expire"
]


class Transition(NamedTuple):
    sources: tuple[TaskState | None, ...]  # None: the task does not exist yet
    targets: tuple[TaskState, ...]
    by: tuple[Role, ...]  # the operator may make every move that an agent may
    name: MoveName


# It has the states of a block, and differs only in who sends it.
ESCALATION = Transition(WAITING, WAITING, ("originator", "asked"), "escalate")

TRANSITIONS = (
    Transition((None,), ("submitted",), ("anyone",), "assign"),
    Transition((None,), ("working", *WAITING, "completed", "failed", "rejected"), ("anyone",), "first report"),
    Transition(("submitted",), ("working",), ("assignee",), "start"),
    Transition(OPEN, WAITING, ("assignee",), "block"),
    ESCALATION,
    Transition(OPEN, ("completed", "failed", "rejected"), ("assignee",), "finish"),
    Transition(WAITING, ("working",), ("originator", "assignee", "asked"), "answer"),
    Transition(OPEN, ("canceled",), ("originator",), "cancel"),
    Transition(OPEN, ("submitted",), ("originator", "assignee"), "hand over"),
    Transition(OPEN, ("expired",), ("worker",), "expire"),
)

MOVES: dict[tuple[TaskState | None, TaskState], Transition] = {
    (source, target): row
    for row in TRANSITIONS
    if row is not ESCALATION
    for source in row.sources
    for target in row.targets
}
