"""Puts the commands together."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from wakeline.cli import (
    approve,
    connect,
    dead,
    explain,
    inside_episode,
    listings,
    logs,
    look,
    project,
    run,
    send,
    speak,
    steer,
    token,
)

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Run": [run.up, run.demo, project.init, project.home, run.console, run.worker, run.trigger, run.serve, run.mcp],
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
    "Look": [
        look.inbox,
        look.blocked,
        listings.tasks,
        look.task,
        listings.agents,
        look.status,
        explain.explain,
        logs.logs,
        look.doctor,
    ],
    "Steer": [
        approve.allow,
        approve.deny,
        steer.pause,
        steer.resume,
        project.reload,
        connect.connect,
        connect.disconnect,
    ],
}
_EXITS = "Exit codes: 0 done, 1 refused or not found, 2 wrong usage, 3 Redis unreachable, 4 queued with no answer."
_SHARED_OPTIONS = ("config", "redis_url", "swarm")


class _Wakeline(TyperGroup):
    """Gives every command below it the options that say which swarm is meant, so that they work in any place.

    They are real options of each command, so the parser itself tells them from values and from the words after `--`.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        shared = [
            option for option in self.params if isinstance(option, TyperOption) and option.name in _SHARED_OPTIONS
        ]
        _add_below(self, [_for_subcommands(option) for option in shared])


def _for_subcommands(option: TyperOption) -> TyperOption:
    twin = copy(option)
    twin.expose_value = False  # the command's function does not take it
    twin.callback = _remember
    twin.rich_help_panel = "Which swarm"
    return twin


def _remember(context: Any, option: Any, value: object) -> None:
    if value is not None:
        context.ensure_object(dict)[option.name] = value


def _add_below(group: TyperGroup, options: list[TyperOption]) -> None:
    for command in group.commands.values():
        command.params = [*command.params, *options]
        if isinstance(command, TyperGroup):
            _add_below(command, options)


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
    """Wakes only the agents who can act. Start with `wakeline demo`.

    Example: `wakeline tasks --swarm staging`
    """
    context.obj = {"config": config, "redis_url": redis_url, "swarm": swarm}
    inside_episode.check_command(context.invoked_subcommand or "")


def build() -> typer.Typer:
    app = typer.Typer(
        cls=_Wakeline,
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
