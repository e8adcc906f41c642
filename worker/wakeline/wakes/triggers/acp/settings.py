"""The keys of an agent that has `acp`."""

from wakeline import coding_agents
from wakeline.settings import Settings
from wakeline.wakes.triggers.program import ProgramSettings


class AcpSettings(ProgramSettings):
    acp: list[str]
    mode: str | None = None

    def environment(self, host: Settings) -> dict[str, str]:
        return super().environment(host) | coding_agents.ENVIRONMENT
