"""Exit codes. docs/commands.md lists them."""

from collections.abc import Collection

import typer

from wakeline.errors import NotFound, Refused, UsageError, WakelineError

REFUSED = 1
USAGE = 2
UNREACHABLE = 3
UNANSWERED = 4


def code_for(error: WakelineError) -> int:
    if isinstance(error, Refused | NotFound):
        return REFUSED
    if isinstance(error, UsageError):
        return USAGE
    return UNREACHABLE


def exit_unless_done(outcomes: Collection[str], wait: float) -> None:
    """Exit with the code for the worst of `outcomes`. Queued counts as done for a sender that did not wait."""
    if "dead-lettered" in outcomes:
        raise typer.Exit(REFUSED)
    if "queued" in outcomes and wait > 0:
        raise typer.Exit(UNANSWERED)
