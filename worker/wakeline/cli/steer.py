"""Pausing and resuming."""

from typing import Annotated

import typer

from wakeline.cli.options import Json, open_operator
from wakeline.cli.output import iso_time, say, say_json
from wakeline.client.written_times import seconds
from wakeline.errors import UsageError
from wakeline.text import cite

Agent = Annotated[str | None, typer.Argument(help="Default: every agent. The operator stays reachable.")]


def pause(
    context: typer.Context,
    agent: Agent = None,
    length: Annotated[str | None, typer.Option("--for", help="How long, as 90s, 15m or 2h.")] = None,
    kill: Annotated[bool, typer.Option("--kill", help="Also stop running episodes.")] = False,
    as_json: Json = False,
) -> None:
    """Stop waking an agent, or all of them. Pings keep.

    Example: `wakeline pause @builder --for 2h --kill`
    """
    duration = seconds(length) if length else None
    if length and not duration:
        raise UsageError(f"{cite(length)} is no length of time; write it like 90s, 15m or 2h.")
    end = open_operator(context).agents.pause(agent, duration, kill=kill)
    until = iso_time(end) if end else None
    if as_json:
        say_json({"paused": agent or "*", "until": until})
    else:
        say(f"Paused {agent or 'every agent'} until {until or '`wakeline resume`'}.")


def resume(
    context: typer.Context,
    agent: Agent = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Also end an ACP agent's conversation.")] = False,
    as_json: Json = False,
) -> None:
    """Lift an agent's pause, hold or slowing down. With no name, undo only a pause of every agent.

    Example: `wakeline resume @builder`
    """
    agents = open_operator(context).agents
    if afresh:
        if agent is None:
            raise UsageError("--afresh is for one agent; name it.")
        agents.forget_conversation(agent)
    was_everyone_paused = agents.everyone_paused()
    still_paused = agents.resume(agent)
    if as_json:
        say_json({"resumed": agent or "*", "stillPaused": still_paused})
    elif still_paused:
        say(f"Every agent is paused, and {agent} with them; `wakeline resume` with no name lifts that.")
    elif agent:
        say(f"Resumed {agent}.")
    else:
        say("Ended the pause of every agent." if was_everyone_paused else "No pause of every agent stood.")
        held = [view.agent for view in agents.troubled() if view.standing in ("held", "spaced")]
        if left := sorted({*agents.paused(), *held}):
            say(f"Still paused or held: {', '.join(left)}. `wakeline resume {left[0]}` lifts that for one.")
