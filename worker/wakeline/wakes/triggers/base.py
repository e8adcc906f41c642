"""What a trigger is, what it is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from wakeline.client.swarm import Swarm
from wakeline.digests import chat, prompt
from wakeline.settings import AgentSettings, Settings
from wakeline.store.leases import Claim
from wakeline.wakes.episode_log import EpisodeLog
from wakeline.wakes.folder import EpisodeFolder
from wakeline.wakes.lease import LeaseRenewer
from wakeline.wakes.result import EpisodeResult as EpisodeResult
from wakeline.wakes.shutdown import Shutdown
from wakeline.wakes.slots import Slots
from wakeline_contracts.digest import Digest

T = TypeVar("T")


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
    slots: Slots  # its agent holds one
    tasks_given: list[str]  # on which it owes a report

    @property
    def agent(self) -> str:
        """Its agent's present name, which a reload may have changed. It may need Redis."""
        return self.swarm.spelling(self.claim.agent) or self.claim.agent

    def outwait(self, step: Callable[[], T]) -> T:
        return self.shutdown.outwait(step)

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


class Trigger(Protocol):
    """One agent's way of being woken. Whatever differs between kinds of trigger is here."""

    digest_chars: int
    """How much text one digest may hold."""

    answers_for_tasks: bool
    """Whether the agent's work is over when `run` returns, so that its silence on a task it was given is reported."""

    def problem(self, rehearse_as: Settings | None = None) -> str | None:
        """Say what would keep the trigger from starting, without waking its agent.

        Given a host's settings, it may also start a program in order to find out.
        """

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        """Deliver the episode's digest, and wait for the outcome. A failure is returned, not raised."""


class TriggerSettings(BaseModel):
    """The base of each kind's settings: those of an agent's keys that the kind reads, with the kind's defaults."""

    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True, hide_input_in_errors=True)

    @classmethod
    def of(cls, agent: AgentSettings) -> Self:
        """Take this kind's keys from an agent's section."""
        return cls.model_validate(agent.model_dump(exclude_none=True))
