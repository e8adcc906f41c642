"""Options and helpers that many commands share."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wakeline.errors import UsageError
from wakeline.text import cite

if TYPE_CHECKING:
    from wakeline.client.agent import Client
    from wakeline.client.swarm import Swarm
    from wakeline.settings import Settings

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Sender = Annotated[str | None, typer.Option("--from", "--as", help="Who speaks. Default: WAKELINE_AGENT.")]
To = Annotated[str | None, typer.Option(help="One agent to address.")]
Wait = Annotated[float, typer.Option(min=0, help="Seconds to wait for the receipt; 0 does not wait.")]
MessageId = Annotated[str | None, typer.Option(help="Makes it safe to run the command again.")]
TaskId = Annotated[str, typer.Argument(metavar="ID", help="The task's id.")]
Page = Annotated[int, typer.Option(min=1, max=10**9, help="Which page to show.")]
Limit = Annotated[int, typer.Option(min=1, max=100_000, help="How many to show.")]

WAIT = 5.0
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


def open_client(context: typer.Context, sender: str | None, wait: float, default: str | None = "@operator") -> "Client":
    from wakeline.client.agent import Client

    swarm = open_swarm(context)
    return Client(sender or swarm.settings.agent or default, swarm=swarm, wait=wait)


def seconds(text: str) -> float | None:
    """Read a length of time such as `90`, `15m` or `2 hours`."""
    match = _DURATION.fullmatch(text.strip().lower())
    return float(match[1]) * _UNITS[(match[2] or "s")[0]] if match else None


def point_in_time(swarm: "Swarm", text: str, direction: int) -> int:
    """Read an ISO 8601 time, or a length of time before (-1) or after (1) now."""
    from wakeline.store import meta
    from wakeline.timestamps import ms, parse_micros

    if (length := seconds(text)) is not None:
        return meta.now(swarm.store) + direction * ms(min(length, 10**10))
    try:
        return parse_micros(text) // 1000
    except ValueError:
        raise UsageError(f"{cite(text)} is no time; write it like 90s, 15m, 2h, 7d or 2027-01-02T15:00Z.") from None
