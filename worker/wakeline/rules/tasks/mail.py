"""Plain mail: messages with no task state."""

from wakeline.rules.delivery import pings
from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message
from wakeline.rules.records import StoredReceipt
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import State
from wakeline.rules.tasks import silence
from wakeline_contracts.limits import MAX_QUEUE_FOR_MUTED
from wakeline_contracts.states import ACTIVE


def deliver(state: State, effects: Effects, message: Message, task_id: str | None, receipt: StoredReceipt) -> None:
    """`task_id` is the task that it mentions or replies about, if any."""
    check_room(state, effects, message)
    audience = readers(message)
    if message.distress:  # a signal that reports trouble
        audience = pings.recipients(message, wake=[message.to, state.operator])
    pings.send(effects, pings.of_message(state.at, "message", message), audience, receipt)

    task = state.tasks.get(task_id) if task_id else None
    if task and task.assignee == message.sender and task.state in ACTIVE:
        silence.hear(state, effects, task)


def readers(message: Message) -> pings.Recipients:
    if message.muted:
        return pings.recipients(message, quiet=[message.to])
    return pings.recipients(message, wake=[message.to])


def check_room(state: State, effects: Effects, message: Message) -> None:
    """Muted mail wakes nobody to read it, so it alone could fill a queue without end."""
    if not (message.muted and message.to):
        return
    if state.depths.get(message.to) + effects.added_to_queue.get(message.to, 0) >= MAX_QUEUE_FOR_MUTED:
        raise Refusal(
            "queue-full",
            f"{message.to} has {MAX_QUEUE_FOR_MUTED:,} unhandled pings and takes no more muted mail; "
            "send it when they are read, or with high priority.",
        )
