"""Answers the RQ jobs of some agents, with a thread for each episode."""

import threading
import time
from collections import deque

import structlog

from wakeline.client.swarm import Swarm
from wakeline.errors import Unreachable, WakelineError, WrongType
from wakeline.logs import log_bug
from wakeline.store import jobs
from wakeline.store.redis import health
from wakeline.wakes.episode import run_episode
from wakeline.wakes.shutdown import SAVING_TIME, Shutdown
from wakeline.wakes.slots import Slots
from wakeline.wakes.triggers.base import Trigger

log = structlog.get_logger()

_RETRY = 0.5
_STOP_CHECK = 0.25


class Lane:
    """Runs the episodes of some agents, at most `width` at a time."""

    def __init__(self, swarm: Swarm, shutdown: Shutdown) -> None:
        self._swarm = swarm
        self._shutdown = shutdown
        self._changed = threading.Condition()
        self._triggers: dict[str, Trigger] = {}
        self._serving_order: deque[str] = deque()
        self._slots = Slots()
        self._running: set[str] = set()
        self._rung_again: set[str] = set()  # while they were running
        self._connected = True

    def configure(self, triggers: dict[str, Trigger], width: int) -> None:
        with self._changed:
            self._triggers = triggers
            if set(triggers) != set(self._serving_order):
                self._serving_order = deque(triggers)
            self._slots.resize(width)
            self._changed.notify_all()

    def running(self) -> list[str]:
        with self._changed:
            return sorted(self._running)

    def run(self) -> None:
        """Start episodes until the shutdown drains, and return when the last has ended."""
        try:
            while not self._shutdown.is_draining:
                # The slot comes first. A job taken without one would wait here, while another host may be free.
                if self._await_slot() and (agent := self._next_agent()):
                    self._start(agent)
        except BaseException:
            self._shutdown.stop_episodes(SAVING_TIME)
            raise
        finally:
            with self._changed:
                self._changed.wait_for(lambda: not self._running)

    def _await_slot(self) -> bool:
        with self._changed:
            has_agents = self._changed.wait_for(lambda: bool(self._triggers), _STOP_CHECK)
        return has_agents and self._slots.await_free(_STOP_CHECK)

    def _next_agent(self) -> str | None:
        """Wait a while for a job, and return whose it is."""
        order = self._serving_order
        try:
            agent = self._take_job(order) if order else None
        except Unreachable as error:
            if self._connected:  # one warning for each outage
                log.warning("redis lost; retrying", cause=str(error))
            self._connected = False
            time.sleep(_RETRY)
            return None
        self._connected = True
        if agent:
            # Redis serves the first queue that has a job, so a busy agent at the front would starve the others.
            with self._changed:
                order.remove(agent)
                order.append(agent)
        return agent

    def _take_job(self, order: deque[str]) -> str | None:
        store = self._swarm.store
        try:
            return jobs.answer(store, order, lambda: self._shutdown.is_draining or order is not self._serving_order)
        except WrongType:
            # One key that is not a list fails the wait on all of the queues.
            health.set_aside_wrong_types(store, jobs.queue_types(store, order))
            return None

    def _start(self, agent: str) -> None:
        with self._changed:
            # After a sleep the worker may have given up an episode that is well. A claim from here would kill it.
            if agent in self._running:
                self._rung_again.add(agent)
                return
            self._running.add(agent)
        self._take_slot(agent)  # here, so that the next job is not taken for the same one
        threading.Thread(target=self._run_in_slot, args=(agent,), name=agent).start()

    def _take_slot(self, agent: str) -> None:
        """An episode that had waited for an approval may have taken the one that was free."""
        while not (self._slots.take(agent, _STOP_CHECK) or self._shutdown.is_draining):
            pass

    def _run_in_slot(self, agent: str) -> None:
        while True:
            self._take_slot(agent)
            self._run_episode(agent)
            with self._changed:
                if agent not in self._rung_again:
                    self._slots.give_back(agent)
                    self._running.remove(agent)
                    self._changed.notify_all()
                    return
                self._rung_again.remove(agent)

    def _run_episode(self, agent: str) -> None:
        trigger = self._triggers.get(agent)
        if trigger is None or self._shutdown.is_draining:
            return
        # Whatever goes wrong here, the episode is recovered or its lease runs out, and the worker tries again.
        try:
            run_episode(self._swarm, agent, trigger, self._shutdown, self._slots)
        except (WakelineError, OSError) as error:
            log.error("episode abandoned", agent=agent, cause=str(error))
        except Exception as error:
            log_bug(agent, error)
