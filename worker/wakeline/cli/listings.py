"""Commands that list a swarm's tasks and its agents."""

from typing import TYPE_CHECKING, Annotated

import typer

from wakeline.cli.explain import warn_if_no_worker
from wakeline.cli.options import Json, Limit, Page, open_operator
from wakeline.cli.output import age, say, say_json, table
from wakeline.client.written_times import length_or_time
from wakeline.text import one_line

if TYPE_CHECKING:
    from wakeline.client.operator.agents import ListedAgent

_SUBJECT_CHARS = 60
_IDS_SHOWN = 3
_ID_CHARS = 16


def tasks(
    context: typer.Context,
    states: Annotated[
        list[str] | None, typer.Option("--state", help="A state, or open, waiting or all; repeat for more.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Only those assigned to this agent.")] = None,
    older_than: Annotated[
        str | None, typer.Option(help="Only those in their state for this long: 15m, 2h, 7d or an ISO 8601 time.")
    ] = None,
    since: Annotated[str | None, typer.Option(help="Only those that entered their state since then.")] = None,
    search: Annotated[
        list[str] | None, typer.Option(metavar="WORDS", help="Only those with all these words in the brief.")
    ] = None,
    page: Page = 1,
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """List tasks, the latest to move first. With no --state, the open ones.

    Example: `wakeline tasks --agent @builder --older-than 2h`

    Example: `wakeline tasks --state failed --state expired --since 7d --search billing`
    """
    found = open_operator(context).tasks.list(
        page,
        limit,
        state=states or (),
        agent=agent,
        older_than=length_or_time(older_than) if older_than else None,
        since=length_or_time(since) if since else None,
        search=" ".join(search or ()),
    )
    if as_json:
        say_json(found)
        return
    if not found.total:
        say("No task matches." if states else "No open task matches; --state all also lists those that have ended.")
        return
    if not found.tasks:
        say(f"There is no page {page}: {found.total:,} in all.")
        return
    rows = []
    for task in found.tasks:
        subject = task.subject or (task.blocker.summary if task.blocker else "")
        waited = age(task.since, found.now)
        rows.append((task.id, task.state, waited, task.assignee, task.originator, one_line(subject, _SUBJECT_CHARS)))
    table(("ID", "STATE", "FOR", "ASSIGNEE", "FROM", "SUBJECT"), rows)
    total = _total(found.total, page, limit, is_exact=found.total_is_exact)
    say(f"\n{total} `wakeline task ID` shows one.")


def agents(context: typer.Context, page: Page = 1, limit: Limit = 50, as_json: Json = False) -> None:
    """List the agents: how each stands and why, its open tasks, its pending pings and its episodes today.

    Example: `wakeline agents`
    """
    operator = open_operator(context)
    found = operator.agents.list(page, limit, episodes=1)
    warn_if_no_worker(operator)
    if as_json:
        say_json(found)
        return
    rows = []
    for agent in found.agents:
        today = f"{agent.episodes_today} ({agent.spent_today})" if agent.spent_today else agent.episodes_today
        rows.append((agent.agent, agent.standing, _open_tasks(agent), f"{agent.pending:,}", today, agent.why))
    table(("AGENT", "STATE", "OPEN TASKS", "PINGS", "EPISODES TODAY", "WHY"), rows)
    say(f"\n{_total(found.total, page, limit)} `wakeline explain AGENT` shows one.")


def _open_tasks(agent: "ListedAgent") -> str:
    if not agent.open_tasks:
        return "0"
    ids = [one_line(task_id, _ID_CHARS) for task_id in agent.open_task_ids[:_IDS_SHOWN]]
    if agent.open_tasks > len(ids):
        ids.append("…")
    return f"{agent.open_tasks:,} ({', '.join(ids)})"


def _total(total: int, page: int, limit: int, *, is_exact: bool = True) -> str:
    if not is_exact:
        return f"More than {total - 1:,} match; see more with --page {page + 1}, or add a word or a filter."
    if total > page * limit:
        return f"{total:,} in all; see more with --page {page + 1}."
    return f"{total:,} in all."
