"""What a ping's reader can do about it: a command to paste, or for an agent that has them, a tool to call."""

import json
import shlex

from wakeline.text import printable
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.ping import Ping
from wakeline_contracts.states import WAITING


def next_step(ping: Ping, *, by_tools: bool = False) -> str | None:
    """Say what the reader can do about the ping, if it calls for something."""
    task = ping.task
    if is_about_approval(ping):
        return _step_for_approval(ping)
    if task and ping.kind in ("blocked", "reminder") and task.assignee != ping.to:
        if by_tools:
            call = _tool_call("transition_task", taskId=task.id, newState="working", inReplyTo=ping.message_id)
            return f"To answer: {call}, with your answer as `body`, or an option's number as `option`."
        is_last_words = ping.extra.get("lastWords") is True
        return how_to_answer(task.id, ping.message_id, ping.blocker, len(ping.earlier), is_last_words=is_last_words)
    if task and withdraws_a_question(ping) and task.assignee == ping.to:
        return "Its open question was withdrawn unanswered. If you need the answer, block and ask it again."
    if task and ping.kind == "unblocked":
        start = _command("start", task.id)
        if by_tools:
            start = _tool_call("transition_task", taskId=task.id, newState="working")
        return f"It stays {task.state} until you move it: {start}"
    if ping.kind == "refused":
        return _step_after_refusal(ping)
    if task and may_be_alarm(ping) and task.state in WAITING and task.assignee != ping.to:
        return f"To read its open question, and answer it: {how_to_read(task.id, by_tools=by_tools)}"
    if may_be_alarm(ping):  # no block stands, so `wakeline answer` would find nothing
        reply = _on_one_line(f"wakeline send --to {ping.origin} --reply-to={shlex.quote(ping.message_id)}")
        if by_tools:
            return f"If it needs a reply: {_tool_call('add_message', to=ping.origin, inReplyTo=ping.message_id)}"
        return f'If it needs a reply: {reply} --body "your reply"'
    return None


def is_about_approval(ping: Ping) -> bool:
    return ping.origin == WORKER and (ping.kind == "approval" or "approval" in ping.extra)


def how_to_read(task_id: str, *, by_tools: bool) -> str:
    return _tool_call("get_task", taskId=task_id) if by_tools else _command("task", task_id)


def how_to_settle(approval_id: str) -> str:
    return f'To allow it: wakeline allow {approval_id} [--again]\nTo refuse: wakeline deny {approval_id} "why"'


def _step_for_approval(ping: Ping) -> str:
    if "verdict" not in ping.extra:
        return how_to_settle(ping.message_id)
    if ping.extra["verdict"] == "denied":
        return "Do not try that again. Go on without it, or report a block."
    return "It has not been done yet. Make exactly the same call again now."


def _tool_call(tool: str, **arguments: str) -> str:
    return f"{tool} {json.dumps(arguments)}"


def may_be_alarm(ping: Ping) -> bool:
    """Whether it may be distress that blocks no task. A ping does not tell that from other urgent mail."""
    is_urgent = ping.priority == "high" and ping.origin not in (WORKER, ping.to)
    return is_urgent and (ping.kind in ("message", "progress") or (ping.kind == "closed" and ping.blocker is not None))


def how_to_answer(
    task_id: str, block_id: str | None, blocker: Blocker | None, earlier: int, *, is_last_words: bool = False
) -> str:
    """Give the commands that answer a question, which has `earlier` open ones behind it."""
    in_words = answer_command(task_id, block_id)
    lines = [f"To answer: {in_words}"]
    if blocker and blocker.options:
        by_number = _command(f"{_answer_verb(block_id)} --option NUMBER", task_id)
        lines = [f"To answer: {by_number}", f"Or in your own words: {in_words}"]
    if earlier:
        lines.insert(0, f"One answer settles all {earlier + 1} questions, so speak to each.")
    if is_last_words:
        lines.append(f"If the work is finished, the operator can say so: {_command('done', task_id)}")
    return "\n".join(lines)


def answer_command(task_id: str, block_id: str | None = None) -> str:
    """Return the shell command that answers a task's block. `block_id` ties the answer to that one question."""
    return f'{_command(_answer_verb(block_id), task_id)} "your answer"'


def withdraws_a_question(ping: Ping) -> bool:
    return ping.kind == "assigned" and ping.task is not None and ping.task.prior_state in WAITING


def _step_after_refusal(ping: Ping) -> str:
    if ping.sender != ping.to:
        return f"To look into it: {_command('dead show', str(ping.extra.get('deadLetterId')))}"
    if ping.extra.get("mendable") is False:
        return "There is nothing to mend, so do not send it again."
    return "It was not delivered. Mend it and send it again."


def _answer_verb(block_id: str | None) -> str:
    return f"answer --block={shlex.quote(block_id)}" if block_id else "answer"


def _command(verb: str, argument: str) -> str:
    """Return a `wakeline` command on one line, safe to paste whatever the argument holds."""
    words = ["wakeline", verb]
    if argument.startswith("-"):
        words.append("--")  # or it would be read as an option
    words.append(shlex.quote(argument))
    return _on_one_line(" ".join(words))


def _on_one_line(command: str) -> str:
    return printable(command).replace("\n", "\\n")
