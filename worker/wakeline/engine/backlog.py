"""The loop's own steps, overlapped: Python decides one batch while Redis commits the one before.

That changes no outcome. Everything goes down one connection, which Redis serves in order. A commit is sent only once
the one before is confirmed, and expects the version that it set.

    Python   decide 1 | parse 2 | prepare commit 1 | decide 2 | parse 3 | prepare commit 2 | decide 3
    Redis             | read 3  | load 2           | commit 1 | read 4  | load 3           | commit 2

Now and then a load goes behind the commit and waits for it, because only such a load can say whose wake is due.
"""

from collections.abc import Callable
from time import monotonic

from wakeline.engine.loop import Loop
from wakeline.rules.decision import Decision
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import Snapshot, Timer
from wakeline.rules.parse.envelope import parse_all
from wakeline.store import commit as commits
from wakeline.store import intake
from wakeline.store.commit import Commit
from wakeline.store.intake import Batch
from wakeline.store.redis.link import Replies
from wakeline_contracts.limits import MAX_QUEUE_FOR_MUTED

_BETWEEN_WAKES = 0.3  # seconds; how often wakes are considered
_LONGEST_RUN = 10  # seconds; the heartbeat is given its turn between two runs


class _Chain:
    """Commits, of which the last may still be on its way."""

    def __init__(self, loop: Loop, version: bytes) -> None:
        self._loop = loop
        self._version = version
        self._unconfirmed: Commit | None = None

    def send(self, decision: Decision) -> None:
        commit = commits.prepare(self._loop.link, decision, expected_version=self._version)
        self.confirm()
        commit.send(self._loop.link)
        self._unconfirmed, self._version = commit, commit.new_version

    def confirm(self) -> None:
        if self._unconfirmed:
            self._loop.confirm(self._unconfirmed)
            self._unconfirmed = None


def catch_up(loop: Loop, stopped: Callable[[], bool]) -> None:
    """Handle batches until intake is empty, or for one run."""
    try:
        _overlap(loop, stopped)
    finally:
        loop.outcomes.flush()


def _overlap(loop: Loop, stopped: Callable[[], bool]) -> None:
    roster, started = loop.policy.roster, monotonic()
    batch = intake.as_batch(loop.link.one(*intake.read_command(loop.link, loop.batch_size)))
    chain = _Chain(loop, batch.version)
    prefetch = _prefetch(loop, batch)
    entries = parse_all(batch.entries, roster)
    snapshot, wakes_read_at = loop.load(loop.request(entries, batch.horizon)), started

    while True:
        decision = loop.decide(entries, snapshot)
        # A fold may stop early. The entries that it left must come before any later ones.
        is_whole = len(decision.effects.consumed) == len(entries)
        if not (prefetch and is_whole) or stopped() or monotonic() - started > _LONGEST_RUN:
            break
        batch = intake.as_batch(prefetch.get())
        prefetch = _prefetch(loop, batch)
        if monotonic() - wakes_read_at < _BETWEEN_WAKES:
            # Loading goes ahead of this commit, or it would wait for it. `_bring_forward` makes up for that.
            entries = parse_all(batch.entries, roster)
            request = loop.request(entries, batch.horizon, wakes=False)
            chain.send(decision)
            snapshot = loop.load(request)
            _bring_forward(snapshot, decision)
        else:
            chain.send(decision)
            loop.outcomes.flush()
            entries = parse_all(batch.entries, roster)
            snapshot, wakes_read_at = loop.load(loop.request(entries, batch.horizon)), monotonic()

    chain.send(decision)
    chain.confirm()
    loop.is_behind = not batch.exhausted


def _prefetch(loop: Loop, batch: Batch) -> Replies | None:
    if batch.exhausted:
        return None
    return loop.link.send(intake.read_command(loop.link, loop.batch_size, after=batch.entries[-1].id))


def _bring_forward(snapshot: Snapshot, decision: Decision) -> None:
    """Make a snapshot look as if it had been loaded after `decision` was committed.

    This covers all that `needs.foresee` asks for. Whatever a fold finds missing is read after the commit anyway.
    """
    effects, tables = decision.effects, snapshot.tables
    for table, changes in decision.records.items():
        tables[table].update(changes)
    tables["heard"].update(dict.fromkeys(effects.senders, True))
    _bring_depths_forward(tables["depths"], effects)
    tables["open_tasks"].clear()  # hardly ever needed, so it is simply read again
    snapshot.maybe_held.update(effects.limited)
    snapshot.last_id = effects.last_id

    timers = [timer for timer in snapshot.timers if timer.task_id not in effects.timers]
    for task_id, due in effects.timers.items():
        if due is not None and due <= snapshot.horizon:
            timers.append(Timer(due, task_id))
    snapshot.timers = sorted(timers)


def _bring_depths_forward(depths: dict[str, int], effects: Effects) -> None:
    """A withdrawn ping may be gone already, so the sum is an upper bound. Near the limit it must be read again."""
    for agent in list(depths):
        depths[agent] += effects.added_to_queue.get(agent, 0)
        if depths[agent] > MAX_QUEUE_FOR_MUTED // 2 and any(ping.agent == agent for ping in effects.withdrawn):
            del depths[agent]
