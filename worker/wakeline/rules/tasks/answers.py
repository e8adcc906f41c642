"""An answer applies to exactly the question that was read, once."""

from wakeline.rules.delivery import receipts
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.parse.task import task_id_text
from wakeline.rules.records import StoredBlocker, Task
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import State
from wakeline.rules.tasks import history, naming, questions
from wakeline.text import cite


def check_expected_block(state: State, task: Task, block_id: str) -> None:
    if not (task.block and block_id in task.block.message_ids):
        raise Refusal("stale-state", why_not_open(state, task, block_id), mendable=False)


def is_late(task: Task, message: Message, report: Report) -> bool:
    """Whether a report answers a block that is no longer the open one."""
    if report.state != "working" or message.in_reply_to not in task.earlier_blocks:
        return False
    if task.state == "submitted" and message.sender == task.assignee:  # after a hand-over, the new assignee starts
        return False
    return not (task.block and message.in_reply_to in task.block.message_ids)


def check(state: State, task: Task, message: Message, report: Report) -> None:
    """Refuse an answer that names something other than the open question, or an option that it lacks."""
    assert task.block
    replied = message.in_reply_to
    if replied and replied not in task.block.message_ids and message.sender != task.assignee:
        # Naming the task itself names no question in particular, just as naming nothing does.
        names_the_task = task_id_text(replied) == task.id or replied == naming.first_message_id(task)
        if not names_the_task:
            raise Refusal(
                "stale-state",
                f"`inReplyTo` is {cite(replied)}, but the open question of task {cite(task.id)} is "
                f"{cite(task.block.message_ids[0])}; read it, and answer that.",
            )
    # An `inReplyTo` that the client filled in says nothing of what its caller has read.
    if report.expected_block or replied not in task.block.message_ids:
        _check_not_resent(state, task, message)
    if report.option is not None:
        blocker = history.blocker_of(state, task.id, task.block)
        check_option(blocker.options if blocker else [], report.option)
        named = questions.chosen_option(blocker, message.body)
        if named and named != choice(blocker, message, report):
            detail = f"It chooses option {report.option}, but its text is the option {cite(named)}; give one of them."
            raise Refusal("invalid-envelope", detail)


def _check_not_resent(state: State, task: Task, message: Message) -> None:
    """A resend that differs in a timestamp or a word is no duplicate, but it is no new answer either."""
    if task.id not in receipts.tasks_under(state, message.id, message.sender):
        return
    for _, entry in questions.entries_before(task.entries, history.reader(state, task.id)):
        if entry.kind == "resumed" and (entry.sender, entry.message_id) == (message.sender, message.id):
            detail = f"You have already answered an earlier question of task {cite(task.id)} under this id"
            raise Refusal("stale-state", f"{detail}; read the open one, and answer it under a new `messageId`.")


def check_option(options: list[str], option: int) -> None:
    count = len(options)
    if not 1 <= option <= count:
        offered = f"choose from 1 to {count}" if count else "the question offers none"
        raise Refusal("invalid-envelope", f"There is no option {option}: {offered}; or answer in words.")


def choice(blocker: StoredBlocker | None, message: Message, report: Report) -> str | None:
    if blocker and report.option is not None:
        return blocker.options[report.option - 1]
    return questions.chosen_option(blocker, message.body or message.subject)


def why_not_open(state: State, task: Task, block_id: str) -> str:
    sentence, _ = questions.ending(task, block_id, history.reader(state, task.id))
    return sentence
