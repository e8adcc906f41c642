"""How soon a block is heard."""

import json
import os
import random
import statistics
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from rq import Queue

from tests.benchmarks.rig import (
    INTAKE,
    PREFIX,
    Row,
    at_most,
    ms_until_signal,
    peer_command,
    percentile,
    timed_ms,
    worker,
)
from tests.processes import WAKELINE, environment, running, until
from tests.traffic import envelopes
from wakeline import Client

_RATE = 200
_MESSAGES = 2_000
_ROUNDS = 3
_WAKES = 40


def ping_times(server, operator_queue, seed, amount=_MESSAGES):
    """Send traffic at random moments, and time each block from its XADD to its ping on the operator's queue."""
    redis, rng, times, seen = server.redis, random.Random(seed), [], "0-0"
    due = time.perf_counter()
    for _, envelope in zip(range(amount), envelopes(seed=seed, open_tasks=20), strict=False):
        due += rng.expovariate(_RATE)
        time.sleep(max(due - time.perf_counter(), 0))
        started = time.perf_counter()
        redis.xadd(INTAKE, {"envelope": json.dumps(envelope)})
        if envelope.get("task", {}).get("state") == "input-required":
            seen = redis.xread({operator_queue: seen}, block=5_000)[0][1][-1][0]
            times.append((time.perf_counter() - started) * 1000)
    return times


def block_to_ping(server):
    ours, theirs = [], []
    for seed in range(_ROUNDS):
        server.redis.flushall()
        with worker(server):
            ours += ping_times(server, PREFIX + "wake:@operator", seed)
        server.redis.flushall()
        with running(*peer_command("redis-py loop", 10**9), env=environment(server.url)):
            until(lambda: server.redis.exists(INTAKE))
            theirs += ping_times(server, "wake:@operator", seed)
    for name, share in (("median", 0.5), ("p99", 0.99)):
        mine, peer = percentile(ours, share), percentile(theirs, share)
        what = f"XADD of a block to its ping at {_RATE}/s, {name}"
        yield at_most(what, f"{mine:.2f} ms", f"redis-py loop: {peer:.2f} ms", mine / peer, 1)


def takeover(server):
    """Kill whichever of three busy workers is winning, and time the gap in deliveries."""
    client, gaps = Client("@lead", redis_url=server.url, swarm="default"), []
    for _ in range(8):
        logs = [server.folder / f"worker{number}.log" for number in range(3)]
        with ExitStack() as stack:
            env = environment(server.url)
            workers = [stack.enter_context(running(WAKELINE, "worker", env=env, stderr=log.open("w"))) for log in logs]
            until(lambda logs=logs: all("ready" in log.read_text() for log in logs))
            for _ in range(50):
                last = client.send(to="@qa", body="Retry the tests.").message_id
            time.sleep(0.01)
            next(worker for worker, log in zip(workers, logs, strict=True) if last in log.read_text()).kill()
            gaps.append(timed_ms(lambda: client.send(to="@qa", body="Retry the tests.")))
    what = "A standby takes over from a killed worker, slowest of 8"
    yield Row(what, f"{max(gaps):.0f} ms", target="< 2 s", met=max(gaps) < 2000)


def block_to_command(server):
    signal = server.folder / "started"
    os.mkfifo(signal)
    listener, command = os.open(signal, os.O_RDWR), ["sh", "-c", f"echo > {signal}"]

    def median_start(cause):
        times = []
        for number in range(_WAKES):
            time.sleep(0.2)
            times.append(ms_until_signal(listener, partial(cause, number)))
        return statistics.median(times)

    def block(number):
        task = {"id": number, "state": "blocked", "blocker": {"summary": "No region.", "requestedInput": "Name it."}}
        server.redis.xadd(INTAKE, {"envelope": json.dumps({"from": "@builder", "task": task})})

    env = environment(server.url)
    with worker(server), running(WAKELINE, "trigger", "@operator", "--", *command, env=env):
        ours = median_start(block)
    queue = Queue("peer", connection=server.redis, serializer="json")
    with running(Path(sys.executable).with_name("rq"), "worker", "-q", "-S", "json", "-u", server.url, "peer"):
        theirs = median_start(lambda _: queue.enqueue("subprocess.call", command))
    os.close(listener)
    what = "XADD of a block to the operator's command starting"
    yield at_most(what, f"{ours:.1f} ms", f"`rq worker`, from an enqueue: {theirs:.1f} ms", ours / theirs, 1)
