"""`wakeline token`."""

from typing import Annotated

import typer

from wakeline.cli.options import Json, open_swarm
from wakeline.cli.output import say, say_json, table
from wakeline.errors import NotFound
from wakeline.text import cite
from wakeline.timestamps import iso

app = typer.Typer(help="Bearer tokens for the HTTP API and the console.", no_args_is_help=True)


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
    from wakeline.store import tokens

    swarm = open_swarm(context)
    token, grant = tokens.create(swarm.store, swarm.address(agent), label)
    say_json({"token": token, "id": grant.id, "agent": grant.agent}) if as_json else say(token)


@app.command("list")
def list_tokens(context: typer.Context, as_json: Json = False) -> None:
    """List the tokens by id."""
    from wakeline.store import tokens

    rows = [(g.id, g.agent, iso(g.created_at), g.label) for g in tokens.grants(open_swarm(context).store)]
    if as_json:
        return say_json([dict(zip(("id", "agent", "createdAt", "label"), row, strict=True)) for row in rows])
    return table(("ID", "AGENT", "CREATED", "LABEL"), rows)


@app.command()
def revoke(
    context: typer.Context, which: Annotated[str, typer.Argument(metavar="ID|@AGENT")], as_json: Json = False
) -> None:
    """Revoke one token, or all of an agent's. It takes effect at once."""
    from wakeline.store import tokens
    from wakeline_contracts.addresses import canonical

    swarm = open_swarm(context)
    agent = swarm.policy.roster.agent(which) or canonical(which)
    ids = [grant.id for grant in tokens.grants(swarm.store) if which == grant.id or agent == grant.agent]
    if not ids:
        raise NotFound(f"No token matches {cite(which[:16])}; `wakeline token list` shows their ids.")
    tokens.revoke(swarm.store, ids)
    say_json({"revoked": ids}) if as_json else say(f"Revoked {', '.join(ids)}.")


@app.command("webhook-secret")
def webhook_secret(context: typer.Context, as_json: Json = False) -> None:
    """Print the secret that signs webhooks which have no `webhook_secret` of their own."""
    from wakeline.store import tokens

    secret = tokens.webhook_secret(open_swarm(context).store)
    say_json({"secret": secret}) if as_json else say(secret)
