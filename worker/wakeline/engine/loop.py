"""The worker's turn: read, decide, commit. A commit holds only if the version is still the one that was read."""

import time
from collections.abc import Callable
from secrets import token_hex

from wakeline.engine import log as reports
from wakeline.errors import WakelineError
from wakeline.logs import log_bug
from wakeline.rules.fold import Inputs, fold, read_all
from wakeline.rules.policy import Policy
from wakeline.rules.state import Ledger
from wakeline.store import intake, jobs
from wakeline.store.commit import encode_records, writes_for
from wakeline.store.intake import Batch
from wakeline.store.redis.connection import LONGEST_BLOCK
from wakeline.store.redis.link import Link
from wakeline.store.snapshot import Snapshot

BATCH_SIZE = 512
_LONGEST_TURN = 0.3  # wakes are dispatched at the start of a turn, so a backlog delays them by at most this


class VersionConflict(WakelineError):
    """Another worker committed first."""


class Turns:
    """After any error, throw it away with its links and read again."""

    def __init__(
        self, link: Link, prefetch: Link, policy: Policy, stopped: Callable[[], bool], batch_size: int, *, quiet: bool
    ) -> None:
        self._link = link
        self._lookout = prefetch  # reads the next batch of a backlog
        self._policy = policy
        self._stopped = stopped
        self._batch_size = batch_size
        self._quiet = quiet
        self._in_flight: Ledger | None = None
        self._due_in: int | None = 0

    def take(self, *, block: bool) -> bool:
        """Handle what has arrived and what is due. Returns whether there may be more."""
        batch = self._read(block=block)
        if batch is None:
            return False
        inputs, snapshot = self._load(batch, wakes=True)
        if not (inputs.readings or inputs.timers or inputs.surveys):
            self._due_in = snapshot.due_in
            return self._due_in is not None and self._due_in <= 0

        # In a backlog, Python decides one batch while Redis commits the one before. Each commit is conditional on the
        # version that the last one sets, so if any fails, all that was built on it fails too.
        versions, deadline = [batch.version], time.monotonic() + _LONGEST_TURN
        more = self._look_past(batch)
        while True:
            ledger = fold(inputs, self._policy, snapshot, log_bug)
            records = encode_records(ledger)
            writes = writes_for(self._link.store, ledger, records)
            finished = len(ledger.handled) == len(batch.entries)
            following = intake.as_batch(self._lookout.receive()[0]) if more else None
            if not (finished and following and following.entries and following.version in versions):
                following = None
            else:
                inputs, snapshot = self._load(following, wakes=False)
                more = time.monotonic() < deadline and self._look_past(following)
            self._settle()
            versions.append(token_hex(8).encode())  # a counter would repeat after a failover to a replica that lags
            self._link.send(writes.command(*versions[-2:]))
            self._in_flight = ledger
            if following is None:
                break
            batch, inputs = following, snapshot.after(ledger, records, inputs)
        self._settle()
        if not (finished and batch.exhausted):
            self._due_in = 0
        return True

    def _read(self, *, block: bool) -> Batch | None:
        wait = 0 if not block else LONGEST_BLOCK if self._due_in is None else self._due_in / 1000
        if block and self._due_in == 1:  # an episode ended this very millisecond, and Redis blocks in steps of 100 ms
            time.sleep(wait)
            wait = 0
        return intake.read(self._link, self._batch_size, wait, self._stopped)

    def _look_past(self, batch: Batch) -> bool:
        if not batch.exhausted:
            self._lookout.send(intake.read_command(self._link.store, self._batch_size, after=batch.entries[-1].id))
        return not batch.exhausted

    def _load(self, batch: Batch, *, wakes: bool) -> tuple[Inputs, Snapshot]:
        readings = read_all(batch.entries, self._policy.roster, log_bug)
        snapshot = Snapshot(self._settle, readings, batch.horizon, wakes=wakes)
        reports.keys_set_aside(snapshot.set_aside)
        return Inputs(readings, snapshot.timers, snapshot.surveys, batch.horizon, snapshot.timer_horizon), snapshot

    def _settle(self) -> Link:
        """Wait for the commit in flight, if there is one, and return the link, which is then free."""
        ledger, self._in_flight = self._in_flight, None
        if ledger:
            (result,) = self._link.receive()
            if result is None:
                raise VersionConflict
            self._due_in, set_aside, errors = result
            if granted := [agent for agent, attempt in ledger.tickets.items() if attempt]:
                jobs.ring(self._link, granted)
            reports.mishaps(set_aside, errors)
            if not self._quiet:
                reports.committed(ledger)
        return self._link
