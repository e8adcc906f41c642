"""The trigger host: runs many agents' episodes from one process, and stops without losing their work."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import structlog

from wakeline.channels.service import Service
from wakeline.client.operator import Operator
from wakeline.client.swarm import Swarm
from wakeline.errors import WakelineError
from wakeline.settings import AgentSettings
from wakeline.wakes.closing import close_abandoned
from wakeline.wakes.lane import Lane
from wakeline.wakes.shutdown import SAVING_TIME, SHORT_GRACE, Shutdown
from wakeline.wakes.triggers import trigger_for
from wakeline.wakes.triggers.a2a import follow_remote_tasks
from wakeline.wakes.triggers.channels_only import ChannelsOnly

log = structlog.get_logger()

_TICK = 0.2
_RECOVER_EVERY = 2.0
_OPERATORS_TIME = 10.0


class Host:
    """The operator has a lane of its own, so that busy agents can never keep a block from it. It also stops last."""

    def __init__(self, swarm: Swarm, triggers: dict[str, AgentSettings], shutdown: Shutdown | None = None) -> None:
        self._swarm = swarm
        self._shutdown = shutdown or Shutdown()
        self._operators_shutdown = Shutdown()
        self._agents_lane = Lane(swarm, self._shutdown)
        self._operators_lane = Lane(swarm, self._operators_shutdown)
        self._serves_operator = False
        self._channels_stand_in = False  # for a trigger that the operator does not have
        self._configuring = threading.RLock()
        self.configure(triggers)

    def configure(self, triggers: dict[str, AgentSettings]) -> None:
        """Serve these agents from now on. Running episodes go on as they began."""
        with self._configuring:
            self._triggers = triggers
            others = {agent: trigger_for(settings) for agent, settings in triggers.items()}
            # This host's own file comes first, since in a reload it may be ahead of the worker's.
            operator = self._swarm.settings.operator
            if (triggers or self._channels_stand_in) and operator not in triggers:
                operator = self._swarm.operator
            operators = {operator: others.pop(operator)} if operator in others else {}
            if self._channels_stand_in and not operators:
                operators = {operator: ChannelsOnly()}
            self._agents_lane.configure(others, width=self._swarm.settings.concurrency)
            self._operators_lane.configure(operators, width=1)
            self._serves_operator = bool(operators)

    def _note_channels(self, stand_in: bool) -> None:
        with self._configuring:
            self._channels_stand_in = stand_in
            self.configure(self._triggers)

    def run(self, stop: threading.Event) -> None:
        """Run episodes until the shutdown has run its course. Setting `stop` stops them as SIGTERM would."""
        with ThreadPoolExecutor() as pool:
            agents, operator = pool.submit(self._agents_lane.run), pool.submit(self._operators_lane.run)
            stop_services = threading.Event()
            channels = pool.submit(Service(self._swarm, self._note_channels).run, stop_services)
            following = pool.submit(follow_remote_tasks, self._swarm, lambda: self._triggers, stop_services)
            parts = (agents, operator, channels, following)
            try:
                recover_at, awaited = 0.0, None
                while not any(part.done() for part in parts):
                    if stop.is_set():
                        self._shutdown.stop_episodes(SAVING_TIME)
                    if self._shutdown.is_draining:
                        awaited = self._say_whom_it_awaits(awaited)
                    elif time.monotonic() > recover_at:
                        self._recover()
                        recover_at = time.monotonic() + _RECOVER_EVERY
                    time.sleep(_TICK)
                if self._serves_operator and not (stop.is_set() or operator.done()):
                    self._let_the_operator_hear()
            finally:
                # Leaving the pool waits for the episodes, so they must end even after an error here.
                self._shutdown.stop_episodes(SAVING_TIME)
                self._operators_shutdown.stop_episodes(SHORT_GRACE)
                stop_services.set()
        for part in parts:
            part.result()

    def _recover(self) -> None:
        """An outbox must not wait for its agent's next episode, since the block in it may be why there is none."""
        with suppress(WakelineError, OSError):  # the lanes meet the same, and say so
            close_abandoned(self._swarm)

    def _say_whom_it_awaits(self, said: str | None) -> str | None:
        agents = ", ".join(self._agents_lane.running())
        if not agents:
            return said
        if self._shutdown.is_stopping:
            news = f"stopping {agents}"
        else:
            news = f"waiting for {agents} to finish; nothing new starts, and a second Ctrl-C stops them"
        if news != said:
            log.warning(news)
        return news

    def _let_the_operator_hear(self) -> None:
        """The last thing that an agent said may have been a block."""
        operator = Operator(swarm=self._swarm)
        deadline = time.monotonic() + _OPERATORS_TIME
        with suppress(WakelineError):
            while time.monotonic() < deadline:
                time.sleep(_TICK)
                status = operator.stats.status()
                standing = operator.agents.explain(self._swarm.operator, episodes=1).standing
                if not (status.worker_alive and (status.backlog or standing in ("due", "running"))):
                    return
