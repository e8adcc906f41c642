"""Notices when all that an episode was woken for has been canceled, has expired or has gone to another agent."""

import threading
from contextlib import suppress
from typing import Self

from wakeline.client.swarm import Swarm
from wakeline.errors import WakelineError
from wakeline.rules.records import Task
from wakeline.store import queues
from wakeline.store import tasks as task_store
from wakeline.store.leases import Claim
from wakeline.text import cite
from wakeline.wakes.record import tasks_given, tasks_to_work_on
from wakeline_contracts.digest import Digest
from wakeline_contracts.states import ACTIVE

_CHECK_EVERY = 0.5
_MOST_OTHER_TASKS = 1_000


class CallingOff:
    """Watches an episode's tasks from a thread of its own, for the length of a `with` block."""

    reason: str | None
    """Why the episode has nothing left to do, once that is so."""

    def __init__(self, swarm: Swarm, claim: Claim, digest: Digest) -> None:
        self.reason = None
        self._swarm = swarm
        self._claim = claim
        self._task_ids = _sole_business(digest)
        self._episode_ended = threading.Event()

    def __enter__(self) -> Self:
        if self._task_ids:
            threading.Thread(target=self._keep_checking, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._episode_ended.set()

    def check(self) -> str | None:
        """Return the reason to stop the episode now, if there is one."""
        if not self._task_ids:
            return None
        agent = self._swarm.spelling(self._claim.agent) or self._claim.agent  # it may have been renamed
        fates = [self._fate(task, agent) for task in task_store.find(self._swarm.store, self._task_ids)]
        if not all(fates) or self._has_taken_up_other_work(agent):
            return None
        return fates[0]

    def _keep_checking(self) -> None:
        while not (self.reason or self._episode_ended.wait(_CHECK_EVERY)):
            with suppress(WakelineError):
                self.reason = self.check()

    def _fate(self, task: Task | None, agent: str) -> str | None:
        """Say how someone else took the task from the agent, if anyone did."""
        if task is None:
            return None
        if task.assignee == agent:
            is_called_off = task.state in ("canceled", "expired") and task.closed_by != agent
            return f"Its task {cite(task.id)} is {task.state}." if is_called_off else None
        if agent in task.former_assignees and not self._handed_over_itself(task, agent):
            return f"Its task {cite(task.id)} was handed over to {task.assignee}."
        return None

    def _handed_over_itself(self, task: Task, agent: str) -> bool:
        places = [(task.id, index) for index in range(max(task.entries - 20, 1), task.entries)]
        recent = filter(None, task_store.history(self._swarm.store, places))
        return any(entry.kind == "assigned" and entry.sender == agent for entry in recent)

    def _has_taken_up_other_work(self, agent: str) -> bool:
        """An agent can read its inbox while it runs, and so be at work on a task that was not in its digest."""
        store, started_at = self._swarm.store, self._claim.started_at
        for task in task_store.find(store, task_store.open_ids(store, agent, _MOST_OTHER_TASKS)):
            if task and task.state in ACTIVE and max(task.since, task.heard_at) >= started_at:
                unread, _ = queues.pings(store, agent, [ping.id for ping in task.work_pings])
                if task.heard_at >= started_at or not unread:
                    return True
        return False


def _sole_business(digest: Digest) -> list[str]:
    """Return the agent's own tasks that it was woken for. None, if it was woken for anything else as well."""
    # Such pings are withdrawn when their task is taken away, so an episode that is stopped is not started again.
    task_ids = tasks_given(digest)
    for ping in digest.pings:
        is_about_those = tasks_to_work_on(ping) or (ping.task and ping.task.id in task_ids)
        if ping.wake and not is_about_those:
            return []
    return task_ids
