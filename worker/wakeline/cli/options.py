"""Options and helpers that many commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from wakeline.cli import inside_episode
from wakeline.cli.output import say
from wakeline.client.written_times import length_or_time
from wakeline.episode_mark import own_agent
from wakeline.errors import UsageError
from wakeline_contracts.addresses import OPERATOR

if TYPE_CHECKING:
    from wakeline.client.agent import Client
    from wakeline.client.operator import Operator
    from wakeline.client.swarm import Swarm
    from wakeline.settings import Settings

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Sender = Annotated[str | None, typer.Option("--from", "--as", help="Who speaks. Default: WAKELINE_AGENT.")]
To = Annotated[str | None, typer.Option(help="One agent to address.")]
ToSeveral = Annotated[list[str] | None, typer.Option("--to", help="An agent to address; repeat for up to 5.")]
Wait = Annotated[float, typer.Option(min=0, help="Seconds to wait for the receipt; 0 does not wait.")]
MessageId = Annotated[str | None, typer.Option(help="Makes it safe to run the command again.")]
TaskId = Annotated[str, typer.Argument(metavar="ID", help="The task's id.")]
Page = Annotated[int, typer.Option(min=1, max=10**9, help="Which page to show.")]
Limit = Annotated[int, typer.Option(min=1, max=100_000, help="How many to show.")]

STANDARD_INPUT = Path("-")


def load_settings(context: typer.Context, **flags: Any) -> "Settings":
    from wakeline import settings

    return settings.load(**context.obj, **flags)


def open_swarm(context: typer.Context, **flags: Any) -> "Swarm":
    from wakeline.client.swarm import Swarm

    swarm = Swarm.open(load_settings(context, **flags))
    inside_episode.check_swarm(context.find_root().invoked_subcommand or "", swarm)
    say_default_homes_project(swarm.settings)
    return swarm


def say_default_homes_project(settings: "Settings") -> None:
    """Outside any project, nothing else would tell the user whose swarm they are talking to."""
    from wakeline import projects

    if settings.project or settings.redis_url or settings.home != projects.default_home():
        return
    owners = projects.owners(settings.home)
    if project := owners.get(settings.swarm) or next(iter(owners.values()), None):
        say(f"No wakeline.toml is here or above, so this uses the home of {project.label}.", error=True)


def open_client(context: typer.Context, sender: str | None, wait: float, default: str | None = OPERATOR) -> "Client":
    """Return a client that speaks as `sender`, or else as WAKELINE_AGENT, or else as `default`."""
    from wakeline.client.agent import Client

    swarm = open_swarm(context)
    if own := own_agent():
        inside_episode.check_speaker(sender, swarm)
        return Client(own, swarm=swarm, wait=wait, vouch=True)  # also for a `from` in a file
    return Client(sender or swarm.settings.agent or default, swarm=swarm, wait=wait)


def open_operator(context: typer.Context) -> "Operator":
    from wakeline.client.operator import Operator

    return Operator(swarm=open_swarm(context))


@contextmanager
def open_input(file: Path) -> Iterator[BufferedIOBase]:
    """Open a file that the user named for sending, or standard input. No command opens one in any other way."""
    if file == STANDARD_INPUT:
        if sys.stdin is None:
            raise UsageError("Standard input is closed; name a file instead.")
        yield cast(BufferedIOBase, sys.stdin.buffer)
        return
    inside_episode.check_file(file)
    try:
        stream = file.open("rb")
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    with stream:
        yield stream


def past_time(swarm: "Swarm", text: str) -> datetime:
    """Read a length of time before now, or an ISO 8601 time."""
    when = length_or_time(text)
    return swarm.now - when if isinstance(when, timedelta) else when


def addresses(names: list[str] | None) -> str | list[str] | None:
    """Return a repeatable flag as an envelope's key, in which one address stands alone."""
    if not names:
        return None
    return names[0] if len(names) == 1 else names
