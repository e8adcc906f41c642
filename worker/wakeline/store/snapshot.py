"""Loads what a batch depends on.

The reads need not be atomic. Only a commit changes these records, and it changes the version too, so a decision that
was built on a mixed view can never be committed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from wakeline.rules.inputs import Needs, Snapshot, TableName, Timer
from wakeline.rules.needs import along_the_waits
from wakeline.rules.policy import Timing
from wakeline.rules.state import MOST_OPEN_TASKS
from wakeline.store import agents, dead_letters, failures, jobs, queues, tasks
from wakeline.store.keys import Keys
from wakeline.store.redis.link import Link
from wakeline.store.redis.scripts import Command
from wakeline.timestamps import Timestamp, id_parts, ms

_MOST_TIMERS = 512
_MOST_AGENTS = 128
_MOST_SPAM = 1_000


class Loaded(NamedTuple):
    snapshot: Snapshot
    renamed_keys: list[bytes]  # they had the wrong type
    operator: str | None  # the one that was published last


class _Read(NamedTuple):
    """How to read some ids of one table."""

    commands: list[Command]
    values: Callable[[list[Any]], list[Any]]  # from the commands' replies, one value for each id


class Request:
    """A load that has been sent. The caller may do other work, and send other commands, before it takes the result."""

    def __init__(self, link: Link, needs: Needs, horizon: Timestamp, timing: Timing, *, wakes: bool = True) -> None:
        """Ask for `needs`, the timers that are due by `horizon` and the agents that are due now, in one round trip."""
        most_agents, rq_prefix = _MOST_AGENTS if wakes else 0, jobs.queue_key(link.keys, "")
        due = link.scripts.command("due", horizon, _MOST_TIMERS, most_agents, ms(timing.keep_tasks), rq_prefix)
        self._keys = link.keys
        self._snapshot = Snapshot(now=0, horizon=horizon)
        self._finish = _start_reading(link, self._snapshot, needs, due)

    def result(self) -> Loaded:
        (due,) = self._finish()
        return _with_what_is_due(self._keys, self._snapshot, due)


def _with_what_is_due(keys: Keys, snapshot: Snapshot, reply: list[Any]) -> Loaded:
    """Read the reply of due.lua."""
    snapshot.now, last_id, snapshot.next_due, timers, due_agents, held, renamed, failed, operator, unused = reply
    snapshot.unused = _texts(unused)
    snapshot.failed_writes = failures.as_failures(keys, failed)
    snapshot.maybe_held = {name.decode() for name in held}
    snapshot.last_id = id_parts((last_id or b"0-0").decode())
    for name, at, task in timers:
        if name.decode() == dead_letters.SWEEP_TIMER:
            snapshot.spam_is_due = True
        else:
            task_id = name.decode().removeprefix(tasks.TIMER_PREFIX)
            snapshot.timers.append(Timer(at, task_id))
            snapshot.tables["tasks"][task_id] = task
        if len(timers) == _MOST_TIMERS:  # more may be due behind these
            snapshot.timer_horizon = at
    for facts, pacing in agents.facts_and_pacing(due_agents):
        snapshot.due_agents.append(facts)
        snapshot.tables["pacing"][facts.agent] = pacing
    return Loaded(snapshot, renamed, operator and operator.decode())


def load_missing(link: Link, snapshot: Snapshot, needs: Needs) -> None:
    """Add to a snapshot what a fold found missing.

    A search for a deadlock finds one more task missing at each step. So this reads ahead along the waits, up to as many
    tasks again as are loaded, and a chain of any length costs only a few folds.
    """
    tasks_loaded, dependants_loaded = snapshot.tables["tasks"], snapshot.tables["dependants"]
    most_tasks = 2 * len(tasks_loaded)
    frontier = needs.get("tasks", set()) | needs.get("dependants", set())
    seen = set(frontier)
    while True:
        unread: Needs = {
            "tasks": {task_id for task_id in frontier if task_id not in tasks_loaded},
            "dependants": {task_id for task_id in frontier if task_id not in dependants_loaded},
        }
        _start_reading(link, snapshot, needs | unread)()
        needs, frontier = {}, along_the_waits(snapshot, frontier) - seen
        seen |= frontier
        if not frontier or len(tasks_loaded) > most_tasks:
            return


def _start_reading(link: Link, snapshot: Snapshot, needs: Needs, *first: Command) -> Callable[[], list[Any]]:
    """Send the reads. The function that is returned fills the snapshot's tables, and gives the replies to `first`."""
    wanted = {table: list(ids) for table, ids in needs.items() if ids}
    reads = {table: _plan(link, table, ids) for table, ids in wanted.items()}
    commands = [*first, *(command for read in reads.values() for command in read.commands)]
    sent = link.send(*commands) if commands else None

    def finish() -> list[Any]:
        replies = sent.all() if sent else []
        start = len(first)
        for table, read in reads.items():
            end = start + len(read.commands)
            snapshot.tables[table].update(zip(wanted[table], read.values(replies[start:end]), strict=True))
            start = end
        return replies[: len(first)]

    return finish


def _plan(link: Link, table: TableName, ids: list[str]) -> _Read:
    keys = link.keys
    match table:
        case "receipts" | "replies_owed" | "said_before":
            prefix = keys.expiring[table]
            return _all_at_once("MGET", *[prefix + name for name in ids])
        case "queued":
            pings = [name.split(" ") for name in ids]
            return _each([link.scripts.command("peek", keys.wake(agent), 0, 1, at, at) for agent, at in pings], bool)
        case "agents":
            return _Read(agents.read_facts(link, ids), agents.all_facts)
        case "heard":
            return _all_at_once("SMISMEMBER", keys.heard, *ids)
        case "depths":
            return _all_at_once(*link.scripts.command("depths", *ids))
        case "leased":
            return _all_at_once(*link.scripts.command("leased", *ids))
        case "latest_senders":
            return _each([link.scripts.command("senders", agent) for agent in ids], _texts)
        case "open_tasks":
            return _each([tasks.read_open(keys, agent, MOST_OPEN_TASKS) for agent in ids], tasks.as_open_ids)
        case "dead_letters":
            return _each([link.scripts.command("peek", keys.dead, 0, 1, name, name) for name in ids], bool)
        case "distress":
            commands = [("XRANGE", keys.distress, letter_id, letter_id) for letter_id in _well_formed(ids)]
            return _each(commands, dead_letters.raw_distress)
        case "mailbox":
            return _each([link.scripts.command("peek", keys.mailbox, 0, 1, at, at) for at in _well_formed(ids)], bool)
        case "oldest_spam":
            return _each([("ZRANGE", keys.spam, 0, _MOST_SPAM - 1)], lambda names: [*map(dead_letters.as_key, names)])
        case _:
            return _all_at_once("HMGET", keys.table(table), *ids)


def _texts(reply: list[bytes]) -> list[str]:
    return [each.decode() for each in reply]


def _well_formed(entry_ids: list[str]) -> list[str]:
    """An envelope may name anything, and Redis would reject the whole read for one ill-formed id."""
    return [entry_id if queues.is_entry_id(entry_id) else "0-1" for entry_id in entry_ids]


def _all_at_once(*command: Any) -> _Read:
    return _Read([command], lambda replies: replies[0])


def _each(commands: list[Any], convert: Callable[[Any], Any]) -> _Read:
    return _Read(commands, lambda replies: [convert(reply) for reply in replies])
