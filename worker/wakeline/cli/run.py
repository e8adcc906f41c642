"""Commands that run something, or set it up."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from wakeline.cli.options import load_settings, open_swarm
from wakeline.cli.output import say
from wakeline.errors import UsageError

Host = Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")]
Port = Annotated[int | None, typer.Option(help="The port to listen on. Default: 8425.")]
Concurrency = Annotated[int | None, typer.Option(help="How many episodes may run at once. Default: 8.")]


def up(context: typer.Context, host: Host = None, port: Port = None, concurrency: Concurrency = None) -> None:
    """Run everything on this machine: a private Redis unless one is named, the worker, the triggers, the console."""
    from wakeline.runtime.up import run_everything

    run_everything(load_settings(context, http_host=host, http_port=port, concurrency=concurrency))


def demo() -> None:
    """Tell a short story on throwaway data."""
    from wakeline.runtime.demo import tell

    tell()


def init(
    context: typer.Context, force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False
) -> None:
    """Write a commented wakeline.toml, with presets for Claude Code, Codex and Gemini CLI."""
    import os

    path = Path(context.obj["config"] or os.environ.get("WAKELINE_CONFIG") or "wakeline.toml")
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
    """Run the worker alone. More than one may run: the others stand by."""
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

    words = words or []
    # The parser drops the `--`, so the command's length is read from the arguments as typed.
    length = len(sys.argv) - sys.argv.index("--") - 1 if "--" in sys.argv else 0
    swarm = open_swarm(context, concurrency=concurrency)
    triggers = chosen_triggers(swarm, words[: len(words) - length], words[len(words) - length :])
    run_services(trigger_services(swarm, triggers))


def serve(context: typer.Context, host: Host = None, port: Port = None) -> None:
    """Serve the HTTP API, MCP, the A2A endpoint, the metrics and the console."""
    from wakeline.runtime.services import check_store, listen, run_services, web_service

    swarm = open_swarm(context, http_host=host, http_port=port)
    check_store(swarm)
    listener, url = listen(swarm.settings)
    say(f"Serving {url}. Sign in with a token from `wakeline token create @operator`.")
    run_services({"web": web_service(swarm, listener)})


def mcp(context: typer.Context) -> None:
    """Serve MCP on standard input and output, as the agent in WAKELINE_AGENT.

    Example: `claude mcp add wakeline -e WAKELINE_AGENT=@builder -- wakeline mcp`
    """
    from wakeline.client.aio import AsyncClient
    from wakeline.mcp.server import serve_stdio

    serve_stdio(AsyncClient(swarm=open_swarm(context), vouch=True))
