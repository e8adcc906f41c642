"""Refused distress as the operator sees it. It is listed both with the blocked tasks and with the dead letters."""

from datetime import datetime
from itertools import islice

from pydantic import Field

from wakeline.client import tasks
from wakeline.rules.records import Distress
from wakeline.store import Store, dead_letters, stats
from wakeline.timestamps import moment
from wakeline_contracts.base import Written


class DistressView(Written):
    """A block or a failure that was refused, and so never became a task's state."""

    dead_letter_id: str
    at: datetime
    sender: str = Field(alias="from")
    task_id: str | None
    reason: str
    detail: str
    text: str
    times: int = Field(description="How often it has been sent.")


class DistressPage(Written):
    total: int
    distress: list[DistressView]


def distress_page(store: Store, page: int, size: int) -> DistressPage:
    start, end = (page - 1) * size, page * size
    found = dict(islice(tasks.refused_distress(store, expected=end), start, end))
    times = dead_letters.times_sent(store, list(found))
    return DistressPage(total=stats.totals(store).distress, distress=list(map(_view, found, found.values(), times)))


def _view(letter_id: str, distress: Distress, times: int) -> DistressView:
    return DistressView(
        dead_letter_id=letter_id,
        at=moment(distress.at),
        sender=distress.sender,
        task_id=distress.task_id,
        reason=distress.reason,
        detail=distress.detail,
        text=distress.text,
        times=times,
    )
