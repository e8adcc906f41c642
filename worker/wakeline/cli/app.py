"""Puts the commands together."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from wakeline.cli import dead, look, run, send, speak, steer, token

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Run": [run.up, run.demo, run.init, run.worker, run.trigger, run.serve, run.mcp],
    "Speak": [
        send.send,
        speak.assign,
        speak.start,
        speak.block,
        speak.answer,
        speak.done,
        speak.fail,
        speak.cancel,
        speak.retry,
    ],
    "Look": [look.inbox, look.blocked, look.task, look.status, look.explain, look.doctor],
    "Steer": [steer.pause, steer.resume],
}
_EXITS = "Exit codes: 0 done, 1 refused or not found, 2 wrong usage, 3 Redis unreachable, 4 queued with no answer."


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"wakeline {version('wakeline')}")
        raise typer.Exit


def _options(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(help="The wakeline.toml to read.")] = None,
    redis_url: Annotated[str | None, typer.Option(help="The Redis server; without one, the private one.")] = None,
    swarm: Annotated[str | None, typer.Option(help="The swarm's name.")] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Wakes only the agents who can act. Start with `wakeline demo`."""
    context.obj = {"config": config, "redis_url": redis_url, "swarm": swarm}


def build() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        epilog=_EXITS,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # they would print local variables, and with them secrets
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, commands in _PANELS.items():
        for command in commands:
            app.command(rich_help_panel=panel)(command)
    app.add_typer(dead.app, name="dead", rich_help_panel="Steer")
    app.add_typer(token.app, name="token", rich_help_panel="Steer")
    return app
