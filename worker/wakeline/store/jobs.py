"""RQ jobs. A job is only a doorbell: the wake queue is the truth, and only the claim starts an episode."""

from collections.abc import Callable, Iterable

from rq import Queue
from rq.job import Job, JobStatus

from wakeline.store import Store
from wakeline.store.keys import Keys
from wakeline.store.redis.connection import LONGEST_BLOCK
from wakeline.store.redis.link import Link
from wakeline.store.redis.writes import Writes

EPISODE_FUNCTION = "wakeline.wakes.job.episode"
_FAILED_JOB_SECONDS = 3_600


def ring(store: Store, link: Link, agents: list[str]) -> None:
    """Put a job on the RQ queue of each agent that has none. A job's status is never consulted: it can lie."""
    types = link.call(*(("TYPE", queue_key(store.keys, agent)) for agent in agents))
    silent = [agent for agent, found in zip(agents, types, strict=True) if found != b"list"]
    if not silent:
        return
    # What `Queue.enqueue` writes, but through our script, which a full Redis also runs: episodes are how it drains.
    writes = Writes(link)
    writes.spread("SADD", Queue.redis_queues_keys, [queue_key(store.keys, agent) for agent in silent])
    for agent in silent:
        job = _job_for(store, agent)
        writes.hash(job.key, job.to_dict())
        writes.call("RPUSH", queue_key(store.keys, agent), job.id)
    writes.apply(only_fatal=True)  # the operator is told of a failure, and the next look rings again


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


def _job_for(store: Store, agent: str) -> Job:
    job = Job.create(
        EPISODE_FUNCTION,
        (store.keys.swarm, agent),
        connection=store.redis,
        origin=store.keys.rq_queue(agent),
        serializer="json",
        status=JobStatus.QUEUED,
        timeout=-1,
        result_ttl=0,
        failure_ttl=_FAILED_JOB_SECONDS,
        description=f"Wake {agent}",
    )
    job.enqueued_at = job.created_at
    return job
