"""Sends a decision to Redis as one conditional script."""

from dataclasses import dataclass
from secrets import token_hex

from wakeline.errors import WakelineError
from wakeline.rules.decision import Decision
from wakeline.store import (
    agents,
    dead_letters,
    failures,
    intake,
    jobs,
    leases,
    mailbox,
    queues,
    receipts,
    retention,
    stats,
    tasks,
)
from wakeline.store.redis.link import Link, Replies
from wakeline.store.redis.scripts import Command
from wakeline.store.redis.writes import Applied, Writes
from wakeline.timestamps import ms

# Intake is last, because an oversized dead letter is copied from it.
# Receipts follow the queues, so that they can leave out an agent whose ping could not be written.
_WRITERS = (tasks, queues, mailbox, receipts, agents, leases, jobs, dead_letters, retention, stats, failures, intake)


class VersionConflict(WakelineError):
    """Another worker committed first, and nothing was written."""


@dataclass(slots=True)
class Commit:
    """A decision, ready to be written if the swarm's version is still the one that it was built on."""

    decision: Decision
    new_version: bytes
    command: Command
    replies: Replies | None = None

    def send(self, link: Link) -> None:
        self.replies = link.send(self.command)

    def result(self) -> Applied:
        """Wait until Redis has answered. Raises VersionConflict."""
        assert self.replies, "it has not been sent"
        reply = self.replies.get()
        if reply is None:
            raise VersionConflict
        return Applied(*reply)


def prepare(link: Link, decision: Decision, expected_version: bytes) -> Commit:
    writes = Writes(link)
    for module in _WRITERS:
        module.write(writes, decision)
    # After the pings, so that a receipt can leave out an agent whose ping could not be written.
    for table, changes in decision.records.items():
        if table in link.keys.expiring:
            writes.expiring(link.keys.expiring[table], changes, ms(decision.timing.keep_receipts))
        else:
            writes.hash(link.keys.table(table), changes)
    last_id = decision.effects.last_id
    writes.call("HSET", link.keys.meta, "last-id", f"{last_id.time}-{last_id.sequence}")
    # Random, because a counter would repeat after a failover to a replica that lags.
    new_version = token_hex(8).encode()
    return Commit(decision, new_version, writes.command(expected_version, new_version))
