from rq import Queue

from tests.episodes import urgent
from tests.talk import add, send
from wakeline.engine.loop import Loop
from wakeline.store import jobs


def queue_of(swarm, agent):
    return Queue(swarm.store.keys.rq_queue(agent), connection=swarm.store.redis, serializer="json")


def test_a_job_is_stored_as_rq_itself_would_enqueue_it_apart_from_empty_fields(swarm):
    def stored():
        (job,) = queue.jobs
        assert job.enqueued_at
        fields = {name: value for name, value in redis.hgetall(job.key).items() if value}
        assert fields.pop(b"created_at") and fields.pop(b"enqueued_at")
        return job, (fields, redis.ttl(job.key), queue in Queue.all(redis))

    redis, queue = swarm.store.redis, queue_of(swarm, "@builder")
    send(swarm, urgent())
    job, ours = stored()
    job.delete()
    options = {"job_timeout": -1, "result_ttl": 0, "failure_ttl": 3_600, "description": "Wake @builder"}
    queue.enqueue(jobs.EPISODE_FUNCTION, swarm.name, "@builder", **options)
    assert stored()[1] == ours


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
