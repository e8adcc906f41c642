"""Connecting a phone."""

import io
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline.cli.options import Json, open_operator
from wakeline.cli.output import say, say_json, table
from wakeline.errors import UsageError

if TYPE_CHECKING:
    from wakeline.client.operator import Operator
    from wakeline.client.swarm import Swarm

_ANYONE_CAN_ANSWER = "Whoever can read this topic can answer your agents, so keep its address to yourself."
_NO_APPROVALS = "It can be read without a token, so an approval comes without its command, its diff or an Allow button."


def connect(
    context: typer.Context,
    kind: Annotated[str | None, typer.Argument(metavar="[telegram|ntfy]", show_default=False)] = None,
    server: Annotated[str | None, typer.Option(help="A server of your own, in place of the public one.")] = None,
    token: Annotated[str | None, typer.Option(help="An ntfy access token, or a bot's new one; - asks for it.")] = None,
    as_json: Json = False,
) -> None:
    """Get the questions on your phone, and answer with one tap. With no service, list what is connected.

    Example: `wakeline connect ntfy`
    """
    operator = open_operator(context)
    if kind is None:
        _list(operator, as_json)
        return
    flows = {"telegram": _connect_telegram, "ntfy": _connect_ntfy}
    if kind.lower() not in flows:
        raise UsageError(f"Wakeline connects {' and '.join(flows)}. For other services there is `notify`.")
    address, sentences = flows[kind.lower()](operator.swarm, server, token)
    if as_json:
        say_json({"address": address, "notes": sentences})
    else:
        say("\n".join([_qr_code(address), address, "", *sentences]))


def disconnect(
    context: typer.Context,
    kind: Annotated[str, typer.Argument(metavar="telegram|ntfy")],
    person: Annotated[str | None, typer.Option(help="Only unpair the person with this id.")] = None,
) -> None:
    """End a channel, and forget its secret.

    Example: `wakeline disconnect ntfy`
    """
    for message in open_operator(context).channels.disconnect(kind, person):
        say(f"{message}\n")
    say(f"{person} is unpaired." if person else "Disconnected. Any message above had not been delivered.")


def _list(operator: "Operator", as_json: bool) -> None:
    views = operator.channels.list()
    if as_json:
        say_json({"channels": views})
    elif not views:
        say("Nothing is connected. Try `wakeline connect ntfy`, or `wakeline connect telegram`.")
    else:
        people = [", ".join(f"{name} ({person})" for person, name in view.people.items()) for view in views]
        rows = [(view.kind, view.server, who, view.problem or "ok") for view, who in zip(views, people, strict=True)]
        table(("CHANNEL", "SERVER", "PAIRED", "STATE"), rows)


def _connect_telegram(swarm: "Swarm", server: str | None, token: str | None) -> tuple[str, list[str]]:
    from wakeline.channels import connecting

    if token or not connecting.is_connected(swarm, "telegram"):
        question = "In Telegram, send /newbot to @BotFather. The bot's token"
        given = token if token not in (None, "-") else _ask_for_secret(question)
        connecting.connect_telegram(swarm, given or "", server)
    return connecting.pairing_link(swarm), [
        "Open that on your phone, and press Start. The bot answers with a test message.",
        f"The link pairs one person, within {connecting.PAIRING_MINUTES} minutes. Run this again for another.",
    ]


def _connect_ntfy(swarm: "Swarm", server: str | None, token: str | None) -> tuple[str, list[str]]:
    from wakeline.channels import connecting

    connecting.connect_ntfy(swarm, _ask_for_secret("The access token") if token == "-" else token, server)
    topic = connecting.topic(swarm)
    sentences = ["Subscribe to that in the ntfy app, where a test message was sent.", _ANYONE_CAN_ANSWER]
    return topic.url, sentences if topic.is_private else [*sentences, _NO_APPROVALS]


def _ask_for_secret(question: str) -> str:
    return str(typer.prompt(question, hide_input=True, err=True)) if sys.stdin.isatty() else sys.stdin.readline()


def _qr_code(address: str) -> str:
    import segno

    drawing = io.StringIO()
    segno.make_qr(address).terminal(drawing, compact=True)
    return drawing.getvalue()
