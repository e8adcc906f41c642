"""Printing. All text passes through `say`, so agents' words cannot drive the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import typer

from wakeline.digests.receipt import really_woken
from wakeline.text import one_line, printable
from wakeline.timestamps import iso, ms, span

if TYPE_CHECKING:
    from wakeline.client.views import Result

_OUTCOME_COLOURS = {"dead-lettered": "red", "queued": "yellow"}


def say(text: str = "", *, bold: bool = False, colour: str | None = None, error: bool = False) -> None:
    text = printable(text)
    if bold or colour:
        text = typer.style(text, fg=colour, bold=bold)
    typer.echo(text, err=error)


def say_json(data: Any, *, compact: bool = False) -> None:
    # ASCII only: JSON would otherwise pass C1 control characters through.
    text = json.dumps(data, default=lambda model: model.model_dump(mode="json"), indent=None if compact else 2)
    sys.stdout.write(text + "\n")
    sys.stdout.flush()


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([one_line(str(cell), 160) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    for number, row in enumerate(cells):
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), bold=number == 0)


def indented(text: str, prefix: str = "    ") -> str:
    return "\n".join((prefix + line).rstrip() for line in printable(text.strip()).split("\n"))


def age(then: datetime, now: datetime) -> str:
    return span((now - then).total_seconds() * 1000)


def clock(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}Z"


def iso_time(at: datetime) -> str:
    return iso(ms(at.timestamp()))


def describe(result: "Result") -> str:
    """Say in one line what became of a message."""
    if result.outcome == "queued":
        task = f"task {result.task_id}; " if result.task_id else ""
        return f"queued {one_line(result.message_id or '')}: {task}no receipt yet; the next worker will handle it"
    head = f"{result.outcome} {one_line(result.message_id)}"
    if result.reason:
        return f"{head} ({result.reason}): {result.detail}"
    if result.outcome == "duplicate" and result.task_id:
        return f"{head}: task {one_line(result.task_id)}; {result.detail}"
    if result.outcome != "delivered":
        return f"{head}: {result.detail}"
    facts = []
    if result.task_id:
        facts.append(f"task {one_line(result.task_id)}")
    facts.append(f"woke {really_woken(result)}")
    if result.held:
        facts.append(f"held {', '.join(result.held)}")
    if quiet := [agent for agent in result.pinged if agent not in result.woken]:
        facts.append(f"told {', '.join(quiet)} quietly")
    if result.warning:
        facts.append(f"warning: {result.warning}")
    return f"{head}: {'; '.join(facts)}"


def say_result(result: "Result", as_json: bool) -> None:
    if as_json:
        say_json(result, compact=True)
    else:
        say(describe(result), colour=_OUTCOME_COLOURS.get(result.outcome))
