"""`wakeline dead`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wakeline.cli import output
from wakeline.cli.options import WAIT, Json, Limit, Page, Wait, open_swarm, point_in_time
from wakeline.cli.output import clock, indented, say, say_json, table
from wakeline.errors import NotFound, UsageError
from wakeline.text import cite, clip

if TYPE_CHECKING:
    from wakeline.client.dead_letters import Filter
    from wakeline.client.swarm import Swarm
    from wakeline.client.views import Letter

app = typer.Typer(help="List, show, follow, replay and discard dead letters.", no_args_is_help=True)

Ids = Annotated[list[str] | None, typer.Argument(metavar="ID...", help="Entry ids, as `dead list` shows them.")]
From = Annotated[str | None, typer.Option("--from", help="Only this sender's.")]
Reason = Annotated[str | None, typer.Option(help="Only for this reason.")]
Since = Annotated[str | None, typer.Option(help="Only since then: 15m, 2h, 7d or an ISO 8601 time.")]
All = Annotated[bool, typer.Option("--all", help="Every dead letter.")]

_GROUPS_SHOWN = 10


@app.command("list")
def list_letters(
    context: typer.Context,
    sender: From = None,
    reason: Reason = None,
    since: Since = None,
    page: Page = 1,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """Count dead letters by sender and reason, and list the newest: faults first, then spam.

    Example: `wakeline dead list --from @builder --since 2h`
    """
    from wakeline.client import dead_letters

    swarm = open_swarm(context)
    found = dead_letters.page(swarm, _filter(swarm, sender, reason, since), page, limit)
    if as_json:
        return say_json(found)
    if not found.total:
        return say("No dead letters" + (" match." if sender or reason or since else "."))
    for spam, heading in ((False, "FAULTS"), (True, "SPAM")):
        if groups := [group for group in found.groups if group.spam == spam]:
            rows = ((f"{group.count:,}", group.sender or "unknown", group.reason) for group in groups[:_GROUPS_SHOWN])
            table((heading, "FROM", "REASON"), rows)
            say("… and more; narrow it with --from or --reason\n" if len(groups) > _GROUPS_SHOWN else "")
    table(("ID", "WHEN", "FROM", "REASON", "DETAIL"), map(_row, found.letters))
    more = f"; see more with --page {page + 1}" if found.total > page * limit else ""
    return say(f"\n{found.total:,} in all{more}. `wakeline dead show ID` shows one.")


@app.command()
def show(
    context: typer.Context,
    letter_id: Annotated[str, typer.Argument(metavar="ID")],
    raw: Annotated[bool, typer.Option("--raw", help="Write only the exact bytes, to a file or a pipe.")] = False,
    as_json: Json = False,
) -> None:
    """Show a dead letter: its bytes, the cause and the fix."""
    from wakeline.client import dead_letters

    swarm = open_swarm(context)
    if raw:
        if sys.stdout.isatty():
            raise UsageError("The exact bytes could drive this terminal; send them to a file or a pipe.")
        sys.stdout.buffer.write(dead_letters.stored(swarm, letter_id).envelope)
        return None
    letter = dead_letters.show(swarm, letter_id)
    if as_json:
        return say_json(letter)
    say(f"{letter.id}  {letter.reason}  from {letter.sender or 'an unknown sender'}  {clock(letter.at)}", bold=True)
    say(f"{letter.detail}\n\nAs sent ({letter.size:,} bytes; --raw gives them exactly):")
    say(indented(clip(letter.envelope, 20_000)))
    return say(f"\nwakeline dead replay {letter.id} [--to AGENT] [--set KEY=VALUE]\nwakeline dead discard {letter.id}")


@app.command()
def tail(context: typer.Context, sender: From = None, reason: Reason = None, as_json: Json = False) -> None:
    """Print dead letters as they arrive."""
    from wakeline.client import dead_letters

    swarm = open_swarm(context)
    letters = dead_letters.follow(swarm, _filter(swarm, sender, reason, None))
    say("Waiting for dead letters. Ctrl-C stops.", error=True)
    for letter in letters:
        say_json(letter, compact=True) if as_json else say("  ".join(_row(letter)))


@app.command()
def replay(
    context: typer.Context,
    ids: Ids = None,
    to: Annotated[str | None, typer.Option(help="A new recipient.")] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as task.state=blocked.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")] = False,
    sender: From = None,
    reason: Reason = None,
    since: Since = None,
    everything: All = False,
    wait: Wait = WAIT,
    as_json: Json = False,
) -> None:
    """Send dead letters through the rules again, past the idle filter. One leaves the stream when it is accepted.

    Example: `wakeline dead replay 1767348000000-1 --set task.blocker.requestedInput="Name the region."`
    """
    from wakeline.client import dead_letters

    swarm, outcomes = open_swarm(context), set()
    values = dict(map(_change, changes or ())) | ({"to": to} if to else {})
    rows = _selected(swarm, ids, sender, reason, since, everything)
    for replayed in dead_letters.replay(swarm, rows, values, wait=wait, dry_run=dry_run):
        outcomes.add(replayed.result.outcome)
        if as_json:
            say_json(replayed, compact=True)
        else:
            say(f"{replayed.dead_letter_id}  {'would be ' * dry_run}{output.describe(replayed.result)}")
            if dry_run:
                say(indented(clip(replayed.envelope, 2_000)))
    output.leave(outcomes, wait)


@app.command()
def discard(
    context: typer.Context,
    ids: Ids = None,
    sender: From = None,
    reason: Reason = None,
    since: Since = None,
    everything: All = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
) -> None:
    """Delete dead letters for good. With a filter it asks first.

    Example: `wakeline dead discard --reason broadcast --since 1d`
    """
    from wakeline.client import dead_letters

    swarm = open_swarm(context)
    rows = _selected(swarm, ids, sender, reason, since, everything)
    if not (ids or yes):
        typer.confirm(f"Discard {len(rows):,} dead letters for good?", abort=True, err=True)
    dead_letters.discard(swarm, rows)
    say_json({"discarded": len(rows)}) if as_json else say(f"Discarded {len(rows):,}.")


def _filter(swarm: "Swarm", sender: str | None, reason: str | None, since: str | None) -> "Filter":
    from wakeline.client.dead_letters import Filter

    return Filter(sender, reason, point_in_time(swarm, since, -1) if since else 0)


def _selected(
    swarm: "Swarm", ids: list[str] | None, sender: str | None, reason: str | None, since: str | None, everything: bool
) -> list[list[str]]:
    from wakeline.client import dead_letters

    if bool(ids) == bool(sender or reason or since or everything):
        raise UsageError("Name dead letters either by id, or with --from, --reason, --since or --all.")
    if ids:
        rows = dead_letters.named(swarm, list(dict.fromkeys(ids)))
        for gone in sorted(set(ids) - {row[0] for row in rows}):
            say(f"{gone} is not on the stream; it may have been replayed or discarded.", error=True)
    else:
        rows = dead_letters.select(swarm, _filter(swarm, sender, reason, since))
    if not rows:
        raise NotFound("No dead letter matches.")
    return rows


def _change(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise UsageError(f"--set takes KEY=VALUE, not {cite(text)}.")
    if value in ("true", "false", "null") or value[:1] in ('"', "[", "{"):
        try:
            return key, json.loads(value)
        except ValueError:
            return key, value  # text that only starts like JSON, such as "[review] done"
    return key, value


def _row(letter: "Letter") -> tuple[str, ...]:
    return letter.id, clock(letter.at), letter.sender or "unknown", letter.reason, letter.detail
