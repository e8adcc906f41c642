"""The worker and the trigger host as parts of a process: how each starts, and how it takes new settings."""

import threading
from collections.abc import Sequence
from pathlib import Path

import structlog

from wakeline.client.swarm import Swarm
from wakeline.engine.worker import Worker
from wakeline.errors import UsageError
from wakeline.runtime.reloader import Apply
from wakeline.settings import AgentSettings, Settings
from wakeline.store.redis import acl
from wakeline.wakes.host import Host
from wakeline.wakes.shutdown import Shutdown
from wakeline.wakes.triggers import trigger_for

log = structlog.get_logger()


class WorkerPart:
    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm
        self._worker = Worker(swarm.store, swarm.settings.policy(), heartbeat_url=swarm.settings.heartbeat_url)

    def run(self, stop: threading.Event, *, burst: bool = False) -> None:
        self._worker.run(stop, burst=burst)

    def note_saved(self, saved: Settings) -> None:
        self._worker.policy.roster.saved = saved.policy().roster

    def prepare_reload(self, new: Settings) -> Apply:
        policy = new.policy()
        acl.check_user(self._swarm.store, policy.roster)
        return lambda: self._worker.reconfigure(policy, new.heartbeat_url)


class HostPart:
    """Serves the agents that are named, or all. A `command` stands in for one agent's trigger."""

    def __init__(
        self, swarm: Swarm, shutdown: Shutdown, names: Sequence[str] = (), command: Sequence[str] = ()
    ) -> None:
        self._swarm = swarm
        self._names = names
        self._command = list(command)
        self._triggers = self._chosen(swarm.settings)
        self._host = Host(swarm, self._triggers, shutdown)

    def run(self, stop: threading.Event) -> None:
        _log_problems(self._triggers)
        if self._triggers:
            log.info("triggers ready", agents=len(self._triggers))
        self._host.run(stop)

    def note_saved(self, saved: Settings) -> None:
        """A host refuses no names, so it has nothing to say of a file that waits."""

    def prepare_reload(self, new: Settings) -> Apply:
        triggers = self._chosen(new)
        _log_problems(triggers)
        return lambda: self._host.configure(triggers)

    def _chosen(self, settings: Settings) -> dict[str, AgentSettings]:
        configured = settings.triggers()
        if not self._names:
            return configured
        agents = [self._address(name, settings) for name in self._names]
        if self._command:
            known = settings.agents.get(agents[0], AgentSettings())
            given = AgentSettings(command=self._command, cwd=Path.cwd(), env=known.env, timeout=known.timeout)
            return {agents[0]: given}
        if missing := [agent for agent in agents if agent not in configured]:
            raise UsageError(f"{missing[0]} has no trigger; give it one in wakeline.toml, or a command after `--`.")
        return {agent: configured[agent] for agent in agents}

    def _address(self, name: str, settings: Settings) -> str:
        """This host's own file comes first, since in a reload it may be ahead of the worker's."""
        address = settings.policy().roster.agent(name)
        return address if address and address in settings.agents else self._swarm.address(name)


def _log_problems(triggers: dict[str, AgentSettings]) -> None:
    for agent, trigger in triggers.items():
        if problem := trigger_for(trigger).problem():
            log.warning("trigger cannot start", agent=agent, cause=problem)
