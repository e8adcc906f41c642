"""Finds what would keep a trigger from starting, without running it."""

import shutil

from wakeline.settings import AgentSettings
from wakeline.wakes.triggers.command import search_path


def problem_with(trigger: AgentSettings) -> str | None:
    if trigger.command:
        program = trigger.command[0]
        if trigger.cwd and not trigger.cwd.is_dir():
            return f"Its folder {trigger.cwd} does not exist."
        located = str(trigger.cwd / program) if trigger.cwd and "/" in program else program
        if not shutil.which(located, path=search_path(trigger.env)):
            return f"Its command {program} is not found or cannot be run."
    if trigger.notify:
        from wakeline.wakes.triggers import notify  # slow to import

        return notify.problem_with(trigger.notify)
    return None
