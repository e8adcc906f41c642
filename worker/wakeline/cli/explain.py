"""`wakeline explain`, of a message, a task or an agent."""

import shlex
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import typer

from wakeline.cli.options import Json, open_operator
from wakeline.cli.output import age, clock, describe, indented, say, say_json
from wakeline.errors import NotFound, UsageError
from wakeline.text import cite, one_line

if TYPE_CHECKING:
    from wakeline.client.operator import Operator
    from wakeline.client.operator.agents import AgentView
    from wakeline.client.operator.tasks import TaskExplanation
    from wakeline_contracts.receipt import Receipt

_OUTPUT_CHARS = 600


class _Meaning(NamedTuple):
    kind: Literal["message", "task", "agent"]
    name: str


def explain(
    context: typer.Context,
    what: Annotated[str, typer.Argument(metavar="MESSAGE_ID|TASK_ID|AGENT")],
    sender: Annotated[str | None, typer.Option("--from", help="Whose message, if several used the id.")] = None,
    is_task: Annotated[bool, typer.Option("--task", help="It is a task's id, whatever else it may be.")] = False,
    as_json: Json = False,
) -> None:
    """Show what became of a message, whom a task waits for, or why an agent is or is not being woken.

    A word that could be several of these is taken in that order. `@name` is always an agent.

    Example: `wakeline explain b-17`, or `wakeline explain 123`, or `wakeline explain builder`
    """
    if is_task and sender:
        raise UsageError("--from chooses among messages, so it does not go with --task.")
    operator = open_operator(context)
    if is_task:
        meaning = _Meaning("task", operator.tasks.full_id(what))
    elif what.startswith("@") and "/" not in what:
        meaning = _Meaning("agent", what)
    else:
        meaning = _meaning_of(operator, what.strip(), only_messages=bool(sender))

    match meaning.kind:
        case "message":
            _say_receipts(operator.messages.explain(meaning.name, sender), as_json)
        case "task":
            _say_task(operator.tasks.explain(meaning.name), as_json)
            warn_if_no_worker(operator)
        case "agent":
            _say_agent(operator.agents.explain(meaning.name), as_json)
            warn_if_no_worker(operator)


def warn_if_no_worker(operator: "Operator") -> None:
    """Without one, how an agent stands is only half of why it sleeps."""
    if not operator.stats.worker_alive():
        say("No worker is running, so new messages wait and wake nobody; `wakeline up` starts one.", error=True)


def _meaning_of(operator: "Operator", word: str, *, only_messages: bool) -> _Meaning:
    """Choose what a word means, and say on standard error what else it could."""
    from wakeline.client.prefixes import ambiguous

    meanings = _exact_meanings(operator, word)
    if only_messages:
        meanings = [meaning for meaning in meanings if meaning.kind == "message"]
    if meanings:
        for other in meanings[1:]:
            say(f"{cite(word)} is also {_how_to_ask(other)}", error=True)
        return meanings[0]

    task_ids = [] if only_messages else operator.tasks.ids_starting_with(word)
    meanings = [_Meaning("task", task_id) for task_id in task_ids]
    meanings += [_Meaning("message", message_id) for message_id in operator.messages.ids_starting_with(word)]
    if len(meanings) > 1:
        raise ambiguous(word, [f"{kind} {name!r}" for kind, name in meanings])
    if meanings:
        return meanings[0]
    if only_messages:
        raise operator.messages.missing(word)
    raise NotFound(f"{operator.messages.missing(word)} No task or known agent has that name either.")


def _exact_meanings(operator: "Operator", word: str) -> list[_Meaning]:
    meanings = []
    if operator.messages.exists(word):
        meanings.append(_Meaning("message", word))
    if operator.tasks.exists(word):
        meanings.append(_Meaning("task", word))
    if operator.agents.exists(word):
        meanings.append(_Meaning("agent", operator.swarm.address(word)))
    return meanings


def _how_to_ask(meaning: _Meaning) -> str:
    if meaning.kind == "agent":
        return f"an agent: wakeline explain {meaning.name}"
    dashes = "-- " if meaning.name.startswith("-") else ""
    return f"a task: wakeline explain --task {dashes}{one_line(shlex.quote(meaning.name), 600)}"


def _say_receipts(receipts: list["Receipt"], as_json: bool) -> None:
    if as_json:
        *earlier, latest = receipts
        say_json(latest.model_dump(mode="json") | {"earlier": earlier})
        return
    for receipt in receipts:
        line = f"{clock(receipt.at)}  {receipt.sender or 'unknown sender'}  {describe(receipt)}"
        if receipt.dead_letter_id:
            line += f" See `wakeline dead show {receipt.dead_letter_id}`."
        say(line)


def _say_task(found: "TaskExplanation", as_json: bool) -> None:
    from wakeline.digests.steps import how_to_answer

    if as_json:
        say_json(found)
        return
    task, assignee = found.task, found.assignee
    say(f"Task {one_line(task.id)} is {task.state} since {clock(task.since)}. {found.why}", bold=True)
    if task.blocker:
        say(indented(one_line(task.blocker.requested_input or task.blocker.summary), "    > "))
        say(
            indented(
                how_to_answer(task.id, task.block_id, task.blocker, len(task.earlier), is_last_words=task.last_words)
            ),
            colour="cyan",
        )
    say(f"Its assignee {assignee.agent} is {assignee.standing}. {assignee.why}")


def _say_agent(agent: "AgentView", as_json: bool) -> None:
    if as_json:
        say_json(agent)
        return
    say(f"{agent.agent} is {agent.standing}. {agent.why}", bold=True)
    say(f"Pending pings: {agent.pending:,}. Episodes today: {agent.episodes_today}.")
    if agent.spent:
        say(f"Spent today: {agent.spent_today or 'nothing'}. In all: {agent.spent}.")
    for episode in agent.episodes:
        took = age(episode.started_at, episode.ended_at or episode.started_at)
        code = "" if episode.exit_code is None else f", exit code {episode.exit_code}"
        facts = f"attempt {episode.attempt}, pings {episode.pings}, {took} on {episode.host}{code}"
        if episode.spent:
            facts += f", {episode.spent}"
        say(f"\n{clock(episode.started_at)}  {episode.ending}: {facts}. {episode.error}".rstrip())
        if episode.output:
            say(indented(episode.output[-_OUTPUT_CHARS:], "    > "))
