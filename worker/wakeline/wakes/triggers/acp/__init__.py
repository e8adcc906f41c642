"""The trigger for coding agents, on the Agent Client Protocol.

An episode starts the agent's program, resumes its conversation, and prompts it with the digest. `episode.py` tells that
story. The protocol's SDK and the MCP server are slow to import, so only a host that has such an agent imports them.
"""

from importlib import import_module

from wakeline import coding_agents
from wakeline.digests import select
from wakeline.settings import AgentSettings, Settings
from wakeline.wakes.triggers.acp.settings import AcpSettings
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode


class AcpTrigger:
    """Holds a conversation with a coding agent, and brings its requests for permission to the operator."""

    digest_chars = select.MOST_CHARS
    answers_for_tasks = True

    def __init__(self, agent: AgentSettings) -> None:
        self._settings = AcpSettings.of(agent)
        import_module(f"{__name__}.episode")  # now, so that the first wake does not wait for it

    def problem(self, rehearse_as: Settings | None = None) -> str | None:
        """Say whether the folder or the program is missing. In a rehearsal, also start it and set its mode."""
        from wakeline.wakes.triggers.acp.rehearsal import rehearse

        program = self._settings.acp[0]
        if problem := self._settings.problem_with(program):
            install_line = coding_agents.install_line(program) if self._settings.cwd.is_dir() else None
            return f"{problem} Install it with `{install_line}`." if install_line else problem
        return rehearse(self._settings, rehearse_as) if rehearse_as else None

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        """Prompt the agent until it has nothing more to do. All that it started is dead when this returns."""
        from wakeline.wakes.triggers.acp.episode import run

        if problem := self.problem():
            return EpisodeResult("cannot-start", problem)
        return self._settings.naming_a_full_disk(run(episode, self._settings), episode.swarm.settings.home)
