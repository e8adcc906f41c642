"""Commands that run something, or set it up."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline import defaults
from wakeline.cli.options import load_settings, open_swarm
from wakeline.cli.output import say
from wakeline.errors import UsageError

if TYPE_CHECKING:
    import socket
    import threading

    from wakeline.client.swarm import Swarm
    from wakeline.runtime.up import Started
    from wakeline.settings import Settings

Host = Annotated[str | None, typer.Option(help=f"The address to listen on. Default: {defaults.HTTP_HOST}.")]
Port = Annotated[int | None, typer.Option(help=f"The port to listen on. Default: {defaults.HTTP_PORT}.")]
Concurrency = Annotated[
    int | None, typer.Option(help=f"How many episodes may run at once. Default: {defaults.CONCURRENCY}.")
]

_TRIGGERS_NAMED = 12


def up(context: typer.Context, host: Host = None, port: Port = None, concurrency: Concurrency = None) -> None:
    """Run everything on this machine: a private Redis unless one is named, the worker, the triggers, the console.

    Example: `wakeline up --port 8500`
    """
    from wakeline.runtime.up import run_everything

    settings = load_settings(context, http_host=host, http_port=port, concurrency=concurrency)
    run_everything(settings, serve_web=_serve_web, announce=partial(_say_started, settings))


def demo() -> None:
    """Tell a short story on throwaway data.

    Example: `wakeline demo`
    """
    from wakeline.cli.demo import tell

    tell()


def init(
    context: typer.Context, force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False
) -> None:
    """Write a commented wakeline.toml, with presets for Claude Code, Codex and Gemini CLI.

    Example: `wakeline init`
    """
    path = Path(context.obj["config"] or os.environ.get("WAKELINE_CONFIG") or defaults.CONFIG_FILE)
    if path.exists() and not force:
        raise UsageError(f"{path} already exists; --force replaces it.")
    try:
        path.touch(0o600)  # it will hold webhook URLs
        path.write_bytes(Path(__file__).with_name("template.toml").read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    say(f"Wrote {path}. List your agents in it, then run `wakeline up`.")


def worker(
    context: typer.Context, burst: Annotated[bool, typer.Option("--burst", help="Exit when intake is empty.")] = False
) -> None:
    """Run the worker alone. More than one may run: the others stand by.

    Example: `wakeline worker --redis-url redis://localhost:6379`
    """
    from wakeline.runtime.services import run_services, worker_service

    run_services({"worker": worker_service(open_swarm(context), burst=burst)})


def trigger(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[AGENT...] [-- COMMAND...]")] = None,
    concurrency: Concurrency = None,
) -> None:
    """Run agents' episodes on this host: all in wakeline.toml, those named, or one with the command after `--`.

    Example: `wakeline trigger @builder -- claude -p`
    """
    from wakeline.runtime.services import chosen_triggers, run_services, trigger_services

    names, command = _split_at_dashes(words or [])
    swarm = open_swarm(context, concurrency=concurrency)
    triggers = chosen_triggers(swarm, names, command)
    run_services(trigger_services(swarm, triggers))


def serve(context: typer.Context, host: Host = None, port: Port = None) -> None:
    """Serve the HTTP API, MCP, the A2A endpoint, the metrics and the console.

    Example: `wakeline serve --port 8500`
    """
    from wakeline.runtime.services import check_store, listen, run_services

    swarm = open_swarm(context, http_host=host, http_port=port)
    check_store(swarm)
    listener = listen(swarm.settings)
    say(f"Serving {listener.url}. Sign in with a token from `wakeline token create @operator`.")
    run_services({"web": partial(_serve_web, swarm, listener.socket)})


def mcp(context: typer.Context) -> None:
    """Serve MCP on standard input and output, as the agent in WAKELINE_AGENT.

    Example: `claude mcp add wakeline -e WAKELINE_AGENT=@builder -- wakeline mcp`
    """
    from wakeline.client.aio import AsyncClient
    from wakeline.mcp.server import serve_stdio

    serve_stdio(AsyncClient(swarm=open_swarm(context), vouch=True))


def _say_started(settings: "Settings", started: "Started") -> None:
    triggers = list(settings.triggers())
    say(f"Wakeline is up: swarm {settings.swarm}, operator {settings.operator}. Ctrl-C stops it.", bold=True)
    say(f"  Redis     {started.redis}")
    say(f"  Console   {started.sign_in_link}")
    say(f"  Triggers  {', '.join(triggers[:_TRIGGERS_NAMED]) or 'none; `wakeline init` starts a list of agents'}")
    if settings.operator not in triggers:
        say("  The operator has no trigger: blocks show only in the console and `wakeline blocked`.", colour="yellow")


def _serve_web(swarm: "Swarm", listener: "socket.socket", stop: "threading.Event") -> None:
    from wakeline.web import app  # in the server's own thread: it is slow to import, and the worker need not wait

    app.serve(swarm, listener, stop)


def _split_at_dashes(words: list[str]) -> tuple[list[str], list[str]]:
    """Return the words before `--` and those after. The parser drops it, so it is found in the arguments as typed."""
    if "--" not in sys.argv:
        return words, []
    command = sys.argv[sys.argv.index("--") + 1 :]
    cut = len(words) - len(command)
    return words[:cut], words[cut:]
