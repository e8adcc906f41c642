"""The trigger host: answers the RQ jobs of many agents from one process."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import structlog

from wakeline.client.swarm import Swarm
from wakeline.errors import Unreachable, WakelineError, WrongType
from wakeline.logs import log_bug
from wakeline.settings import AgentSettings
from wakeline.store import jobs, meta
from wakeline.wakes.episode import run_episode

log = structlog.get_logger()

RETRY = 0.5


def lanes(swarm: Swarm, triggers: dict[str, AgentSettings]) -> dict[str, "Lane"]:
    """The operator has a lane of its own, so that busy agents can never keep a block from it."""
    operator = swarm.operator
    agents = {agent: trigger for agent, trigger in triggers.items() if agent != operator}
    found = {"triggers": Lane(swarm, agents, swarm.settings.concurrency)} if agents else {}
    if operator in triggers:
        found["operator's trigger"] = Lane(swarm, {operator: triggers[operator]}, 1)
    return found


class Lane:
    def __init__(self, swarm: Swarm, triggers: dict[str, AgentSettings], width: int) -> None:
        self._swarm = swarm
        self._triggers = triggers
        self._width = width
        self._free = threading.Semaphore(width)
        self._order = deque(triggers)
        self._connected = True

    def run(self, stop: threading.Event) -> None:
        """Run episodes until `stop` is set, which also ends those that are running."""
        with ThreadPoolExecutor(self._width) as pool:
            try:
                while not stop.is_set():
                    # No job is taken without a free slot: another host may have one.
                    if not self._free.acquire(timeout=RETRY):
                        continue
                    if agent := self._next_job(stop):
                        pool.submit(self._episode, agent, stop)
                    else:
                        self._free.release()
            finally:
                stop.set()

    def _next_job(self, stop: threading.Event) -> str | None:
        store = self._swarm.store
        try:
            try:
                agent = jobs.answer(store, self._order, stop.is_set)
            except WrongType:
                agent = None
                meta.set_aside_wrong_types(store, jobs.queue_types(store, self._order))
        except Unreachable as error:
            if self._connected:
                log.warning("redis lost; retrying", cause=str(error))
            self._connected = False
            stop.wait(RETRY)
            return None
        self._connected = True
        if agent:  # Redis serves the first queue that has a job, so the one just served goes last
            self._order.remove(agent)
            self._order.append(agent)
        return agent

    def _episode(self, agent: str, stop: threading.Event) -> None:
        # Whatever goes wrong here, the lease runs out and the worker tries again.
        try:
            run_episode(self._swarm, agent, self._triggers[agent], stop)
        except (WakelineError, OSError) as error:
            log.error("episode abandoned", agent=agent, cause=str(error))
        except Exception as error:
            log_bug(agent, error)
        finally:
            self._free.release()
