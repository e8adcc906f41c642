"""Finds what would keep a trigger from starting, without running it."""

from wakeline.settings import AgentSettings
from wakeline.wakes.triggers import trigger_for


def problem_with(agent: AgentSettings) -> str | None:
    """Say what would keep the agent's trigger from starting, if anything."""
    return trigger_for(agent).problem()
