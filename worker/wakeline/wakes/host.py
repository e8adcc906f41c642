"""The trigger host: answers the RQ jobs of many agents from one process."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import structlog

from wakeline.client.swarm import Swarm
from wakeline.errors import Unreachable, WakelineError, WrongType
from wakeline.logs import log_bug
from wakeline.settings import AgentSettings
from wakeline.store import jobs
from wakeline.store.redis import health
from wakeline.wakes.episode import run_episode
from wakeline.wakes.triggers import trigger_for

log = structlog.get_logger()

RETRY = 0.5
"""Seconds between tries while Redis cannot be reached."""
_STOP_CHECK = 0.5


class Lane:
    """Runs the episodes of some agents, at most `width` at a time."""

    def __init__(self, swarm: Swarm, triggers: dict[str, AgentSettings], width: int) -> None:
        self._swarm = swarm
        self._triggers = {agent: trigger_for(settings) for agent, settings in triggers.items()}
        self._width = width
        self._free_slots = threading.Semaphore(width)
        self._serving_order = deque(triggers)
        self._connected = True

    def run(self, stop: threading.Event) -> None:
        """Run episodes until `stop` is set, which also ends those that are running."""
        with ThreadPoolExecutor(self._width) as pool:
            try:
                while not stop.is_set():
                    # The slot comes first. A job taken without one would wait here, while another host may be free.
                    if not self._free_slots.acquire(timeout=_STOP_CHECK):
                        continue
                    agent = self._next_agent(stop)
                    if agent:
                        pool.submit(self._run_in_slot, agent, stop)
                    else:
                        self._free_slots.release()
            finally:
                stop.set()  # leaving the pool waits for its episodes, so they must end even after an error here

    def _next_agent(self, stop: threading.Event) -> str | None:
        """Wait a while for a job, and return whose it is."""
        try:
            agent = self._take_job(stop)
        except Unreachable as error:
            if self._connected:  # one warning for each outage
                log.warning("redis lost; retrying", cause=str(error))
            self._connected = False
            stop.wait(RETRY)
            return None
        self._connected = True
        if agent:
            # Redis serves the first queue that has a job, so a busy agent at the front would starve the others.
            self._serving_order.remove(agent)
            self._serving_order.append(agent)
        return agent

    def _take_job(self, stop: threading.Event) -> str | None:
        store = self._swarm.store
        try:
            return jobs.answer(store, self._serving_order, stop.is_set)
        except WrongType:
            # One key that is not a list fails the wait on all of the queues.
            health.set_aside_wrong_types(store, jobs.queue_types(store, self._serving_order))
            return None

    def _run_in_slot(self, agent: str, stop: threading.Event) -> None:
        # Whatever goes wrong here, the lease runs out and the worker tries again.
        try:
            run_episode(self._swarm, agent, self._triggers[agent], stop)
        except (WakelineError, OSError) as error:
            log.error("episode abandoned", agent=agent, cause=str(error))
        except Exception as error:
            log_bug(agent, error)
        finally:
            self._free_slots.release()


def lanes(swarm: Swarm, triggers: dict[str, AgentSettings]) -> dict[str, Lane]:
    """Return the lanes that serve these agents, by a name for each one's thread.

    The operator has a lane of its own, so that busy agents can never keep a block from it.
    """
    operator = swarm.operator
    others = {agent: settings for agent, settings in triggers.items() if agent != operator}
    by_name = {}
    if others:
        by_name["triggers"] = Lane(swarm, others, width=swarm.settings.concurrency)
    if operator in triggers:
        by_name["operator's trigger"] = Lane(swarm, {operator: triggers[operator]}, width=1)
    return by_name
