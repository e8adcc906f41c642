"""All that waits for the operator's answer, as pings. A channel may be connected after the real ones were handled."""

from collections.abc import Iterator
from datetime import datetime
from itertools import count
from typing import Any

from wakeline.client.operator.tasks import Blocked, Tasks
from wakeline.client.swarm import Swarm
from wakeline.rules.tasks import approvals
from wakeline.timestamps import ms
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.digest import QueuedPing

_PAGE = 100


def standing_questions(swarm: Swarm) -> Iterator[list[QueuedPing]]:
    """Yield them a page at a time."""
    for page in count(1):
        found = Tasks(swarm).blocked(page, _PAGE)
        yield list(_pings(found, swarm.operator))
        if max(found.total_tasks, found.total_distress, found.total_approvals) <= page * _PAGE:
            return


def _pings(found: Blocked, operator: str) -> Iterator[QueuedPing]:
    def ping(kind: str, at: datetime, message_id: str | None, **fields: Any) -> QueuedPing:
        head = {"v": 1, "id": f"{ms(at.timestamp())}-0", "kind": kind, "wake": True, "priority": "high", "at": at}
        empty: dict[str, Any] = {
            "origin": WORKER,
            "subject": "",
            "body": "",
            "extra": {},
            "task": None,
            "blocker": None,
        }
        return QueuedPing.model_validate(head | empty | {"to": operator, "message_id": message_id} | fields)

    for task in found.tasks:
        if task.blocker and not task.blocker.waiting_on:
            about = task.model_dump(include={"id", "state", "originator", "assignee", "asked"})
            yield ping(
                "blocked",
                task.since,
                task.block_id,
                origin=task.assignee,
                task=about | {"prior_state": None, "extra": {}},
                blocker=task.blocker,
                earlier=task.earlier,
                extra={"lastWords": task.last_words},
            )
    for each in found.approvals:
        body = approvals.described(each.task_ids, each.folder, each.text)
        yield ping("approval", each.at, each.id, subject=approvals.ASKS.format(agent=each.agent), body=body)
    for distress in found.distress:
        subject, extra = f"A message from {distress.sender} was refused", {"deadLetterId": distress.dead_letter_id}
        words = {"subject": subject, "body": distress.text, "detail": distress.detail}
        yield ping("refused", distress.at, distress.dead_letter_id, sender=distress.sender, extra=extra, **words)
