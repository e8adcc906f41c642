"""What a trigger is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path

from wakeline.client.swarm import Swarm
from wakeline.rules.records import Ending
from wakeline.settings import AgentSettings
from wakeline.wakes.lease import LeaseRenewer
from wakeline_contracts.digest import Digest


@dataclass(frozen=True, slots=True)
class Run:
    swarm: Swarm
    trigger: AgentSettings
    digest: Digest
    renewer: LeaseRenewer
    folder: Path  # the episode's own, removed afterwards

    @property
    def outbox(self) -> Path:
        return self.folder / "outbox.jsonl"

    @property
    def is_operator(self) -> bool:
        return self.digest.agent == self.swarm.operator


@dataclass(frozen=True, slots=True)
class Result:
    ending: Ending
    error: str = ""
    exit_code: int | None = None
    output: str = ""
