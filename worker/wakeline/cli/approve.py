"""Settling approvals."""

from typing import TYPE_CHECKING, Annotated

import typer

from wakeline.cli import exits
from wakeline.cli.options import Json, open_operator
from wakeline.cli.output import say, say_json

if TYPE_CHECKING:
    from wakeline.client.operator.approvals import ApprovalView

ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="The approval's id, as `wakeline blocked` shows it.")]

_SENTENCES = {
    "allowed": "Allowed once for {agent}.",
    "allowed-again": "Allowed for the rest of the conversation of {agent}.",
    "denied": "Denied, and {agent} is told.",
    None: "Queued: no worker has answered yet, and the next one will handle it.",
}


def allow(
    context: typer.Context,
    approval_id: ApprovalId,
    again: Annotated[bool, typer.Option("--again", help="Also each repeat of it in this conversation.")] = False,
    as_json: Json = False,
) -> None:
    """Let an agent do exactly what it asked to.

    Example: `wakeline allow ap-3f9c01d2 --again`
    """
    _say_outcome(open_operator(context).approvals.allow(approval_id, again=again), as_json)


def deny(
    context: typer.Context,
    approval_id: ApprovalId,
    reason: Annotated[str, typer.Argument(help="Why, or what to do instead.")] = "",
    as_json: Json = False,
) -> None:
    """Refuse what an agent asked to do.

    Example: `wakeline deny ap-3f9c01d2 "Open a pull request instead."`
    """
    _say_outcome(open_operator(context).approvals.deny(approval_id, reason), as_json)


def _say_outcome(approval: "ApprovalView", as_json: bool) -> None:
    if as_json:
        say_json(approval)
    else:
        say(_SENTENCES[approval.verdict].format(agent=approval.agent))
    if approval.verdict is None:
        raise typer.Exit(exits.UNANSWERED)
