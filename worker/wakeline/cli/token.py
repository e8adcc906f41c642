"""`wakeline token`."""

from typing import Annotated

import typer

from wakeline.cli.options import Json, open_operator
from wakeline.cli.output import iso_time, say, say_json, table

app = typer.Typer(
    help="Bearer tokens for the HTTP API and the console.\n\nExample: `wakeline token create @builder`",
    no_args_is_help=True,
)


@app.command()
def create(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help="Whom the token speaks as. The operator's opens the console.")],
    label: Annotated[str, typer.Option(help="A note, to tell tokens apart.")] = "",
    as_json: Json = False,
) -> None:
    """Make a token and print it. It cannot be shown again.

    Example: `TOKEN=$(wakeline token create @builder)`
    """
    new = open_operator(context).tokens.create(agent, label)
    if as_json:
        say_json({"token": new.token, "id": new.id, "agent": new.agent})
    else:
        say(new.token)


@app.command("list")
def list_tokens(context: typer.Context, as_json: Json = False) -> None:
    """List the tokens by id.

    Example: `wakeline token list`
    """
    rows = [
        {
            "id": token.id,
            "agent": token.agent,
            "createdAt": iso_time(token.created_at),
            "label": token.label,
            "expiresAt": token.expires_at and iso_time(token.expires_at),
        }
        for token in open_operator(context).tokens.list()
    ]
    if as_json:
        say_json(rows)
    else:
        table(("ID", "AGENT", "CREATED", "LABEL", "EXPIRES"), ([cell or "" for cell in row.values()] for row in rows))


@app.command()
def revoke(
    context: typer.Context, which: Annotated[str, typer.Argument(metavar="ID|@AGENT")], as_json: Json = False
) -> None:
    """Revoke one token, or all of an agent's. It takes effect at once.

    Example: `wakeline token revoke @builder`
    """
    ids = open_operator(context).tokens.revoke(which)
    if as_json:
        say_json({"revoked": ids})
    else:
        say(f"Revoked {', '.join(ids)}.")


@app.command("webhook-secret")
def webhook_secret(context: typer.Context, as_json: Json = False) -> None:
    """Print the secret that signs webhooks which have no `webhook_secret` of their own.

    Example: `SECRET=$(wakeline token webhook-secret)`
    """
    secret = open_operator(context).tokens.webhook_secret()
    if as_json:
        say_json({"secret": secret})
    else:
        say(secret)
