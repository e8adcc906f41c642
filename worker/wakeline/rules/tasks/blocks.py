"""The life of a block: raised, put to more agents, reminded of, ended."""

from wakeline.rules.delivery import alerts, receipts
from wakeline.rules.effects import Effects
from wakeline.rules.parse import gist
from wakeline.rules.parse.message import Message
from wakeline.rules.policy import Timing
from wakeline.rules.records import Block, StoredBlocker, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import dependencies, history, naming, questions
from wakeline.timestamps import Timestamp, ms
from wakeline_contracts.limits import MAX_ID_CHARS

REMEMBERED = 128  # how many ids of earlier blocks a task tracks, so that its record stays small
_LARGEST_CARRIED = 2_000  # characters of a blocker


def unique_name(state: State, task: Task, message_id: str) -> str:
    """Return the id by which answers will name a new block. Some agents give every message the same id."""
    is_taken = message_id in task.earlier_blocks
    if len(task.earlier_blocks) >= REMEMBERED:  # then the list has forgotten some
        is_taken = is_taken or task.id in receipts.tasks_under(state, message_id)
    return f"{message_id[: MAX_ID_CHARS - 20]}~{task.entries}" if is_taken else message_id


def begin(state: State, task: Task, message: Message, blocker: StoredBlocker) -> Block:
    """Call this before the message joins the history, since the block points at that entry."""
    texts = [blocker.summary, blocker.requested_input, blocker.retry, blocker.artifact_link]
    is_small = sum(map(len, filter(None, [*texts, *blocker.waiting_on, *blocker.options]))) <= _LARGEST_CARRIED
    remind_at = next_reminder(state.timing, task.since, after=state.at)
    task.block = Block(task.entries, blocker if is_small else None, [message.id], remind_at=remind_at)
    task.block.gist = gist.of_block(message)
    naming.index(state, message.id, task.id)
    note_asked(task, message)
    return task.block


def note_asked(task: Task, message: Message) -> None:
    for agent in message.to:
        if agent != message.sender and agent not in task.asked:
            task.asked.append(agent)


def was_put_to(block: Block | None, agent: str) -> bool:
    return block is not None and any(ping.agent == agent for ping in block.pings)


def add_name(task: Task, block: Block, message_id: str) -> None:
    """Let an answer name the block by a message that repeated it, unless that id already means an earlier block."""
    if message_id not in block.message_ids and message_id not in task.earlier_blocks:
        first, *later = block.message_ids
        block.message_ids = [first, *[*later, message_id][-REMEMBERED:]]


def end(state: State, effects: Effects, task: Task, block: Block, newer: StoredBlocker | None) -> list[str]:
    """End the block, or let a `newer` one take its place. Returns the waits that the newer one must take over."""
    blocker = history.blocker_of(state, task.id, block) if newer else None
    waits = []
    if newer and blocker:
        waits = list(block.pending)
        wait_is_over = blocker.waiting_on and not block.pending
        if questions.is_same(blocker, newer) or wait_is_over:  # then the newer one corrects it, or follows from it
            questions.settle(task, block, earlier_too=False)
            own = set(blocker.waiting_on)
            waits = [task_id for task_id in waits if task_id not in own]
        else:
            questions.keep_open(task, block, is_wait=bool(blocker.waiting_on))
    else:
        questions.settle(task, block, earlier_too=True)
    effects.withdraw(block.pings)
    if block.reminder:
        effects.withdraw([block.reminder])
    dependencies.stop_waiting(state, task, block)
    task.earlier_blocks = (task.earlier_blocks + block.message_ids)[-REMEMBERED:]
    task.block = None
    dropped = questions.drop_surplus(task)
    if dropped and dropped.id not in naming.indexed_ids(task):
        naming.unindex(state, dropped.id, task.id)
    return waits


def remind(state: State, effects: Effects, task: Task, block: Block) -> None:
    # From now, not from when it was due: after an outage, one reminder stands for all that were missed.
    block.remind_at = next_reminder(state.timing, task.since, after=state.now)
    naming.index(state, block.message_ids[0], task.id)  # a stored block may not be in the index yet
    blocker = history.blocker_of(state, task.id, block)
    asks_nothing = blocker and blocker.waiting_on and all(question.is_wait for question in questions.unanswered(task))
    if not state.timing.reminders or (asks_nothing and dependencies.are_all_live(state, block.pending)):
        return
    if block.reminder:
        effects.withdraw([block.reminder])
    earlier = history.open_questions(state, task)
    block.reminder = alerts.still_blocked(state, effects, task, block, blocker, earlier)


def next_reminder(timing: Timing, since: Timestamp, after: Timestamp) -> Timestamp | None:
    if not timing.reminders:
        return None
    waited = after - since
    for seconds in sorted(timing.reminders):
        age = ms(seconds)
        if age > waited:
            return since + age
    return since + (waited // age + 1) * age  # the last one repeats
