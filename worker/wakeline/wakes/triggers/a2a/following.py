"""Keeps a follower on each remote task of a host's A2A agents.

Redis says which tasks those are, so a host that starts takes them all up. Several hosts may follow one task, and each
state is still reported once. A task that has ended in Wakeline, or has gone to another agent, is canceled from here:
no pause, limit or busy slot stands in the way of that.
"""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from wakeline.client.remote import pushes
from wakeline.client.remote.reports import Reporter
from wakeline.client.swarm import Swarm
from wakeline.clock import uptime
from wakeline.errors import WakelineError
from wakeline.logs import log_bug
from wakeline.masking import Mask
from wakeline.rules.inputs import RemoteNews
from wakeline.store import remote_tasks
from wakeline.store import tasks as task_store
from wakeline.store.remote_tasks import RemoteTask
from wakeline.wakes.triggers.a2a.connection import Connection
from wakeline.wakes.triggers.a2a.follower import Follower
from wakeline_contracts.states import TERMINAL

_LOOK_EVERY = 0.2
_SHARE_OF_TIME = 0.05  # with thousands of tasks it looks less often
_AFTER_A_BUG = 5.0
_MOST_STREAMS = 200  # each is an open file; further tasks are polled


class _Duty(NamedTuple):
    agent: str
    url: str
    remote_id: str
    is_called_off: bool


@dataclass(slots=True)
class _Running:
    follower: Follower
    task: asyncio.Task[None]
    rings: int


class Following:
    def __init__(self, swarm: Swarm, urls: Callable[[], dict[str, str]]) -> None:
        self._swarm = swarm
        self._urls = urls
        self._connections: dict[tuple[str, str], Connection] = {}
        self._running: dict[_Duty, _Running] = {}
        self._streams = asyncio.Semaphore(_MOST_STREAMS)
        self._is_in_reach: dict[str, bool] = {}  # as the worker was last told

    async def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                began, rest = uptime(), _LOOK_EVERY
                try:
                    await self._take_up(await asyncio.to_thread(self._duties))
                    rest = min(max(rest, (uptime() - began) / _SHARE_OF_TIME), 1)
                    await self._tell_of_trouble()
                except WakelineError:  # the other parts say that Redis is away
                    pass
                except Exception as error:  # the triggers must go on
                    log_bug("remote tasks", error)
                    rest = _AFTER_A_BUG
                await asyncio.sleep(rest)
        finally:
            await self._take_up({})

    def _duties(self) -> dict[_Duty, int]:
        """Return what there is to do, each with the count of its task's rings."""
        swarm, urls = self._swarm, self._urls()
        followed = remote_tasks.followed(swarm.store)
        # A record has its agent's name of the time, which may be an alias now.
        names = {
            name: name if name in urls else swarm.spelling(name) or name for name in {each.agent for each in followed}
        }
        own = [remote for remote in followed if names[remote.agent] in urls]
        self._let_go([remote for remote in followed if not swarm.policy.roster.agent(remote.agent)])
        task_ids = [remote.errand.task_id for remote in own if remote.errand.task_id]
        tasks = dict(zip(task_ids, task_store.find(swarm.store, task_ids), strict=True))
        latest = {(names[remote.agent], remote.errand.task_id): remote.id for remote in own}

        duties = {}
        for remote in own:
            agent = names[remote.agent]
            if remote.mode == "held-back":
                pushes.release(Reporter(swarm, agent), remote.id)
                continue
            is_called_off = False
            if task := tasks.get(remote.errand.task_id or ""):
                is_the_agents = task.assignee in (agent, remote.agent) and latest[agent, task.id] == remote.id
                # It may have been handed over and back, and is then other work.
                is_called_off = task.state in TERMINAL or not is_the_agents or remote.began_at < task.handed_over_at
            elif remote.errand.task_id and not remote.errand.mail_id:  # it ended so long ago that it is forgotten
                is_called_off = True
            duties[_Duty(agent, urls[agent], remote.id, is_called_off)] = remote.rings
        return duties

    def _let_go(self, orphans: list[RemoteTask]) -> None:
        """Their agents have left the swarm. One may come back for an open task, but not for one that is over."""
        store = self._swarm.store
        for orphan, task in zip(
            orphans, task_store.find(store, [each.errand.task_id or "" for each in orphans]), strict=True
        ):
            if task is None or task.state in TERMINAL:
                change = Reporter(self._swarm, orphan.agent).change(orphan.id)
                change.apply(replace(change.found or orphan, mode="ended"))

    async def _take_up(self, duties: dict[_Duty, int]) -> None:
        for duty, running in list(self._running.items()):
            if duty not in duties or running.task.done():
                self._running.pop(duty).task.cancel()
            elif running.rings != duties[duty]:
                running.rings = duties[duty]
                running.follower.ring()
        if new := duties.keys() - self._running.keys():
            mask = self._swarm.settings.mask()
            self._running |= {duty: self._start(duty, duties[duty], mask) for duty in new}
        for unused in self._connections.keys() - {(duty.agent, duty.url) for duty in duties}:
            await self._connections.pop(unused).close()

    def _start(self, duty: _Duty, rings: int, mask: Mask) -> _Running:
        if (duty.agent, duty.url) not in self._connections:
            self._connections[duty.agent, duty.url] = Connection(duty.agent, duty.url)
        reporter = Reporter(self._swarm, duty.agent, mask.text)
        follower = Follower(reporter, self._connections[duty.agent, duty.url], self._streams, duty.remote_id)
        return _Running(follower, asyncio.create_task(follower.run(is_called_off=duty.is_called_off)), rings)

    async def _tell_of_trouble(self) -> None:
        """An outage is one alert for the agent, however many tasks it has."""
        followers: dict[str, list[Follower]] = {agent: [] for agent in self._is_in_reach}
        for duty, running in self._running.items():
            followers.setdefault(duty.agent, []).append(running.follower)
        for agent, own in followers.items():
            trouble = next((follower.trouble for follower in own if follower.trouble), None)
            is_known = trouble or not own or any(follower.has_reached_it for follower in own)
            if is_known and self._is_in_reach.get(agent) != (trouble is None):
                news = RemoteNews("out-of-reach", cause=trouble) if trouble else RemoteNews("in-reach")
                await asyncio.to_thread(remote_tasks.tell, self._swarm.store, agent, news)
                self._is_in_reach[agent] = trouble is None
