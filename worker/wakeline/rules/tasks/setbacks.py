"""A *setback* is a task that has stalled, or ended badly, and that the operator has yet to deal with."""

from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message
from wakeline.rules.records import Task
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import State
from wakeline.text import cite
from wakeline_contracts.states import TERMINAL

BAD_ENDS = frozenset({"failed", "expired", "rejected"})


def note_end(state: State, effects: Effects, task: Task, message: Message) -> None:
    """A rejection is its originator's business, as a result is."""
    if task.state not in BAD_ENDS or message.sender == state.operator:
        return
    if task.state != "rejected" or task.originator == state.operator:
        effects.list_setback(task.id, state.at)


def check_first_retry(task: Task, former_id: str) -> None:
    """Two who retry at once choose the same id, and the second would hand the first one's task over."""
    if task.retry_of == former_id:
        detail = f"Task {cite(former_id)} has already been retried as {cite(task.id)}."
        raise Refusal("stale-state", detail, mendable=False)


def note_retry(state: State, effects: Effects, retry: Task, former_id: str) -> None:
    """Only a party's retry counts, or any agent could take a setback off the list."""
    former = state.tasks.get(former_id)
    if former and former.state in TERMINAL and retry.originator in (former.originator, former.assignee, state.operator):
        former.retried_as, retry.retry_of = retry.id, former.id
        effects.unlist_setback(former.id)
