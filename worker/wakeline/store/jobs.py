"""RQ jobs. A job is only a doorbell: the wake queue is the truth, and only the claim starts an episode."""

import json
import zlib
from collections.abc import Callable, Iterable
from secrets import token_hex

from rq import Queue
from rq.job import Job, JobStatus
from rq.utils import utcformat

from wakeline.rules.decision import Decision
from wakeline.store import Store
from wakeline.store.keys import Keys
from wakeline.store.redis.connection import LONGEST_BLOCK
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import moment

EPISODE_FUNCTION = "wakeline.wakes.job.episode"
_FAILED_JOB_SECONDS = "3600"


def write(writes: Writes, decision: Decision) -> None:
    """Ring for each agent that gets a ticket: put a job on its RQ queue, unless one is there.

    The fields are those of `Queue.enqueue`, which can neither join a commit nor write to a full Redis.
    Its empty ones are left out: RQ reads an absent field in the same way.
    """
    keys = writes.keys
    may_start = [agent for agent, attempt in decision.effects.tickets.items() if attempt is not None]  # None revokes
    if not may_start:
        return
    now = utcformat(moment(decision.now))
    for agent in may_start:
        call: list[object] = [EPISODE_FUNCTION, None, [keys.swarm, agent], {}]
        writes.call(
            "ring", agent, queue_key(keys, agent), token_hex(16),
            "data", zlib.compress(json.dumps(call).encode()),
            "origin", keys.rq_queue(agent),
            "description", f"Wake {agent}",
            "status", JobStatus.QUEUED.value,
            "created_at", now,
            "enqueued_at", now,
            "timeout", "-1",
            "result_ttl", "0",
            "failure_ttl", _FAILED_JOB_SECONDS,
        )  # fmt: skip


def answer(store: Store, agents: Iterable[str], stopped: Callable[[], bool]) -> str | None:
    """Wait a while for a job and return whose it is. What the job names is never imported or run."""
    by_key = {queue_key(store.keys, agent): agent for agent in agents}
    with store.link() as link:
        replies = link.send(("BLPOP", *by_key, LONGEST_BLOCK))
        if not (link.wait(stopped) and replies.get()):
            return None
        answered, job_id = replies.get()
        link.one("DEL", Job.redis_job_namespace_prefix.encode() + job_id)
    return by_key[answered.decode()]


def queue_types(store: Store, agents: Iterable[str]) -> dict[str, str]:
    return {queue_key(store.keys, agent): "list" for agent in agents}


def queue_key(keys: Keys, agent: str) -> str:
    return Queue.redis_queue_namespace_prefix + keys.rq_queue(agent)
