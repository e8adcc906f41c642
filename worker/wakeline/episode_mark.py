"""The variable that says which episode a process is part of."""

import os

VARIABLE = "WAKELINE_EPISODE"


def of(agent: str, episode_id: str) -> str:
    """Return its value for an episode."""
    return f"{agent}/{episode_id}"


def own_agent() -> str | None:
    """Return whose episode this process is part of, if it is part of one."""
    return os.environ.get(VARIABLE, "").partition("/")[0] or None
