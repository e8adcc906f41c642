"""Step 1 of a message's path: the loop that reads intake, decides, and commits.

Agents run only in *episodes*, and one starts only when the agent's queue holds a waking *ping*. An agent that is stuck
adds a *block* to the intake stream with XADD, and exits:

    {"from": "@builder", "task": {"id": "7", "state": "input-required", "blocker": {"summary": ..., ...}}}

The loop turns such envelopes into pings. Each turn does this:

    read     a batch from the head of intake, and the swarm's *version*, a token that every commit replaces
    parse    each entry                                                         -> rules/parse/envelope.py
    load     the records that the batch names, and the timers and agents that are due
    decide   in one *fold* of the rules, which do no I/O. It goes through
               each message: drops a duplicate, keeps a refused one as a *dead letter*, writes a *receipt*
                   for the sender, and applies what it says of its task         -> rules/tasks/move.py
               each agent that is due: may its episode start?                   -> rules/pacing/schedule.py
    commit   all of that in one Lua script, if the version is still the one that was read,
               with an RQ job for each agent that may start                     -> wakes/episode.py

So a block takes two turns, one straight after the other: the first writes the operator's ping and makes the operator
due, and the second lets the operator's episode start.

The commit is the worker's only write that matters. It stores the records, pings, dead letters, receipts and jobs,
removes the batch from intake, and sets a new version. Redis runs a script with nothing in between, and this one checks
the version first and after that lets no error stop it. So, wherever a worker dies or loses its connection:

    before the commit   Nothing has changed. The batch is still at the head of intake, and the next worker reads it.
    after the commit    All of it has happened, and the batch is gone, so nobody can handle it again.
    not knowing which   It throws its work away and reads again. Intake itself says which it was.

The version does the rest. A second worker, a worker that thaws after a freeze, and a commit that is sent twice all find
it changed, and write nothing. Each entry therefore takes effect exactly once, and in the order of intake. An agent that
adds the same message twice is caught by the first one's receipt.

`engine/worker.py` runs this loop through errors, and `engine/backlog.py` overlaps its steps when it falls behind.
"""

import time
from collections.abc import Callable

from wakeline.engine import log
from wakeline.rules.decision import Decision, Missing
from wakeline.rules.fold import fold
from wakeline.rules.inputs import Snapshot
from wakeline.rules.needs import foresee
from wakeline.rules.parse.envelope import parse_all
from wakeline.rules.parse.message import Parsed
from wakeline.rules.policy import Policy
from wakeline.store import commit as commits
from wakeline.store import intake
from wakeline.store import snapshot as snapshots
from wakeline.store.commit import Commit
from wakeline.store.redis.connection import LONGEST_BLOCK
from wakeline.store.redis.link import Link
from wakeline.store.succession import Superseded
from wakeline.timestamps import Milliseconds, Timestamp

BATCH_SIZE = 512


class Loop:
    """It keeps nothing that matters between turns. After any error, throw it away with its link."""

    def __init__(self, link: Link, policy: Policy, batch_size: int, *, quiet: bool) -> None:
        self.link = link
        self.policy = policy
        self.batch_size = batch_size
        self.is_behind = False  # whether the last turn left entries in intake
        self.outcomes = log.Outcomes()
        self._quiet = quiet
        self._due_in: Milliseconds | None = 0  # until the next timer or wake

    def turn(self, stopped: Callable[[], bool], *, wait: bool) -> bool:
        """Handle what has arrived and what is due, after waiting for either. Returns whether there may be more."""
        batch = intake.read(self.link, self.batch_size, self._idle_time() if wait else 0, stopped)
        if batch is None:
            return False
        entries = parse_all(batch.entries, self.policy.roster)
        snapshot = self.load(self.request(entries, batch.horizon))
        if not (entries or snapshot.has_work_due):
            self._due_in = snapshot.due_in
            return self._due_in is not None and self._due_in <= 0

        decision = self.decide(entries, snapshot)
        commit = commits.prepare(self.link, decision, expected_version=batch.version)
        commit.send(self.link)
        self.confirm(commit)
        self.outcomes.flush()
        self.is_behind = not batch.exhausted
        return True

    def request(self, entries: list[Parsed], horizon: Timestamp, *, wakes: bool = True) -> snapshots.Request:
        """`horizon` is the time up to which all messages are in hand. A later timer must wait for those before it."""
        needs = foresee(entries, self.policy.roster.operator)
        return snapshots.Request(self.link, needs, horizon, self.policy.timing, wakes=wakes)

    def load(self, request: snapshots.Request) -> Snapshot:
        snapshot, renamed_keys, operator = request.result()
        log.keys_renamed(renamed_keys)
        if operator not in (None, self.policy.roster.operator):
            raise Superseded(str(operator), self.policy.roster.operator)
        return snapshot

    def decide(self, entries: list[Parsed], snapshot: Snapshot) -> Decision:
        """One fold is usually enough. If the rules needed a record that was not foreseen, load it and fold again."""
        while isinstance(result := fold(entries, snapshot, self.policy), Missing):
            snapshots.load_missing(self.link, snapshot, result.needs)
        return result

    def confirm(self, commit: Commit) -> None:
        """Wait for Redis to take a commit, and add it to `outcomes`. Raises VersionConflict."""
        applied = commit.result()
        self._due_in = applied.due_in
        log.mishaps(commit.decision, applied)
        applied.check(only_fatal=True)
        if not self._quiet:
            self.outcomes.add(commit.decision)

    def _idle_time(self) -> float:
        """Return the seconds to wait for an entry. The wait ends at once if intake has one."""
        if self._due_in is None:
            return LONGEST_BLOCK
        if self._due_in == 1:  # an episode ended this very millisecond, and Redis waits in steps of 100 ms
            time.sleep(0.001)
            return 0
        return self._due_in / 1000
