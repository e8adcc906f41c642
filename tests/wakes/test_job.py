import sys
from pathlib import Path

from rq import Queue

from tests.processes import running
from tests.talk import add, assign, env_for, kinds, send
from tests.wakes.watching import episodes


def test_a_stock_rq_worker_runs_the_episode(live, tmp_path):
    config = tmp_path / "wakeline.toml"
    config.write_text('[agents.builder]\ncommand = ["sh", "-c", "wakeline done 7 Deployed."]\n')
    add(live, assign() | {"priority": "high"})
    env = env_for(live, config=config) | {"WAKELINE_REDIS_URL": ""}
    rq = [Path(sys.executable).with_name("rq"), "worker", "-S", "json", "-u", live.settings.redis_url]
    with running(*rq, f"wakeline-{live.settings.swarm}-builder", env=env) as process:
        assert episodes(live)[0].ending == "succeeded"
        process.kill()
    assert kinds(live, "@lead") == ["closed"]


def test_a_job_is_stored_as_rq_itself_would_enqueue_it(swarm):
    def stored():
        (job,) = queue.jobs
        fields = redis.hgetall(job.key)
        assert fields.pop(b"created_at") and fields.pop(b"enqueued_at")
        return job, (fields, redis.ttl(job.key), redis.smembers(Queue.redis_queues_keys) >= {queue.key.encode()})

    redis = swarm.store.redis
    queue = Queue(swarm.store.keys.rq_queue("@builder"), connection=redis, serializer="json")
    send(swarm, assign() | {"priority": "high"})
    job, ours = stored()
    job.delete()
    options = {name: getattr(job, name) for name in ("timeout", "result_ttl", "failure_ttl", "description")}
    queue.enqueue_call(job.func_name, job.args, **options)
    assert stored()[1] == ours
