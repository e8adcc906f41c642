"""The loop's own steps, overlapped: Python decides one batch while Redis commits the one before.

That is about a third faster, and changes no outcome. Everything goes down one connection, which Redis serves in order,
and each commit expects the version that the last one set. So if one fails, all that was built on it fails too.

    Python   decide 1, parse 2 | prepare commit 1 | decide 2, parse 3 | prepare commit 2 | decide 3, parse 4
    Redis                      | load 2, read 3   | commit 1          | load 3, read 4   | commit 2
"""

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

_LONGEST_RUN = 0.3  # seconds; only a run's first batch considers wakes, so a backlog delays them by at most this


def catch_up(loop: Loop) -> None:
    """Handle batches until intake is empty, or it is time to consider wakes again."""
    link, deadline = loop.link, monotonic() + _LONGEST_RUN
    batch = intake.as_batch(link.one(*intake.read_command(link, loop.batch_size)))
    version = batch.version
    prefetch = _prefetch(loop, batch)
    entries = parse_all(batch.entries, loop.policy.roster)
    snapshot = loop.load(loop.request(entries, batch.horizon))
    unconfirmed: Commit | None = None

    while True:
        decision = loop.decide(entries, snapshot)
        # A fold may stop early. The entries that it left must come before any later ones.
        if prefetch is None or len(decision.effects.consumed) < len(entries):
            break
        batch = intake.as_batch(prefetch.get())
        entries = parse_all(batch.entries, loop.policy.roster)
        # Loading goes ahead of this commit, or it would wait for it. `_bring_forward` makes up for that.
        request = loop.request(entries, batch.horizon, wakes=False)
        prefetch = _prefetch(loop, batch) if monotonic() < deadline else None
        commit = commits.prepare(link, decision, expected_version=version)
        commit.send(link)
        if unconfirmed:
            loop.confirm(unconfirmed)
        unconfirmed, version = commit, commit.new_version
        snapshot = loop.load(request)
        _bring_forward(snapshot, decision)

    commit = commits.prepare(link, decision, expected_version=version)
    commit.send(link)
    if unconfirmed:
        loop.confirm(unconfirmed)
    loop.confirm(commit)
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
