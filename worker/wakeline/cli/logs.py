"""`wakeline logs`."""

from typing import TYPE_CHECKING, Annotated

import typer

from wakeline.cli import inside_episode
from wakeline.cli.options import Json, open_operator
from wakeline.cli.output import age, clock, indented, say, say_json
from wakeline.errors import UsageError

if TYPE_CHECKING:
    from wakeline.client.operator.logs import EpisodeLog, Passage


def logs(
    context: typer.Context,
    agent: Annotated[str | None, typer.Argument(metavar="@AGENT")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on as it runs, and with later episodes.")] = False,
    back: Annotated[int, typer.Option(min=0, help="An earlier episode: 1 is the one before the latest.")] = 0,
    episode: Annotated[str | None, typer.Option(metavar="ID", help="The episode that a notification names.")] = None,
    as_json: Json = False,
) -> None:
    """Show what an agent's latest episode was given, and what it printed. Its standard error goes to standard error.

    Example: `wakeline logs @builder --follow`
    """
    if episode is not None:
        if agent or follow or back:
            raise UsageError("--episode names one log; leave the agent, --follow and --back out.")
        _show_episode(context, episode, as_json=as_json)
        return
    if agent is None:
        raise UsageError("Name an agent, as in `wakeline logs @builder`, or give --episode.")
    if follow and back:
        raise UsageError("--follow starts at the latest episode; leave --back out.")
    operator = open_operator(context)
    inside_episode.check_reader(agent, operator.swarm)
    if follow:
        parts = operator.logs.follow(agent)
        say(f"Following {agent}. Ctrl-C stops.", error=True)
    else:
        parts = iter([operator.logs.read(agent, back)])

    shown = None
    for part in parts:
        if as_json:
            say_json(part, compact=follow)
            continue
        if part.episode.started_at != shown:
            _say_start(part)
        shown = part.episode.started_at
        _say_passages(part.passages)
        if part.episode.ended_at:
            _say_end(part)
        elif not follow:
            say("It is still running; --follow shows the rest as it comes.", bold=True)


def _show_episode(context: typer.Context, episode_id: str, *, as_json: bool) -> None:
    operator = open_operator(context)
    inside_episode.check_reader(operator.swarm.operator, operator.swarm)  # the id does not say whose log it is
    passages = operator.logs.of_episode(episode_id)
    if as_json:
        say_json({"passages": passages})
    else:
        _say_passages(passages)


def _say_start(log: "EpisodeLog") -> None:
    episode = log.episode
    say(f"{clock(episode.started_at)}  {log.agent} on {episode.host}, attempt {episode.attempt}", bold=True)
    if episode.ended_at and not log.passages:
        say("Its log is not kept.", colour="yellow")


def _say_passages(passages: list["Passage"]) -> None:
    for passage in passages:
        text = passage.text.removesuffix("\n")
        if passage.stream == "prompt":
            say(indented(text, "  | ") + "\n", colour="cyan")
        elif passage.stream == "notice":
            say(f"[{text}]", colour="yellow")
        else:
            say(text.replace("\r\n", "\n").replace("\r", "\n"), error=passage.stream == "stderr")


def _say_end(log: "EpisodeLog") -> None:
    episode = log.episode
    took = age(episode.started_at, episode.ended_at or episode.started_at)
    say(f"Ended after {took}: {episode.ending}. {episode.error}".rstrip(), bold=True)
