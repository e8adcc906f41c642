"""Commands that run something."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wakeline import defaults
from wakeline.cli.options import Json, load_settings, open_client, open_operator, say_default_homes_project
from wakeline.cli.output import say, say_json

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

    settings, load = _settle_in(context, http_host=host, http_port=port, concurrency=concurrency)
    run_everything(settings, load, serve_web=_serve_web, announce=partial(_say_started, settings))


def demo() -> None:
    """Tell a short story on throwaway data.

    Example: `wakeline demo`
    """
    from wakeline.cli.demo import tell

    tell()


def worker(
    context: typer.Context, burst: Annotated[bool, typer.Option("--burst", help="Exit when intake is empty.")] = False
) -> None:
    """Run the worker alone. More than one may run: the others stand by.

    Example: `wakeline worker --redis-url redis://localhost:6379`
    """
    from wakeline.runtime.alone import run_worker

    run_worker(*_settle_in(context), burst=burst)


def trigger(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[AGENT...] [-- COMMAND...]")] = None,
    concurrency: Concurrency = None,
) -> None:
    """Run agents' episodes on this host: all in wakeline.toml, those named, or one with the command after `--`.

    Example: `wakeline trigger @builder -- claude -p`
    """
    from wakeline.runtime.alone import run_triggers

    names, command = _split_at_dashes(words or [])
    run_triggers(*_settle_in(context, concurrency=concurrency), names, command)


def serve(context: typer.Context, host: Host = None, port: Port = None) -> None:
    """Serve the HTTP API, MCP, the A2A endpoint, the metrics and the console.

    Example: `wakeline serve --port 8500`
    """
    from wakeline.runtime.alone import run_server

    def announce(url: str) -> None:
        _say_if_read(f"Serving {url}. `wakeline console` prints a link that signs you in.")

    run_server(*_settle_in(context, http_host=host, http_port=port), serve_web=_serve_web, announce=announce)


def console(context: typer.Context, as_json: Json = False) -> None:
    """Print a link that signs you in to the console. It expires in 10 minutes.

    Example: `wakeline console`
    """
    operator = open_operator(context)
    link = operator.tokens.sign_in_link(operator.processes.console_url())
    if as_json:
        say_json({"link": link})
    else:
        say(link)


def mcp(context: typer.Context) -> None:
    """Serve MCP on standard input and output, as the agent in WAKELINE_AGENT.

    Example: `claude mcp add wakeline -e WAKELINE_AGENT=@builder -- wakeline mcp`
    """
    from wakeline.client.aio import AsyncClient
    from wakeline.mcp.server import serve_stdio

    client = open_client(context, None, wait=0, default=None)
    serve_stdio(AsyncClient(client.agent, swarm=client.swarm, vouch=True))


def _settle_in(context: typer.Context, **flags: Any) -> tuple["Settings", Callable[[], "Settings"]]:
    """Give the project its home. Returns the settings, and the function that reads them again."""
    from wakeline.runtime.homes import claim_home

    load = partial(load_settings, context, **flags)
    settings, news = claim_home(load)
    say_default_homes_project(settings)
    for sentence in news:
        _say_if_read(sentence, colour="yellow", error=True)
    return settings, load


def _say_started(settings: "Settings", started: "Started") -> None:
    triggers = list(settings.triggers())
    _say_if_read(f"Wakeline is up: swarm {settings.swarm}, operator {settings.operator}. Ctrl-C stops it.", bold=True)
    _say_if_read(
        f"  Redis     {started.redis}\n"
        f"  Console   {started.sign_in_link} (for 10 min; then `wakeline console`)\n"
        f"  Triggers  {', '.join(triggers[:_TRIGGERS_NAMED]) or 'none; `wakeline init` starts a list of agents'}"
    )
    if started.warning:
        _say_if_read(f"  {started.warning}", colour="yellow")
    if started.channels:
        _say_if_read(f"  Channels  {', '.join(started.channels)}")
    elif settings.operator not in triggers:
        warning = "  The operator has no trigger, so no block reaches your phone. Try `wakeline connect ntfy`."
        _say_if_read(warning, colour="yellow")


def _say_if_read(text: str, **style: Any) -> None:
    with suppress(OSError):  # the work goes on, even if whatever took the output has gone
        say(text, **style)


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
