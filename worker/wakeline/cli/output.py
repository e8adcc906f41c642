"""Printing. All text passes through `say`, so agents' words cannot drive the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import typer

from wakeline.cli import exits
from wakeline.text import one_line, printable
from wakeline.timestamps import span

if TYPE_CHECKING:
    from wakeline.client.agent import Result


def say(text: str = "", *, bold: bool = False, colour: str | None = None, error: bool = False) -> None:
    text = printable(text)
    typer.echo(typer.style(text, fg=colour, bold=bold) if bold or colour else text, err=error)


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


def describe(result: "Result") -> str:
    if result.outcome == "queued":
        return f"queued {one_line(result.message_id or '')}: no receipt yet; the next worker will handle it"
    head = f"{result.outcome} {one_line(result.message_id)}"
    if result.reason:
        return f"{head} ({result.reason}): {result.detail}"
    if result.outcome != "delivered":
        return f"{head}: {result.detail}"
    quiet = [agent for agent in result.pinged if agent not in result.woken]
    facts = [
        result.task_id and f"task {one_line(result.task_id)}",
        f"woke {', '.join(result.woken) or 'nobody'}",
        quiet and f"told {', '.join(quiet)} quietly",
        result.warning and f"warning: {result.warning}",
    ]
    return f"{head}: {'; '.join(fact for fact in facts if fact)}"


def report(result: "Result", as_json: bool) -> None:
    if as_json:
        say_json(result, compact=True)
    else:
        say(describe(result), colour={"dead-lettered": "red", "queued": "yellow"}.get(result.outcome))


def leave(outcomes: Iterable[str], wait: float) -> None:
    """Exit with the code for the worst of `outcomes`."""
    seen = set(outcomes)
    if "dead-lettered" in seen:
        raise typer.Exit(exits.REFUSED)
    if "queued" in seen and wait > 0:
        raise typer.Exit(exits.UNANSWERED)


def report_all(results: Sequence[tuple[int, "Result"]], as_json: bool) -> None:
    """Report results by line number, in one write."""
    if as_json:
        lines = (json.dumps({"line": number} | result.model_dump(mode="json")) for number, result in results)
    else:
        lines = (f"line {number}: {describe(result)}" for number, result in results)
    say("\n".join(lines))
