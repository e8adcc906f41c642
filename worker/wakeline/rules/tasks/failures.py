"""The failed tasks that the operator has yet to deal with, and the link between a task and its retry."""

from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message
from wakeline.rules.records import Task
from wakeline.rules.state import State
from wakeline_contracts.states import TERMINAL


def note(state: State, effects: Effects, task: Task, message: Message) -> None:
    if message.sender != state.operator:
        effects.list_failure(task.id, state.at)


def note_retry(state: State, effects: Effects, retry: Task, former_id: str) -> None:
    """Only a party's retry counts, or any agent could take a failure off the list."""
    former = state.tasks.get(former_id)
    if former and former.state in TERMINAL and retry.originator in (former.originator, former.assignee, state.operator):
        former.retried_as, retry.retry_of = retry.id, former.id
        effects.unlist_failure(former.id)
