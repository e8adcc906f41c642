"""Commands that show how things stand."""

import math
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline import defaults
from wakeline.cli import exits, inside_episode
from wakeline.cli.options import Json, Limit, Page, TaskId, open_client, open_operator, open_swarm
from wakeline.cli.output import age, clock, indented, say, say_json
from wakeline.errors import UsageError
from wakeline.text import cite, clip, one_line
from wakeline.timestamps import span

if TYPE_CHECKING:
    from wakeline.client.agent import Client
    from wakeline.client.operator.approvals import ApprovalView
    from wakeline.client.operator.distress import DistressView
    from wakeline.client.operator.stats import Status
    from wakeline.client.views import HistoryItem, TaskView
    from wakeline.runtime.doctor import Finding
    from wakeline_contracts.blocker import Blocker
    from wakeline_contracts.digest import Digest

_EXCERPT_CHARS = 600
_WHOLE_CHARS = 100_000
_FINDING_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


def inbox(
    context: typer.Context,
    agent: Annotated[str | None, typer.Argument(help="Default: WAKELINE_AGENT, else the operator.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for a waking ping.")] = False,
    timeout: Annotated[float | None, typer.Option(min=0, help="With --wait: give up after these seconds.")] = None,
    ack: Annotated[bool, typer.Option("--ack", help="Acknowledge the pings that are shown.")] = False,
    to_the_end: Annotated[bool, typer.Option("--all", help="With --ack: go on until none is left.")] = False,
    as_json: Json = False,
) -> None:
    """Show an agent's pending pings.

    Example: `wakeline inbox @builder --wait --ack`
    """
    if to_the_end and not ack:
        raise UsageError("`--all` needs `--ack`, since only that makes room for the next pings.")
    if timeout is None:
        timeout = math.inf
    client = open_client(context, agent, wait=0)
    digest = client.inbox(timeout if wait else 0)
    is_woken = any(ping.wake for ping in digest.pings)
    while True:
        _say_digest(client, digest, as_json)
        if ack:  # only now, so that a failure to print loses no ping
            client.ack(digest)
        if not (to_the_end and digest.pings and digest.remaining):
            break
        digest = client.inbox()
    if wait and not is_woken:
        raise typer.Exit(exits.UNANSWERED)


def _say_digest(client: "Client", digest: "Digest", as_json: bool) -> None:
    from wakeline.digests import prompt

    if as_json:
        say_json(digest)
    else:
        is_episode = client.swarm.settings.agent is not None and digest.agent != client.swarm.operator
        say(prompt.render(digest, instructions=is_episode).rstrip())


def blocked(context: typer.Context, page: Page = 1, limit: Limit = 50, as_json: Json = False) -> None:
    """Show what is stuck, oldest first, with how to answer it.

    Example: `wakeline blocked --limit 10`
    """
    found = open_operator(context).tasks.blocked(page, limit)
    if as_json:
        say_json(found)
        return
    for approval in found.approvals:
        _say_approval(approval, found.now)
    for waiting in found.tasks:
        _say_waiting(waiting, found.now)
    for distress in found.distress:
        _say_distress(distress, found.now)
    totals = f"{found.total_tasks:,} waiting, {found.total_distress:,} refused."
    if found.total_approvals:
        totals = f"{found.total_approvals:,} to approve, {totals}"
    most = max(found.total_tasks, found.total_distress, found.total_approvals)
    if not most:
        say("Nothing is blocked.")
    elif most > page * limit:
        say(f"{totals} See more with --page {page + 1}.")
    else:
        say(totals)


def task(context: typer.Context, task_id: TaskId, limit: Limit = defaults.HISTORY_SHOWN, as_json: Json = False) -> None:
    """Show one task's story. The start of a long id will do.

    Example: `wakeline task 123`
    """
    operator = open_operator(context)
    found = operator.task(operator.tasks.full_id(task_id), history=limit)
    if as_json:
        say_json(found)
        return
    say(f"Task {one_line(found.id)} is {found.state} since {clock(found.since)}", bold=True)
    say(f"assignee {found.assignee}, originator {found.originator}, asked {', '.join(found.asked) or 'nobody'}")
    if found.expires_at:
        say(f"deadline {clock(found.expires_at)}")
    if found.spent:
        say(f"spent {found.spent}")
    if found.remote:
        say(f"remote task {cite(found.remote.task_id)}, context {cite(found.remote.context_id)}")
    for index, item in enumerate(found.history):
        if index == 1 and found.omitted:
            say(f"\n… {found.omitted:,} more; raise --limit to see them")
        _say_history_item(item)
    if found.block_id:
        say()
        _say_waiting(found, operator.swarm.now)


def status(context: typer.Context, as_json: Json = False) -> None:
    """Show the totals.

    Example: `wakeline status --json`
    """
    found = open_operator(context).stats.status()
    if as_json:
        say_json(found)
        return
    rows = _status_rows(found)
    say("\n".join(f"{name:<13} {one_line(value, 300)}" for name, value in rows.items() if value))


def doctor(
    context: typer.Context,
    wake: Annotated[str | None, typer.Option(metavar="AGENT", help="Also wake this agent for real.")] = None,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds to wait for that episode.")] = 120,
    as_json: Json = False,
) -> None:
    """Check Redis, the worker and the triggers. Each finding says the fix.

    Example: `wakeline doctor --wake @builder`
    """
    from wakeline.runtime.doctor import examine

    if wake:
        inside_episode.refuse("`doctor --wake`")
    findings = []
    for finding in examine(open_swarm(context), wake, timeout):
        findings.append(finding)
        if not as_json:
            _say_finding(finding)  # at once, since the last check may take minutes
    if as_json:
        say_json(findings)
    if any(finding.level == "error" for finding in findings):
        raise typer.Exit(exits.REFUSED)


def _say_waiting(task: "TaskView", now: datetime) -> None:
    from wakeline.digests.steps import how_to_answer

    head = f"{one_line(task.id)}  {task.state} for {age(task.since, now)}  {task.assignee}"
    if task.asked:
        head += f", asked {', '.join(task.asked)}"
    say(head, bold=True)
    if task.blocker:
        _say_blocker(task.blocker, _EXCERPT_CHARS)
    for question in task.earlier:
        say(f"    An earlier question from {question.origin}, still open:")
        _say_blocker(question.blocker, _EXCERPT_CHARS, is_earlier=True)
    say(
        indented(how_to_answer(task.id, task.block_id, task.blocker, len(task.earlier), is_last_words=task.last_words))
        + "\n",
        colour="cyan",
    )


def _say_approval(approval: "ApprovalView", now: datetime) -> None:
    from wakeline.digests.steps import how_to_settle

    head = f"{approval.id}  approval, asked {age(approval.at, now)} ago  {approval.agent}"
    if approval.task_ids:
        head += f", task {one_line(', '.join(approval.task_ids))}"
    say(head, bold=True)
    say(f"    In {one_line(approval.folder, 1_000)}")
    say(indented(approval.text, "    > "))  # whole, since nobody can approve what they cannot see
    say(indented(how_to_settle(approval.id)) + "\n", colour="cyan")


def _say_distress(distress: "DistressView", now: datetime) -> None:
    from wakeline.digests.steps import answer_command

    letter_id, sender = distress.dead_letter_id, distress.sender or "unknown sender"
    head = f"{letter_id}  refused ({distress.reason}) {age(distress.at, now)} ago  {sender}"
    if distress.task_id:
        head += f", task {one_line(distress.task_id)}"
    if distress.times > 1:
        head += f", sent {distress.times:,} times"
    say(head, bold=True)
    say(indented(clip(distress.text, _EXCERPT_CHARS), "    > "))
    say(f"    {distress.detail}")
    next_step = answer_command(letter_id) if distress.sender else f"wakeline dead show {letter_id}"
    say(f"    {next_step}\n", colour="cyan")


def _say_history_item(item: "HistoryItem") -> None:
    from wakeline.digests.other_keys import keys_in_words

    said_beside = item.extra | item.task_extra
    head = f"\n{clock(item.at)}  {item.kind}: {item.state}  {item.sender}"
    if person := item.extra.get("answeredBy"):
        head += f" ({one_line(str(person), 80)})"
    if item.to:
        head += f" → {item.to}"
    say(head, bold=True)
    if item.choice:
        say(f"    The option chosen: {one_line(item.choice)}")
    text = f"{item.subject}\n{item.body}".strip()
    if text and text != item.choice:
        say(indented(text, "    > "))
    if item.blocker:
        _say_blocker(item.blocker, _WHOLE_CHARS)
    if other_keys := keys_in_words({key: value for key, value in said_beside.items() if key != "answeredBy"}):
        say(indented(other_keys, "    > "))


def _say_blocker(blocker: "Blocker", limit: int, *, is_earlier: bool = False) -> None:
    from wakeline.digests.blocker import blocker_lines

    lines = blocker_lines(blocker, numbered=not is_earlier)
    margin = " " * (8 if is_earlier else 4)
    width = max((len(line.label) for line in lines), default=0) + len(":")
    for line in lines:
        label = f"{margin}{line.label + ':':<{width}} "
        # Further lines of the text stand under its first, where they cannot pass for a label.
        say(label + indented(line.clipped(limit), " " * len(label)).lstrip())


def _status_rows(found: "Status") -> dict[str, str]:
    if found.worker_alive:
        worker = "running"
    elif found.worker_seen:
        worker = f"NOT RUNNING (last seen {age(found.worker_seen, found.now)} ago)"
    else:
        worker = "NOT RUNNING (never seen)"
    backlog = f"{found.backlog:,}"
    if found.backlog:
        backlog += f", oldest {span(found.backlog_seconds * 1000)}"
    pings = f"{found.pending_pings:,} pending"
    if found.pending_pings:
        pings += f": {_counted(found.deepest_queues)}"
    return {
        "swarm": found.swarm,
        "worker": worker,
        "backlog": backlog,
        "messages": _counted(found.outcomes),
        "tasks": _counted(found.tasks),
        "approvals": f"{found.approvals:,} open" if found.approvals else "",
        "pings": pings,
        "episodes": _counted(found.episodes),
        "dead letters": f"{found.dead_faults:,} faults ({found.distress:,} distress), {found.dead_spam:,} spam",
        "paused": ", ".join(found.paused).replace("*", "everyone"),
        "in trouble": ", ".join(found.troubled),
    }


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items()) or "none"


def _say_finding(finding: "Finding") -> None:
    text = f"{finding.level:<8}{finding.text}"
    if finding.fix:
        text += f"\n        Fix: {finding.fix}"
    say(text, colour=_FINDING_COLOURS[finding.level])
