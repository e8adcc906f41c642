"""One turn of the worker. Its commit holds only if the swarm's version is still the one that was read."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex

from wakeline.engine import reports
from wakeline.logs import log_bug
from wakeline.rules.fold import Inputs, fold, read_all
from wakeline.rules.message import Reading
from wakeline.rules.policy import Policy
from wakeline.store import doorbell, intake
from wakeline.store.base import Link
from wakeline.store.commit import writes_for
from wakeline.store.connection import LONGEST_BLOCK
from wakeline.store.snapshot import Snapshot

BATCH_SIZE = 512
_SHORTEST_BLOCK = 0.01  # Redis ends a blocking read up to 100 ms late


class Outrun(Exception):
    """Another worker committed first."""


@dataclass(slots=True)
class _Work:
    batch: intake.Batch
    readings: list[Reading]


class Turns:
    """Holds what one turn leaves for the next. After any error, throw it away."""

    def __init__(
        self, link: Link, policy: Policy, stopped: Callable[[], bool], batch_size: int, *, quiet: bool
    ) -> None:
        self._link = link
        self._policy = policy
        self._stopped = stopped
        self._batch_size = batch_size
        self._quiet = quiet
        self._ahead: _Work | None = None
        self._idle_for = 0.0

    def take(self, *, block: bool) -> bool:
        """Handle one batch with whatever is due. Returns whether there was anything to do."""
        link = self._link
        work, self._ahead = self._ahead or self._read(self._idle_for if block else 0), None
        if work is None:
            return False
        batch = work.batch
        snapshot = Snapshot(link, work.readings, batch.horizon)
        reports.keys_set_aside(snapshot.set_aside)
        if not (batch.entries or snapshot.timers or snapshot.surveys):
            self._rest(snapshot.due_in)
            return snapshot.due_in is not None and snapshot.due_in <= 0

        inputs = Inputs(work.readings, snapshot.timers, snapshot.surveys, batch.horizon, snapshot.timer_horizon)
        ledger = fold(inputs, self._policy, snapshot, log_bug)
        finished = len(ledger.handled) == len(batch.entries)
        following = None
        if finished and not batch.exhausted:
            link.send(intake.read_command(link.store, self._batch_size, after=batch.entries[-1].id))
        # Random, not a counter: a counter would repeat after a failover to a replica that lags.
        version = token_hex(8).encode()
        commit = writes_for(link.store, ledger).command(batch.version, version)
        if finished and not batch.exhausted:
            following = link.receive()[0]

        link.send(commit)
        if following:  # Redis commits this batch while Python parses the next, which is sound only if the commit holds
            self._ahead = self._parsed(intake.as_batch(following))
            self._ahead.batch.version = version
        result = link.receive()[0]
        if result is None:
            raise Outrun
        due_in, set_aside, errors = result
        self._rest(due_in if finished else 0)
        if granted := [agent for agent, attempt in ledger.tickets.items() if attempt]:
            doorbell.ring(link, granted)
        reports.mishaps(set_aside, errors)
        if not self._quiet:
            reports.committed(ledger)
        return True

    def _read(self, wait: float) -> _Work | None:
        if 0 < wait < _SHORTEST_BLOCK:
            time.sleep(wait)
            wait = 0
        batch = intake.read(self._link, self._batch_size, wait, self._stopped)
        return self._parsed(batch) if batch else None

    def _parsed(self, batch: intake.Batch) -> _Work:
        return _Work(batch, read_all(batch.entries, self._policy.directory, log_bug))

    def _rest(self, due_in: int | None) -> None:
        self._idle_for = LONGEST_BLOCK if due_in is None else due_in / 1000
