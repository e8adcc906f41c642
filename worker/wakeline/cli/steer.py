"""Pausing, resuming and checking."""

from typing import Annotated

import typer

from wakeline.cli import exits
from wakeline.cli.options import Json, open_swarm, seconds
from wakeline.cli.output import say, say_json
from wakeline.errors import UsageError
from wakeline.text import cite
from wakeline.timestamps import iso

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
    from wakeline.client import operator as oversight

    duration = seconds(length) if length else None
    if length and not duration:
        raise UsageError(f"{cite(length)} is no length of time; write it like 90s, 15m or 2h.")
    until = oversight.pause(open_swarm(context), agent, duration, kill=kill)
    if as_json:
        return say_json({"paused": agent or "*", "until": until and iso(until)})
    return say(f"Paused {agent or 'every agent'} until {iso(until) if until else '`wakeline resume`'}.")


def resume(context: typer.Context, agent: Agent = None, as_json: Json = False) -> None:
    """Wake an agent again, or all of them: lifts a pause, a hold or a slowing down."""
    from wakeline.client import operator as oversight

    still_paused = oversight.resume(open_swarm(context), agent)
    if as_json:
        return say_json({"resumed": agent or "*", "stillPaused": still_paused})
    if still_paused:
        return say(f"Every agent is paused, and {agent} with them; `wakeline resume` with no name lifts that.")
    return say(f"Resumed {agent or 'every agent'}.")


def doctor(
    context: typer.Context,
    wake: Annotated[str | None, typer.Option(metavar="AGENT", help="Also wake this agent for real.")] = None,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds to wait for that episode.")] = 120,
    as_json: Json = False,
) -> None:
    """Check Redis, the worker and the triggers. Each finding says the fix."""
    from wakeline.runtime.doctor import examine

    findings = []
    for finding in examine(open_swarm(context), wake, timeout):
        findings.append(finding)
        if not as_json:
            colour = {"ok": "green", "warning": "yellow", "error": "red"}[finding.level]
            say(
                f"{finding.level:<8}{finding.text}" + f"\n        Fix: {finding.fix}" * bool(finding.fix), colour=colour
            )
    if as_json:
        say_json(findings)
    if any(finding.level == "error" for finding in findings):
        raise typer.Exit(exits.REFUSED)
