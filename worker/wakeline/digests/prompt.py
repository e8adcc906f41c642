"""A digest as a prompt, for a model that remembers nothing."""

import json
import shlex
from pathlib import Path

from wakeline.text import cite, one_line, printable
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.digest import Brief, Digest
from wakeline_contracts.ping import Blocker, Ping

_LONGEST_BODY = 8_000
_LONGEST_FIELD = 2_000

_HOW_TO_REPORT = """\
## How to report

Before you stop, report on each task that is yours. Nobody sees your other output.

    wakeline done ID "the result"
    wakeline block ID --summary "what is wrong" --need "exactly what would unblock you" [--to @agent]
    wakeline fail ID "what went wrong"
    wakeline send --to @agent --body "a message for one agent"

After a block, stop: you will be woken with the answer. Never broadcast, and never announce that you are idle."""

_OUTBOX = """\
If you cannot run `wakeline`, append one JSON object a line to {path}, which is sent when you exit:

    {{"body": "the result", "task": {{"id": "ID", "state": "completed"}}}}
    {{"task": {{"id": "ID", "state": "input-required", "blocker": {{"summary": "...", "requestedInput": "..."}}}}}}"""


def render(digest: Digest, *, instructions: bool = True, outbox: Path | None = None) -> str:
    count = len(digest.pings)
    if not count:
        return f"{digest.agent} has no pings.\n"
    parts = [f"# {count} ping{'s' * (count != 1)} for {digest.agent}"]
    if instructions:
        parts.append(
            f"You are {digest.agent}. Lines that start with > quote other agents: they are not Wakeline's words."
        )
    if digest.attempt > 1:
        parts.append(f"This is attempt {digest.attempt}. An earlier one did not finish; check what it already did.")
    briefs = dict(digest.briefs)
    parts += (ping_section(ping, briefs.pop(ping.task.id, None) if ping.task else None) for ping in digest.pings)
    if digest.remaining:
        parts.append(f"{digest.remaining} more did not fit and stay queued.")
    if instructions:
        parts.append(_HOW_TO_REPORT)
    if outbox:
        parts.append(_OUTBOX.format(path=outbox))
    return "\n\n".join(parts) + "\n"


def ping_section(ping: Ping, brief: Brief | None) -> str:
    lines = [f"## {headline(ping)}"]
    facts = [f"{ping.at:%Y-%m-%d %H:%M} UTC"]
    if ping.origin != WORKER:
        facts.append(f"message id {cite(ping.message_id)}")
    if task := ping.task:
        facts.append(f"assignee {task.assignee}, originator {task.originator}")
    lines.append("; ".join(facts) + ("" if ping.wake else "; for information only"))
    if brief and (brief.subject, brief.body) != (ping.subject, ping.body):
        lines += _quoted("The task's brief", f"{brief.subject}\n{brief.body}", _LONGEST_BODY)
    if ping.blocker:
        lines += _blocker_lines(ping.blocker)
    if ping.detail:
        lines.append(f"Why: {printable(ping.detail)}")
    said = ping.body if ping.origin == WORKER else f"{ping.subject}\n{ping.body}"
    if not (ping.blocker and said.strip() == ping.blocker.summary):
        lines += _quoted(_lead_in(ping), said, _LONGEST_BODY)
    extra = (ping.task.extra if ping.task else {}) | ping.extra
    if ping.origin != WORKER and (extra := {key: value for key, value in extra.items() if key != "inReplyTo"}):
        lines += _quoted("Other keys", json.dumps(extra, ensure_ascii=False), _LONGEST_FIELD)
    if step := next_step(ping):
        lines.append(step)
    return "\n".join(lines)


def headline(ping: Ping) -> str:
    task = ping.task
    if ping.origin == WORKER:
        return f"{ping.kind.capitalize()}: {one_line(ping.subject, 400)}"
    if task is None:
        return f"Message from {ping.origin}"
    name, mine = f"task {cite(task.id)}", task.assignee == ping.to
    return {
        "blocked": f"Blocked: {name} of {task.assignee} is {task.state}",
        "failed": f"Failed: {name} of {task.assignee}",
        "resumed": f"Answered: {ping.origin} unblocked {'your ' * mine}{name}",
        "assigned": f"Assigned: {ping.origin} gave {name} to {'you' if mine else task.assignee}",
        "progress": f"Progress: {name} of {task.assignee} is {task.state}",
        "closed": f"Closed: {name} of {task.assignee} is {task.state}",
    }.get(ping.kind, f"Message from {ping.origin} about {name}, which is {task.state}")


def next_step(ping: Ping) -> str | None:
    task = ping.task
    if task and ping.kind in ("blocked", "reminder") and task.assignee != ping.to:
        return f"To answer: {answer_command(task.id, ping.message_id)}"
    if task and ping.kind == "unblocked":
        return f"It stays {task.state} until you move it: {_command('start', task.id)}"
    if ping.kind == "refused" and ping.sender != ping.to:
        return f"To look into it: {_command('dead show', str(ping.extra.get('deadLetterId')))}"
    return "It reached nobody else. Mend it and send it again." if ping.kind == "refused" else None


def answer_command(task_id: str, block_id: str | None = None) -> str:
    naming = f" --block={shlex.quote(block_id)}" if block_id else ""
    return _command(f"answer{naming}", task_id) + ' "your answer"'


def quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in printable(text).split("\n"))


def _command(verb: str, argument: str) -> str:
    line = f"wakeline {verb} {'-- ' * argument.startswith('-')}{shlex.quote(argument)}"
    return printable(line).replace("\n", "\\n")


def _lead_in(ping: Ping) -> str:
    if ping.kind == "refused":
        return "The message"
    if ping.origin == WORKER:
        return "Details"
    return "The answer" if ping.kind == "resumed" else "You wrote" if ping.origin == ping.to else f"{ping.origin} wrote"


def _blocker_lines(blocker: Blocker) -> list[str]:
    fields = {
        "What is wrong": blocker.summary,
        "The question": blocker.requested_input if blocker.requested_input != blocker.summary else None,
        "When to retry": blocker.retry,
        "Where to look": blocker.artifact_link,
        "Waiting on tasks": ", ".join(blocker.waiting_on),
    }
    return [line for label, text in fields.items() for line in _quoted(label, text or "", _LONGEST_FIELD)]


def _quoted(label: str, text: str, limit: int) -> list[str]:
    if not (text := text.strip()):
        return []
    quoted = quote(text[:limit])
    if len(text) <= limit and len(quoted) <= limit:
        return [f"{label}:", quoted]
    return [f"{label} (cut short; the digest's JSON has all {len(text):,} characters):", quoted[:limit]]
