"""The keys of an agent that has `acp`."""

from wakeline.wakes.triggers.program import ProgramSettings


class AcpSettings(ProgramSettings):
    acp: list[str]
    mode: str | None = None
