"""The life of a block: raised, put to more agents, reminded of, ended."""

from wakeline.rules.delivery import alerts
from wakeline.rules.effects import Effects
from wakeline.rules.parse.message import Message
from wakeline.rules.policy import Timing
from wakeline.rules.records import Block, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import dependencies, history
from wakeline.timestamps import Timestamp, ms
from wakeline_contracts.blocker import Blocker

REMEMBERED = 128  # how many earlier blocks and unread assignments a task tracks, so that its record stays small
_LARGEST_CARRIED = 2_000  # characters of a blocker


def begin(state: State, task: Task, message: Message, blocker: Blocker) -> Block:
    """Call this before the message joins the history, since the block points at that entry."""
    texts = [blocker.summary, blocker.requested_input, blocker.retry, blocker.artifact_link, *blocker.waiting_on]
    is_small = sum(len(text) for text in texts if text) <= _LARGEST_CARRIED
    remind_at = _next_reminder(state.timing, task.since, after=state.at)
    task.block = Block(task.entries, blocker if is_small else None, [message.id], remind_at=remind_at)
    note_asked(task, message)
    return task.block


def note_asked(task: Task, message: Message) -> None:
    if message.to and message.to != message.sender and message.to not in task.asked:
        task.asked.append(message.to)


def add_name(block: Block, message_id: str) -> None:
    """Let an answer name the block by a message that repeated it."""
    if message_id not in block.message_ids:
        first, *repeats = block.message_ids
        block.message_ids = [first, *[*repeats, message_id][-REMEMBERED:]]


def end(state: State, effects: Effects, task: Task, block: Block) -> Block:
    effects.withdraw(block.pings)
    if block.reminder:
        effects.withdraw([block.reminder])
    dependencies.stop_waiting(state, effects, task, block)
    task.earlier_blocks = (task.earlier_blocks + block.message_ids)[-REMEMBERED:]
    task.block = None
    return block


def remind(state: State, effects: Effects, task: Task, block: Block) -> None:
    # From now, not from when it was due: after an outage, one reminder stands for all that were missed.
    block.remind_at = _next_reminder(state.timing, task.since, after=state.now)
    if dependencies.waits_only_on_active_work(state, block):
        return
    if block.reminder:
        effects.withdraw([block.reminder])
    block.reminder = alerts.still_blocked(state, effects, task, block, history.blocker_of(state, task.id, block))


def _next_reminder(timing: Timing, since: Timestamp, after: Timestamp) -> Timestamp | None:
    if not timing.reminders:
        return None
    waited = after - since
    for seconds in sorted(timing.reminders):
        age = ms(seconds)
        if age > waited:
            return since + age
    return since + (waited // age + 1) * age  # the last one repeats
