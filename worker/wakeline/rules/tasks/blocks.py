"""The life of a block: raised, put to more agents, reminded of, ended."""

from wakeline.rules.delivery.pings import notice
from wakeline.rules.parse.message import Message
from wakeline.rules.records import Block, Blocker, Task
from wakeline.rules.state import Ledger
from wakeline.rules.tasks.dependencies import stop_waiting, waits_only_on_active_work
from wakeline.rules.tasks.history import blocker_of
from wakeline.text import cite
from wakeline.timestamps import ms, span

REMEMBERED = 128  # how many earlier blocks and unread assignments a task tracks, so that its record stays small
_LARGEST_CARRIED = 2_000


def begin(ledger: Ledger, task: Task, message: Message, blocker: Blocker) -> Block:
    texts = (blocker.summary, blocker.requested_input, blocker.retry, blocker.artifact_link, *blocker.waiting_on)
    carried = blocker if sum(map(len, filter(None, texts))) <= _LARGEST_CARRIED else None
    block = task.block = Block(task.entries, carried, [message.id], remind_at=_next_reminder(ledger, task, ledger.at))
    ask(task, message)
    return block


def ask(task: Task, message: Message) -> None:
    if message.to and message.to != message.sender and message.to not in task.asked:
        task.asked.append(message.to)


def name(block: Block, message_id: str) -> None:
    """Let an answer name the block by a message that repeated it."""
    if message_id not in block.message_ids:
        block.message_ids[1:] = [*block.message_ids[1:], message_id][-REMEMBERED:]


def end(ledger: Ledger, task: Task, block: Block) -> None:
    ledger.withdraw([*block.pings, block.reminder] if block.reminder else block.pings)
    stop_waiting(ledger, task, block)
    task.earlier_blocks = (task.earlier_blocks + block.message_ids)[-REMEMBERED:]
    task.block = None


def remind(ledger: Ledger, task: Task, block: Block) -> None:
    # From now, not from when it was due: after an outage, one reminder stands for all that were missed.
    block.remind_at = _next_reminder(ledger, task, ledger.now)
    if waits_only_on_active_work(ledger, block):
        return
    ledger.withdraw([block.reminder] if block.reminder else [])
    block.reminder = notice(
        ledger,
        ledger.operator,
        "reminder",
        f"{task.assignee} has been waiting on task {cite(task.id)} for {span(ledger.now - task.since)}",
        message_id=block.message_ids[0],  # so that a reply to the reminder answers the block
        task=task,
        blocker=blocker_of(ledger, task),
    )


def _next_reminder(ledger: Ledger, task: Task, after: int) -> int | None:
    waited, period = after - task.since, 0
    for seconds in sorted(ledger.timing.reminders):
        if (period := ms(seconds)) > waited:
            return task.since + period
    return task.since + (waited // period + 1) * period if period else None
