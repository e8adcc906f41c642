"""What passes from one operator to the next, or from an agent's old name to its new one.

The role's pings always pass. If the former name is not a listed agent, it was only ever the role, so the rest of its
queue and its part in every task pass too. Records are rewritten once, so no other rule knows of former operators.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from pydantic import ValidationError

from wakeline.rules.outgoing import OutgoingTask
from wakeline.rules.records import Pacing, PingRef, Task
from wakeline_contracts.ping import Ping

Owner = Literal["role", "agent", "both"]


@dataclass(slots=True)
class Succession:
    old: str
    new: str
    old_stays: bool  # as an ordinary agent
    shared: Collection[str] = field(default_factory=set)  # the ids of pings that are now on both queues
    kept: Collection[str] = field(default_factory=set)  # and of those that stay on the old one alone

    def owner(self, raw: bytes) -> Owner:
        """Say in which capacity the former operator was given a ping."""
        if not self.old_stays:
            return "role"
        try:
            ping = Ping.model_validate_json(raw)
        except ValidationError:
            return "agent"
        return _owner(ping, self.old) if ping.wake else "agent"

    def follow_ping(self, raw: bytes) -> bytes:
        """Return a ping as its new reader should get it."""
        try:
            fields: dict[str, Any] = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
            task = msgspec.json.decode(fields.get("task", b"null"), type=OutgoingTask | None)
        except ValueError:  # not the worker's
            return raw
        if task and not self.old_stays:
            self._follow_parties(task)
            fields["task"] = task
        return msgspec.json.encode(fields | {"to": self.new})

    def follow_task(self, task: Task) -> None:
        task.work_pings, task.stall_pings = self._places(task.work_pings), self._places(task.stall_pings)
        if block := task.block:
            block.pings = self._places(block.pings)
            if block.reminder:
                block.reminder = self._places([block.reminder])[0]
        if not self.old_stays:
            self._follow_parties(task)
            task.former_assignees = tuple(map(self._party, task.former_assignees))
            task.closed_by = task.closed_by and self._party(task.closed_by)

    def follow_pacing(self, agent: str, pacing: Pacing) -> None:
        pacing.alerts = {topic: self._places([ping])[0] for topic, ping in pacing.alerts.items()}
        if agent == self.new:  # a hold from its time as an agent would keep blocks from it
            pacing.retry_at = 0

    def _follow_parties(self, task: Task | OutgoingTask) -> None:
        task.originator, task.assignee = self._party(task.originator), self._party(task.assignee)
        task.asked = list(dict.fromkeys(map(self._party, task.asked)))

    def _party(self, agent: str) -> str:
        return self.new if agent == self.old else agent

    def _places(self, pings: list[PingRef]) -> list[PingRef]:
        places = []
        for ping in pings:
            passes = ping.agent == self.old and ping.id not in self.kept
            if passes:
                places.append(PingRef(self.new, ping.id))
            if not passes or ping.id in self.shared:
                places.append(ping)
        return [ping for index, ping in enumerate(places) if ping not in places[:index]]


def _owner(ping: Ping, agent: str) -> Owner:
    """An agent gets one ping for all of its parts in a matter, so one ping may be owed to both."""
    task = ping.task
    if ping.kind in ("reminder", "deadlock", "stalled", "approval") or (
        ping.kind == "refused" and ping.priority == "high"
    ):
        return "role"
    if task and ping.kind == "blocked":
        return "both" if agent in (task.assignee, *task.asked) else "role"
    if task and (ping.kind == "failed" or (ping.kind == "closed" and task.state == "expired")):
        return "both" if agent in (task.assignee, task.originator) else "role"
    if ping.kind == "message":  # mail to `@operator`, and a signal of trouble, look like mail to the agent
        return "both"
    return "agent"
