"""A simpler version of the job, as a user would write it on each peer. `peers NAME COUNT` prints its seconds.

It validates, deduplicates, checks the transition, stores the task and its history, pings and dead-letters. It has no
address spellings, roles, idle wording, receipts, withdrawals, timers or wakes, which flatters the peers.
"""

import asyncio
import json
import os
import sys
import time
from functools import cache

import redis
from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json

URL = os.environ.get("WAKELINE_REDIS_URL")
INTAKE = "wakeline:{default}:intake"
NEXT_STATES = {
    None: {"submitted"},
    "submitted": {"working"},
    "working": {"input-required", "completed"},
    "input-required": {"working"},
}


class Report(BaseModel):
    id: str
    state: str
    blocker: dict | None = None


class Mail(BaseModel):
    id: str = Field(alias="messageId")
    sender: str = Field(alias="from")
    to: str
    subject: str = ""
    body: str = ""
    task: Report | None = None


def names_read(mails):
    return [f"seen:{mail.id}" for mail in mails] + [f"task:{mail.task.id}" for mail in mails if mail.task]


def queue_effects(pipeline, mails, stored):
    for mail in mails:
        if stored[f"seen:{mail.id}"]:
            continue
        pipeline.set(f"seen:{mail.id}", b"1", ex=86_400)
        if mail.body == "HEARTBEAT_OK":
            continue
        task, text = mail.task, to_json(mail)
        before = task and stored[f"task:{task.id}"]
        if "*" in mail.to or (task and task.state not in NEXT_STATES.get(before and from_json(before)["state"], ())):
            pipeline.xadd("dead", {"envelope": text})
            continue
        if task:
            record = stored[f"task:{task.id}"] = to_json(
                {"state": task.state, "subject": mail.subject, "blocker": task.blocker}
            )
            pipeline.set(f"task:{task.id}", record)
            pipeline.rpush(f"history:{task.id}", record)
        for agent in {mail.to, mail.sender, "@operator"} if task and task.state == "input-required" else (mail.to,):
            pipeline.xadd(f"wake:{agent}", {"ping": text})


@cache
def client():
    return redis.Redis.from_url(URL)


def handle(raw, entry_id=None):
    mails, pipeline = [Mail.model_validate_json(raw)], client().pipeline()
    names = names_read(mails)
    queue_effects(pipeline, mails, dict(zip(names, client().mget(names), strict=True)))
    if entry_id:
        pipeline.xack(INTAKE, "peer", entry_id)
    pipeline.execute()


def plain_loop(count):
    client().xgroup_create(INTAKE, "peer", "0", mkstream=True)
    started = time.perf_counter()
    while count > 0:
        for _, entries in client().xreadgroup("peer", "one", {INTAKE: ">"}, count=100, block=2_000):
            for entry_id, fields in entries:
                handle(fields[b"envelope"], entry_id)
                count -= 1
    return time.perf_counter() - started


def rq_jobs(_):
    from rq import Queue, SimpleWorker

    class Worker(SimpleWorker):
        def unsubscribe(self):
            """Leaving can stall for a minute, and is not the work that is measured."""

    queue = Queue(connection=client(), serializer="json")
    raws = [fields[b"envelope"].decode() for _, fields in client().xrange(INTAKE)]
    queue.enqueue_many([Queue.prepare_data("tests.benchmarks.peers.handle", [raw], result_ttl=0) for raw in raws])
    worker, started = Worker([queue], connection=client(), serializer="json"), time.perf_counter()
    worker.work(burst=True, logging_level="ERROR")
    assert not queue.failed_job_registry.count
    return time.perf_counter() - started


async def faststream(count, batches):
    from faststream.redis import RedisBroker, StreamSub

    broker, connection, finished = RedisBroker(URL, logger=None), redis.asyncio.Redis.from_url(URL), asyncio.Event()
    await broker.connect()
    for _, fields in client().xrange(INTAKE):  # not timed: it reads only its own framing
        await broker.publish(json.loads(fields[b"envelope"]), stream="framed")
    client().xgroup_create("framed", "peer", "0")

    async def many(mails: list[Mail]):
        nonlocal count
        names, pipeline = names_read(mails), connection.pipeline()
        queue_effects(pipeline, mails, dict(zip(names, await connection.mget(names), strict=True)))
        await pipeline.execute()
        if (count := count - len(mails)) <= 0:
            finished.set()

    async def one(mail: Mail):
        await many([mail])

    source = StreamSub("framed", group="peer", consumer="one", batch=batches, max_records=512)
    broker.subscriber(stream=source)(many if batches else one)
    started = time.perf_counter()
    await broker.start()
    await finished.wait()
    return time.perf_counter() - started


PEERS = {
    "RQ": rq_jobs,
    "FastStream": lambda count: asyncio.new_event_loop().run_until_complete(faststream(count, False)),
    "redis-py loop": plain_loop,
    "FastStream in batches": lambda count: asyncio.new_event_loop().run_until_complete(faststream(count, True)),
}

if __name__ == "__main__":
    print(PEERS[sys.argv[1]](int(sys.argv[2])), flush=True)
    os._exit(0)  # the broker's shutdown is slow, and is not measured
