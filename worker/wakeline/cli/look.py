"""Commands that show how things stand."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline.cli import exits, output
from wakeline.cli.options import Json, Limit, Page, TaskId, open_client, open_swarm
from wakeline.cli.output import age, clock, indented, say, say_json
from wakeline.text import clip, one_line
from wakeline.timestamps import span

if TYPE_CHECKING:
    from wakeline.client.views import AgentView
    from wakeline_contracts.ping import Blocker


def inbox(
    context: typer.Context,
    agent: Annotated[str | None, typer.Argument(help="Default: WAKELINE_AGENT, else the operator.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for a waking ping.")] = False,
    timeout: Annotated[float | None, typer.Option(min=0, help="With --wait: give up after these seconds.")] = None,
    ack: Annotated[bool, typer.Option("--ack", help="Acknowledge the pings that are shown.")] = False,
    as_json: Json = False,
) -> None:
    """Show an agent's pending pings.

    Example: `wakeline inbox @builder --wait --ack`
    """
    from wakeline.digests import prompt

    client = open_client(context, agent, 0)
    digest = client.inbox((math.inf if timeout is None else timeout) if wait else 0)
    if as_json:
        say_json(digest)
    else:
        is_episode = client.swarm.settings.agent is not None and digest.agent != client.swarm.operator
        say(prompt.render(digest, instructions=is_episode).rstrip())
    if ack:  # only after they are printed
        client.ack(digest)
    if wait and not any(ping.wake for ping in digest.pings):
        raise typer.Exit(exits.UNANSWERED)


def blocked(context: typer.Context, page: Page = 1, limit: Limit = 50, as_json: Json = False) -> None:
    """Show what is stuck, oldest first, with how to answer it."""
    from wakeline.client import operator as oversight
    from wakeline.digests.prompt import answer_command

    found = oversight.blocked(open_swarm(context), page, limit)
    if as_json:
        return say_json(found)
    for waiting in found.tasks:
        asked = f", asked {', '.join(waiting.asked)}" if waiting.asked else ""
        head = f"{one_line(waiting.id)}  {waiting.state} for {age(waiting.since, found.now)}  {waiting.assignee}"
        say(head + asked, bold=True)
        _say_blocker(waiting.blocker, 600)
        say(f"    {answer_command(waiting.id, waiting.block_id)}\n", colour="cyan")
    for distress in found.distress:
        about = f", task {one_line(distress.task_id)}" if distress.task_id else ""
        head = f"{distress.dead_letter_id}  refused ({distress.reason}) {age(distress.at, found.now)} ago"
        say(f"{head}  {distress.sender or 'unknown sender'}{about}", bold=True)
        say(f"{indented(clip(distress.text, 600), '    > ')}\n    {distress.detail}")
        step = (
            answer_command(distress.dead_letter_id)
            if distress.sender
            else "wakeline dead show " + distress.dead_letter_id
        )
        say(f"    {step}\n", colour="cyan")
    if not (found.total_tasks or found.total_distress):
        return say("Nothing is blocked.")
    more = f" See more with --page {page + 1}." if max(found.total_tasks, found.total_distress) > page * limit else ""
    return say(f"{found.total_tasks:,} waiting, {found.total_distress:,} refused.{more}")


def task(context: typer.Context, task_id: TaskId, limit: Limit = 100, as_json: Json = False) -> None:
    """Show one task's story."""
    found = open_client(context, None, 0).task(task_id, history=limit)
    if as_json:
        return say_json(found)
    say(f"Task {one_line(found.id)} is {found.state} since {clock(found.since)}", bold=True)
    say(f"assignee {found.assignee}, originator {found.originator}, asked {', '.join(found.asked) or 'nobody'}")
    if found.expires_at:
        say(f"deadline {clock(found.expires_at)}")
    for index, item in enumerate(found.history):
        if index == 1 and found.omitted:
            say(f"\n… {found.omitted:,} more; raise --limit to see them")
        say(f"\n{clock(item.at)}  {item.kind}: {item.state}  {item.sender}{f' → {item.to}' * bool(item.to)}", bold=True)
        if text := f"{item.subject}\n{item.body}".strip():
            say(indented(text, "    > "))
        _say_blocker(item.blocker, 100_000)
    return None


def status(context: typer.Context, as_json: Json = False) -> None:
    """Show the totals."""
    from wakeline.client import operator as oversight

    found = oversight.status(open_swarm(context))
    if as_json:
        return say_json(found)
    seen = f"last seen {age(found.worker_seen, found.now)} ago" if found.worker_seen else "never seen"
    rows = {
        "swarm": found.swarm,
        "worker": "running" if found.worker_alive else f"NOT RUNNING ({seen})",
        "backlog": f"{found.backlog:,}" + f", oldest {span(found.backlog_seconds * 1000)}" * bool(found.backlog),
        "messages": _counted(found.outcomes),
        "tasks": _counted(found.tasks),
        "pings": f"{found.pending_pings:,} pending" + f": {_counted(found.deepest_queues)}" * bool(found.pending_pings),
        "episodes": _counted(found.episodes),
        "dead letters": f"{found.dead_faults:,} faults ({found.distress:,} distress), {found.dead_spam:,} spam",
        "paused": ", ".join(found.paused).replace("*", "everyone"),
        "in trouble": ", ".join(found.troubled),
    }
    return say("\n".join(f"{name:<13} {one_line(value, 300)}" for name, value in rows.items() if value))


def explain(
    context: typer.Context,
    what: Annotated[str, typer.Argument(metavar="MESSAGE_ID|@AGENT")],
    sender: Annotated[str | None, typer.Option("--from", help="Whose message, if several used the id.")] = None,
    as_json: Json = False,
) -> None:
    """Show what became of a message, or why an agent is or is not being woken.

    Example: `wakeline explain b-17`, or `wakeline explain @builder`
    """
    from wakeline.client import operator as oversight

    swarm = open_swarm(context)
    if what.startswith("@") and "/" not in what:
        (agent,) = oversight.explain_agents(swarm, [swarm.address(what)])
        return say_json(agent) if as_json else _say_agent(agent)
    receipts = oversight.explain_message(swarm, what.strip(), sender)
    if as_json:
        return say_json(receipts[-1].model_dump(mode="json") | {"earlier": receipts[:-1]})
    for receipt in receipts:
        letter = f" See `wakeline dead show {receipt.dead_letter_id}`." if receipt.dead_letter_id else ""
        say(f"{clock(receipt.at)}  {receipt.sender or 'unknown sender'}  {output.describe(receipt)}{letter}")
    return None


def _say_agent(agent: "AgentView") -> None:
    say(f"{agent.agent} is {agent.standing}. {agent.why}", bold=True)
    say(f"Pending pings: {agent.pending:,}. Episodes today: {agent.episodes_today}.")
    for episode in agent.episodes:
        took = age(episode.started_at, episode.ended_at or episode.started_at)
        code = "" if episode.exit_code is None else f", exit code {episode.exit_code}"
        facts = f"attempt {episode.attempt}, pings {episode.pings}, {took} on {episode.host}{code}"
        say(f"\n{clock(episode.started_at)}  {episode.ending}: {facts}. {episode.error}".rstrip())
        if episode.output:
            say(indented(episode.output[-600:], "    > "))


def _say_blocker(blocker: "Blocker | None", limit: int) -> None:
    if blocker is None:
        return
    fields = {
        "wrong": blocker.summary,
        "needs": blocker.requested_input,
        "retry": blocker.retry,
        "see": blocker.artifact_link,
        "waits": ", ".join(blocker.waiting_on),
    }
    for label, text in fields.items():
        if text:
            say(f"    {label + ':':<6} {indented(clip(text, limit), ' ' * 11).lstrip()}")


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items()) or "none"
