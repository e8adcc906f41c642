"""What a trigger is, what it is given, and what it gives back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from pydantic import BaseModel, ConfigDict

from wakeline.client.swarm import Swarm
from wakeline.digests import chat, prompt
from wakeline.rules.records import Ending
from wakeline.settings import AgentSettings
from wakeline.store.leases import Claim
from wakeline.wakes.episode_log import EpisodeLog
from wakeline.wakes.folder import EpisodeFolder
from wakeline.wakes.lease import LeaseRenewer
from wakeline.wakes.shutdown import Shutdown
from wakeline_contracts.digest import Digest


@dataclass(frozen=True, slots=True)
class RunningEpisode:
    """An episode that holds its lease and has a digest to deliver."""

    swarm: Swarm
    claim: Claim
    digest: Digest
    lease: LeaseRenewer
    shutdown: Shutdown
    folder: EpisodeFolder  # if the trigger creates it, its outbox is sent as the agent afterwards
    log: EpisodeLog

    @property
    def stop_request(self) -> str | None:
        """Why someone wants the episode stopped, if anyone does. Stopping for that is no failure."""
        if self.lease.kill_requested:
            return "It was stopped by `wakeline pause --kill`."
        if self.shutdown.is_stopping:
            return "Its trigger was shut down."
        return None

    def digest_text(self, *, outbox: Path | None = None) -> str:
        """Return the digest as its reader needs it: a chat message for the operator, or a prompt for anyone else."""
        if self.digest.agent == self.swarm.operator:
            return chat.render(self.digest, self.swarm.settings.console_url)
        return prompt.render(self.digest, outbox=outbox)


@dataclass(frozen=True, slots=True)
class EpisodeResult:
    """How a trigger's run ended. Only `succeeded` acknowledges the digest's pings."""

    ending: Ending
    error: str = ""  # a sentence for the operator, so it must hold no secret
    exit_code: int | None = None
    output: str = ""  # the end of what a command printed
    timed_out: bool = False


class Trigger(Protocol):
    """One agent's way of being woken. Whatever differs between kinds of trigger is here."""

    digest_chars: int
    """How much text one digest may hold."""

    answers_for_tasks: bool
    """Whether the agent's work is over when `run` returns, so that its silence on a task it was given is reported."""

    def problem(self) -> str | None:
        """Say what would keep the trigger from starting, without running it."""

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        """Deliver the episode's digest, and wait for the outcome. A failure is returned, not raised."""


class TriggerSettings(BaseModel):
    """The base of each kind's settings: those of an agent's keys that the kind reads, with the kind's defaults."""

    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True, hide_input_in_errors=True)

    @classmethod
    def of(cls, agent: AgentSettings) -> Self:
        """Take this kind's keys from an agent's section."""
        return cls.model_validate(agent.model_dump(exclude_none=True))
