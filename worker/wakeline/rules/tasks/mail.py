"""Plain mail: messages with no task state."""

from msgspec.structs import replace

from wakeline.rules.delivery import dead_letters, mailbox, pings, replies
from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message
from wakeline.rules.records import StoredReceipt
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import State
from wakeline.rules.tasks import silence
from wakeline.text import cite
from wakeline_contracts.limits import MAX_QUEUE_FOR_MUTED
from wakeline_contracts.states import ACTIVE


def deliver(state: State, effects: Effects, message: Message, task_id: str | None, receipt: StoredReceipt) -> None:
    """`task_id` is the task that it mentions or replies about, if any."""
    if message.only_acknowledges and not replies.is_owed(state, message):
        message = replace(message, muted=True)
    if message.muted or message.cc:
        message = with_room(state, effects, message, receipt)
    if message.sender == state.operator:
        if message.answers_distress:
            dead_letters.answer_distress(state, effects, message.answers_distress)
        else:
            mailbox.note_reply(state, effects, message)
    pings.deliver(state, effects, pings.of_message(state.at, "message", message), message, readers(message), receipt)

    replies.note_reply(state, message)

    task = state.tasks.get(task_id) if task_id else None
    if task and task.assignee == message.sender and task.state in ACTIVE:
        silence.hear(state, effects, task, message)
    if task and task.block and message.in_reply_to in task.block.message_ids and message.sender != task.assignee:
        receipt.warn(
            f"Task {cite(task.id)} is still {task.state}: mail answers no block. To answer, move it to working."
        )


def readers(message: Message) -> pings.Recipients:
    if message.muted:
        return pings.recipients(message, quiet=message.to)
    return pings.recipients(message, wake=message.to)


def with_room(state: State, effects: Effects, message: Message, receipt: StoredReceipt) -> Message:
    """Refuse muted mail to a full queue, and send no copy to one. Nothing wakes their readers, so they have no end."""
    for agent in message.to if message.muted and not message.alarm else ():
        if _is_full(state, effects, agent):
            raise Refusal(
                "queue-full",
                f"{agent} has {MAX_QUEUE_FOR_MUTED:,} unhandled pings and takes no more muted mail; "
                "send it when they are read, or with high priority.",
            )
    if message.cc and (full := [agent for agent in message.cc if _is_full(state, effects, agent)]):
        receipt.warn(f"{', '.join(full)} got no copy, having {MAX_QUEUE_FOR_MUTED:,} unhandled pings.")
        return replace(message, cc=tuple(agent for agent in message.cc if agent not in full))
    return message


def _is_full(state: State, effects: Effects, agent: str) -> bool:
    depth = state.depths.get(agent) + effects.added_to_queue.get(agent, 0)
    if depth < MAX_QUEUE_FOR_MUTED:
        return False
    # This batch may have made room. A ping that it withdraws may also be long gone, so each must be looked for.
    withdrawn = {ping.id for ping in effects.withdrawn if ping.agent == agent}
    freed = sum(state.queued.get(f"{agent} {ping_id}") for ping_id in withdrawn)
    return depth - freed >= MAX_QUEUE_FOR_MUTED
