from rq import Queue
from rq.job import Job

from tests.episodes import urgent
from tests.talk import add, send
from wakeline.engine.loop import Loop
from wakeline.store import jobs

DIFFER_EACH_TIME = {b"created_at", b"enqueued_at"}


def queue_of(swarm, agent):
    return Queue(swarm.store.keys.rq_queue(agent), connection=swarm.store.redis, serializer="json")


def test_a_job_is_stored_as_rq_itself_would_store_it(swarm):
    def filled_fields(job_id):
        return {name: value for name, value in swarm.store.redis.hgetall(Job.key_for(job_id)).items() if value}

    def as_read(job_id):
        job = Job.fetch(job_id, swarm.store.redis, serializer="json")
        assert job.created_at and job.enqueued_at
        return job.func_name, job.instance, list(job.args), job.kwargs

    send(swarm, urgent())
    queue = queue_of(swarm, "@builder")
    assert queue in Queue.all(swarm.store.redis)
    (ours,) = queue.job_ids
    options = {"job_timeout": -1, "result_ttl": 0, "failure_ttl": 3_600, "description": "Wake @builder"}
    theirs = queue.enqueue(jobs.EPISODE_FUNCTION, swarm.name, "@builder", **options).id

    assert as_read(ours) == as_read(theirs)
    ours, theirs = filled_fields(ours), filled_fields(theirs)
    assert ours.keys() == theirs.keys()
    assert {name for name in ours if ours[name] != theirs[name]} <= {b"data", *DIFFER_EACH_TIME}


def test_a_ticket_is_never_without_its_job_since_one_commit_writes_both(swarm, monkeypatch):
    monkeypatch.setattr(Loop, "confirm", lambda _loop, commit: commit.result())  # the worker does nothing after it
    add(swarm, urgent())
    with swarm.store.link() as link:
        loop = Loop(link, swarm.settings.policy(), 512, quiet=True)
        while loop.turn(lambda: False, wait=False) and not swarm.store.redis.exists(swarm.store.keys.tickets):
            pass
    assert swarm.store.redis.hexists(swarm.store.keys.tickets, "@builder") and queue_of(swarm, "@builder").count == 1


def test_a_queue_of_the_wrong_type_is_set_aside_for_the_job(swarm):
    swarm.store.redis.set(queue_of(swarm, "@builder").key, "not a list")
    send(swarm, urgent())
    assert queue_of(swarm, "@builder").count == 1
