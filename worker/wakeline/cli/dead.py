"""`wakeline dead`."""

import json
import sys
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wakeline import defaults
from wakeline.cli.exits import exit_unless_done
from wakeline.cli.options import Json, Limit, Page, Wait, open_operator, past_time
from wakeline.cli.output import clock, describe, indented, say, say_json, table
from wakeline.errors import NotFound, UsageError
from wakeline.text import cite, clip

if TYPE_CHECKING:
    from wakeline.client.operator import Operator
    from wakeline.client.operator.dead_letters import Letter, LetterGroup, LetterKey

app = typer.Typer(
    help="List, show, follow, replay and discard dead letters.\n\nExample: `wakeline dead list`", no_args_is_help=True
)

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
    operator = open_operator(context)
    found = operator.dead_letters.list(page, limit, sender=sender, reason=reason, since=_since(operator, since))
    if as_json:
        say_json(found)
        return
    if not found.total:
        say("No dead letters match." if sender or reason or since else "No dead letters.")
        return
    _say_groups("FAULTS", [group for group in found.groups if not group.spam])
    _say_groups("SPAM", [group for group in found.groups if group.spam])
    table(("ID", "WHEN", "FROM", "REASON", "DETAIL"), map(_row, found.letters))
    more = f"; see more with --page {page + 1}" if found.total > page * limit else ""
    say(f"\n{found.total:,} in all{more}. `wakeline dead show ID` shows one.")


@app.command()
def show(
    context: typer.Context,
    letter_id: Annotated[str, typer.Argument(metavar="ID")],
    raw: Annotated[bool, typer.Option("--raw", help="Write only the exact bytes, to a file or a pipe.")] = False,
    as_json: Json = False,
) -> None:
    """Show a dead letter: its bytes, the cause and the fix.

    Example: `wakeline dead show 1767348000000-1`
    """
    dead_letters = open_operator(context).dead_letters
    if raw:
        if sys.stdout.isatty():
            raise UsageError("The exact bytes could drive this terminal; send them to a file or a pipe.")
        sys.stdout.buffer.write(dead_letters.raw(letter_id))
        return
    letter = dead_letters.show(letter_id)
    if as_json:
        say_json(letter)
        return
    say(f"{letter.id}  {letter.reason}  from {letter.sender or 'an unknown sender'}  {clock(letter.at)}", bold=True)
    say(f"{letter.detail}\n\nAs sent ({letter.size:,} bytes; --raw gives them exactly):")
    say(indented(clip(letter.envelope, 20_000)))
    say(f"\nwakeline dead replay {letter.id} [--to AGENT] [--set KEY=VALUE]\nwakeline dead discard {letter.id}")


@app.command()
def tail(context: typer.Context, sender: From = None, reason: Reason = None, as_json: Json = False) -> None:
    """Print dead letters as they arrive.

    Example: `wakeline dead tail --from @builder`
    """
    letters = open_operator(context).dead_letters.follow(sender=sender, reason=reason)
    say("Waiting for dead letters. Ctrl-C stops.", error=True)
    for letter in letters:
        if as_json:
            say_json(letter, compact=True)
        else:
            say("  ".join(_row(letter)))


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
    wait: Wait = defaults.RECEIPT_WAIT,
    as_json: Json = False,
) -> None:
    """Send dead letters through the rules again, past the idle filter. One leaves the stream when it is accepted.

    Example: `wakeline dead replay 1767348000000-1 --set task.blocker.requestedInput="Name the region."`
    """
    operator = open_operator(context)
    values = dict(_change(text) for text in changes or ())
    if to:
        values["to"] = to
    keys = _selected(operator, ids, sender, reason, since, everything)
    outcomes = set()
    for replayed in operator.dead_letters.iter_replay(keys, values, wait=wait, dry_run=dry_run):
        outcomes.add(replayed.result.outcome)
        if as_json:
            say_json(replayed, compact=True)
        elif dry_run:
            say(f"{replayed.dead_letter_id}  would be {describe(replayed.result)}")
            say(indented(clip(replayed.envelope, 2_000)))
        else:
            say(f"{replayed.dead_letter_id}  {describe(replayed.result)}")
    exit_unless_done(outcomes, wait)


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
    operator = open_operator(context)
    keys = _selected(operator, ids, sender, reason, since, everything)
    if not (ids or yes):
        typer.confirm(f"Discard {len(keys):,} dead letters for good?", abort=True, err=True)
    discarded = operator.dead_letters.discard(keys)
    if as_json:
        say_json({"discarded": discarded})
    else:
        say(f"Discarded {discarded:,}.")


def _since(operator: "Operator", text: str | None) -> datetime | None:
    return past_time(operator.swarm, text) if text else None


def _selected(
    operator: "Operator",
    ids: list[str] | None,
    sender: str | None,
    reason: str | None,
    since: str | None,
    everything: bool,
) -> Sequence["LetterKey"]:
    by_filter = bool(sender or reason or since or everything)
    if bool(ids) == by_filter:  # both, or neither
        raise UsageError("Name dead letters either by id, or with --from, --reason, --since or --all.")
    if ids:
        keys = operator.dead_letters.find(list(dict.fromkeys(ids)))
        for gone in sorted(set(ids) - {key.id for key in keys}):
            say(f"{gone} is not on the stream; it may have been replayed or discarded.", error=True)
    else:
        keys = operator.dead_letters.select(sender=sender, reason=reason, since=_since(operator, since))
    if not keys:
        raise NotFound("No dead letter matches.")
    return keys


def _say_groups(heading: str, groups: list["LetterGroup"]) -> None:
    if not groups:
        return
    rows = [(f"{group.count:,}", group.sender or "unknown", group.reason) for group in groups[:_GROUPS_SHOWN]]
    table((heading, "FROM", "REASON"), rows)
    if len(groups) > _GROUPS_SHOWN:
        say("… and more; narrow it with --from or --reason")
    say()


def _change(text: str) -> tuple[str, Any]:
    """Read KEY=VALUE. The value is text, even if it is a number, unless it is plainly JSON."""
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
