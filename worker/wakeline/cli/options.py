"""Options and helpers that many commands share."""

import re
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wakeline.errors import UsageError
from wakeline.text import cite
from wakeline.timestamps import moment, ms, parse_micros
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

_LONGEST_SECONDS = 10**10  # about 300 years, so that the result is still a date
_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(
    r"(\d{1,9}(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)?"
)


def load_settings(context: typer.Context, **flags: Any) -> "Settings":
    from wakeline import settings

    return settings.load(**context.obj, **flags)


def open_swarm(context: typer.Context, **flags: Any) -> "Swarm":
    from wakeline.client.swarm import Swarm

    return Swarm.open(load_settings(context, **flags))


def open_client(context: typer.Context, sender: str | None, wait: float, default: str | None = OPERATOR) -> "Client":
    """Return a client that speaks as `sender`, or else as WAKELINE_AGENT, or else as `default`."""
    from wakeline.client.agent import Client

    swarm = open_swarm(context)
    return Client(sender or swarm.settings.agent or default, swarm=swarm, wait=wait)


def open_operator(context: typer.Context) -> "Operator":
    from wakeline.client.operator import Operator

    return Operator(swarm=open_swarm(context))


def seconds(text: str) -> float | None:
    """Read a length of time such as `90`, `15m` or `2 hours`. None if it is none."""
    match = _DURATION.fullmatch(text.strip().lower())
    if match is None:
        return None
    number, unit = match.groups(default="s")
    return float(number) * _UNITS[unit[0]]


def past_time(swarm: "Swarm", text: str) -> datetime:
    """Read a length of time before now, or an ISO 8601 time."""
    length = _length(text)
    return _iso_time(text) if length is None else swarm.now - length


def deadline(text: str) -> datetime | timedelta:
    """Read a length of time, or an ISO 8601 time. A length stays one, so that the same command is the same message."""
    length = _length(text)
    return _iso_time(text) if length is None else length


def addresses(names: list[str] | None) -> str | list[str] | None:
    """Return a repeatable flag as an envelope's key, in which one address stands alone."""
    if not names:
        return None
    return names[0] if len(names) == 1 else names


def _length(text: str) -> timedelta | None:
    length = seconds(text)
    if length is None:
        return None
    return timedelta(milliseconds=ms(min(length, _LONGEST_SECONDS)))


def _iso_time(text: str) -> datetime:
    try:
        return moment(parse_micros(text) // 1000)
    except (ValueError, OverflowError):
        raise UsageError(f"{cite(text)} is no time; write it like 90s, 15m, 2h, 7d or 2027-01-02T15:00Z.") from None
