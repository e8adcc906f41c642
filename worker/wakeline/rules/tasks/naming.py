"""Which task a message is about. Where that cannot be told for certain, a report is refused and moves nothing."""

from wakeline.rules.delivery import receipts
from wakeline.rules.parse.message import Message
from wakeline.rules.parse.task import task_id_text
from wakeline.rules.records import StoredReceipt, Task
from wakeline.rules.refusal import Refusal
from wakeline.rules.state import State
from wakeline.text import cite
from wakeline_contracts.limits import MAX_ID_CHARS

_MOST_TASKS_OF_AN_ID = 16  # an id that so many blocks share is ambiguous already
_OPEN_TASKS_NAMED = 5
_SHORTEST_UNIQUE_ID = 8


def task_of_report(state: State, message: Message, receipt: StoredReceipt) -> str:
    """Return the id of the task that a valid report moves or makes. Raises Refusal."""
    assert message.report
    if message.report.state == "submitted":  # new work never takes the task that it replies to
        return message.task_id or message.default_task_id
    if message.task_id and state.tasks.get(message.task_id):
        return message.task_id

    candidates = _candidates(state, message)
    if len(candidates) > 1:
        names = " or ".join(f"task {cite(name)}" if name else "plain mail" for name in sorted(candidates)[:2])
        written = cite(message.task_id or message.in_reply_to or "")
        raise Refusal("ambiguous", f"{written} could mean {names}; give the task that you mean as `task.id`.")
    task_id = candidates.pop() if candidates else None
    if task_id and state.tasks.get(task_id):
        return task_id
    if message.task_id and not message.report.remote and (meant := _own_task_meant(state, message, receipt)):
        return meant

    task_id = message.task_id or task_id or message.default_task_id
    if message.report.state == "working" and message.in_reply_to:
        # It reads as an answer, and making a task of it would tell its sender that all is well. But work may also be
        # asked for in plain mail, and this is then its first report.
        replied = receipts.latest(state, message.in_reply_to)
        if replied is None or replied.task_id or replied.is_alarm:
            raise Refusal(
                "unknown-task",
                f"It answers {cite(message.in_reply_to)}, which blocks no such task; "
                "check `task.id`, or send plain mail.",
            )
        receipt.warn(f"It answers no block, and starts the new task {cite(task_id)}.")
    return task_id


def task_mentioned(state: State, message: Message) -> str | None:
    """Return the task that mail or a refused message is about, if that is plain."""
    if message.task_id and len(message.task_id) <= MAX_ID_CHARS:
        return message.task_id
    if message.in_reply_to and len(candidates := _replied_tasks(state, message.in_reply_to, message.to)) == 1:
        return candidates.pop() or None
    return None


def index(state: State, message_id: str, task_id: str) -> None:
    """Let a message's id lead to its task for longer than its receipt does."""
    task_ids = state.message_tasks.get(message_id) or set()
    if len(task_ids) < _MOST_TASKS_OF_AN_ID or task_id.endswith(f"/{message_id}"):
        state.message_tasks.put(message_id, task_ids | {task_id})


def unindex(state: State, message_id: str, task_id: str) -> None:
    task_ids = state.message_tasks.get(message_id)
    if task_ids:
        task_ids.discard(task_id)
        if not task_ids:
            state.message_tasks.delete(message_id)


def indexed_ids(task: Task) -> set[str]:
    """Return the message ids that lead to a task for as long as it is kept: its first, and its questions'."""
    ids = {question.id for question in task.questions}
    if task.block:
        ids.add(task.block.message_ids[0])
    if first := first_message_id(task):
        ids.add(first)
    return ids


def first_message_id(task: Task) -> str | None:
    """Return the id of the message that a task is named after, if it was given no id of its own."""
    sender, slash, message_id = task.id.partition("/")
    return message_id if slash and sender.startswith("@") else None


def is_named_after(task: Task, message_id: str, agent: str, operator: str) -> bool:
    """Whether `agent` means this task by the id of its first message. Anyone else's use of that id is a new task."""
    return first_message_id(task) == message_id and agent in (task.originator, task.assignee, operator, *task.asked)


def _own_task_meant(state: State, message: Message, receipt: StoredReceipt) -> str | None:
    """Models slip when they copy an id. A new task under the wrong one would take the result, and tell nobody."""
    assert message.task_id
    written = message.task_id
    own = state.tasks.open_of(message.sender, state.open_tasks.get(message.sender))
    # A short id, or a number, is as likely to be a new task's that happens to match.
    could_be_a_messages = len(written) >= _SHORTEST_UNIQUE_ID and not written.isdecimal()
    of_that_message = receipts.tasks_under(state, written) if could_be_a_messages else set()
    meant = [task_id for task_id in own if task_id.casefold() == written.casefold() or task_id in of_that_message]
    task = state.tasks.get(meant[0]) if len(meant) == 1 else None
    if task and set(message.to) <= {task.originator, task.assignee, state.operator, *task.asked}:
        receipt.warn(f"There is no task {cite(written)}, so this is taken to mean your task {cite(task.id)}.")
        return task.id
    if own and not (message.to or message.distress):
        names = ", ".join(map(cite, own[:_OPEN_TASKS_NAMED]))
        receipt.warn(
            f"Task {cite(written)} is new, so nobody was told. If you meant one of yours, use its id: {names}."
        )
    return None


def _candidates(state: State, message: Message) -> set[str]:
    if message.task_id:
        found = set()
        for task_id in state.message_tasks.get(message.task_id) or ():
            task = state.tasks.get(task_id)
            if task and is_named_after(task, message.task_id, message.sender, state.operator):
                found.add(task_id)
        return found
    if message.in_reply_to:
        return _replied_tasks(state, message.in_reply_to, message.to)
    return set()


def _replied_tasks(state: State, replied_id: str, to: tuple[str, ...]) -> set[str]:
    """Return what each message with this id was about. If the reply's recipient sent one, only those count."""
    indexed = {task.id: task for name in state.message_tasks.get(replied_id) or () if (task := state.tasks.get(name))}
    found = set()
    for agent in to:
        found |= receipts.tasks_under(state, replied_id, agent)
        found |= {task.id for task in indexed.values() if agent in (task.assignee, task.originator)}
    if not found:
        found = receipts.tasks_under(state, replied_id) | indexed.keys()
    if not any(found) and (task_id := task_id_text(replied_id)) and state.tasks.get(task_id):
        found.add(task_id)  # if plain mail had this id too, it could mean either
    return found
