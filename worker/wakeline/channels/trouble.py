"""Retries of a service that fails, and telling the rest of Wakeline why."""

import structlog

from wakeline.errors import ChannelError
from wakeline.store import Store, channels
from wakeline.store.channels import Connection, Direction

log = structlog.get_logger()

_FIRST_DELAY = 0.5
_LONGEST_DELAY = 30.0


def delay_after(failures: int, error: ChannelError) -> float:
    return max(min(_FIRST_DELAY * 2.0 ** min(failures - 1, 32), _LONGEST_DELAY), error.retry_after)


class Trouble:
    """It writes and logs only what has changed."""

    def __init__(self, store: Store, connection: Connection, direction: Direction) -> None:
        self._store = store
        self._connection = connection
        self._direction = direction
        self._noted: str | None = ""  # neither a problem nor none: an earlier host may have left one

    def note(self, problem: str | None) -> None:
        if problem == self._noted:
            return
        channels.set_problem(self._store, self._connection, self._direction, problem)
        if problem:
            log.warning(f"channel fails at {self._direction}; retrying", cause=problem)
        self._noted = problem
