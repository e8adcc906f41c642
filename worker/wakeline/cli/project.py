"""Commands about a project's settings file and its home."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wakeline import defaults
from wakeline.cli import exits, first_settings
from wakeline.cli.options import Json, load_settings, open_operator
from wakeline.cli.output import indented, say, say_json, table
from wakeline.errors import UsageError

if TYPE_CHECKING:
    from wakeline.client.operator.processes import Reloaded


def init(
    context: typer.Context, force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False
) -> None:
    """Write a wakeline.toml, with an entry for each of Claude Code, Codex and Gemini CLI that is installed.

    Example: `wakeline init`
    """
    path = Path(context.obj["config"] or os.environ.get("WAKELINE_CONFIG") or defaults.CONFIG_FILE)
    if path.exists() and not force:
        raise UsageError(f"{path} already exists; --force replaces it.")
    found = first_settings.installed_agents()
    try:
        path.touch(0o600)  # it will hold webhook URLs
        path.write_text(first_settings.text_for(found), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    say(f"Wrote {path}." if found else f"Wrote {path}. It found no coding agent, so list yours in it.")
    for each in found:
        adapter = "" if each.has_adapter else f". Its adapter is missing: {each.agent.install_line}"
        say(f"  @{each.name} is {each.agent.name}{adapter}")
    say("Run `wakeline up`, or `wakeline reload` if it is up. Then `wakeline doctor` tries each agent.")


def reload(context: typer.Context, as_json: Json = False) -> None:
    """Apply wakeline.toml to the running swarm, and print what changed. Running episodes go on.

    Example: `wakeline reload`
    """
    try:
        operator = open_operator(context)
    except UsageError as error:
        raise UsageError(f"{error} The old settings stay.") from None
    answers = operator.processes.reload()
    if as_json:
        say_json(answers)
    else:
        for answer in answers:
            _say_reloaded(answer)
    if any(answer.error for answer in answers):
        raise typer.Exit(exits.USAGE)


def home(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="List every project's home.")] = False,
    former: Annotated[
        Path | None, typer.Option("--reclaim", metavar="FOLDER", help="Take back the data of this former place.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the folder that holds this project's private Redis.

    Example: `wakeline home`, or after a move: `wakeline home --reclaim ~/old/shop`
    """
    from wakeline import projects

    if everything:
        rows = [
            {"project": project.label, "swarm": swarm, "home": str(each), "exists": project.exists}
            for each in projects.homes()
            for swarm, project in projects.owners(each).items()
        ]
        if as_json:
            say_json(rows)
        else:
            cells = [(row["project"], row["swarm"], row["home"], "" if row["exists"] else "gone") for row in rows]
            table(("PROJECT", "SWARM", "HOME", ""), cells)
        return

    settings = load_settings(context)
    folder = settings.home
    if former:
        if settings.project is None:
            raise UsageError("There is no wakeline.toml here; run this in the project's new folder.")
        folder = projects.reclaim(projects.named_by(former), settings.project, settings.home)
        say("This project has that data again. Start `wakeline up`, or restart it.", error=True)
    if as_json:
        say_json({"home": str(folder)})
    else:
        say(str(folder))


def _say_reloaded(answer: "Reloaded") -> None:
    process = f"`wakeline {answer.role}` on {answer.host} (pid {answer.pid})"
    if answer.error:
        say(f"{process} keeps its old settings.\n{indented(answer.error)}", colour="red")
        return
    if answer.config is None:
        say(f"{process} was started with no settings file, and finds none in its folder.", colour="yellow")
        return
    say(f"{process} reloaded {answer.config}", bold=True)
    say(indented("\n".join(answer.changes) or "Nothing changed."))
    if answer.needs_restart:
        say(indented(f"Only a restart applies {', '.join(answer.needs_restart)}."), colour="yellow")
