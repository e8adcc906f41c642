"""What `wakeline` refuses inside an episode, so that an agent which may run it can still do no more than report."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from wakeline.episode_mark import own_agent
from wakeline.errors import UsageError

if TYPE_CHECKING:
    from wakeline.client.swarm import Swarm

# A new command is refused until it is listed here.
_FOR_AGENTS = frozenset(
    {"send", "assign", "start", "block", "answer", "done", "fail", "cancel", "retry", "mcp"}
    | {"inbox", "blocked", "tasks", "task", "agents", "status", "explain", "logs", "doctor"}
)
_FOR_THE_OPERATORS_PROGRAM = frozenset({"pause", "resume", "dead"})


def check_command(command: str) -> None:
    """A command that is only for the operator's own episodes is checked once the swarm is open."""
    if command not in _FOR_AGENTS | _FOR_THE_OPERATORS_PROGRAM:
        refuse(f"`wakeline {command}`")


def check_swarm(command: str, swarm: "Swarm") -> None:
    from wakeline.client.inside_episode import is_own_swarm

    own = own_agent()
    if own is None:
        return
    if "WAKELINE_REDIS_URL" not in os.environ:
        raise UsageError(f"In this episode of {own}, use the tools of the `wakeline` server in place of the command.")
    if not is_own_swarm(swarm.settings):
        refuse("Another swarm")
    if command in _FOR_THE_OPERATORS_PROGRAM and not swarm.is_operator(own):
        refuse(f"`wakeline {command}`")


def check_speaker(name: str | None, swarm: "Swarm") -> None:
    own = own_agent()
    if own and name and name != own and swarm.spelling(name) != swarm.spelling(own):
        raise UsageError(f"Inside its episode, `wakeline` speaks only as {own}; leave the name out.")


def check_reader(of_agent: str, swarm: "Swarm") -> None:
    """An agent's log holds its inbox."""
    own = own_agent()
    if own and not swarm.is_operator(own) and swarm.spelling(of_agent) != swarm.spelling(own):
        refuse("Another agent's log")


def check_file(file: Path) -> None:
    """An agent's own rules see what it reads through a pipe, but not what `wakeline` opens for it."""
    from wakeline.disks import temporary_folder

    if own_agent() is None:
        return
    workspace = Path(os.environ.get("WAKELINE_OUTBOX", os.devnull)).parent
    folders = [folder.resolve() for folder in (Path(os.environ.get("WAKELINE_CWD", "")), workspace, temporary_folder())]
    if not any(file.resolve().is_relative_to(folder) for folder in folders):
        raise UsageError(f"Inside an episode, {file} is outside the agent's folder; pipe it in, and give `-`.")


def refuse(what: str) -> None:
    """Raise UsageError if this is inside an episode."""
    if own := own_agent():
        raise UsageError(
            f"{what} is not for an episode of {own}. If you need it, ask the operator with `wakeline block`."
        )
