"""What a swarm holds, without ids and times, so that two runs can be compared."""

import json
from hashlib import sha256

from wakeline.rules.state import DECODERS

PREFIX = "wakeline:{default}:"


def entries(redis, key):
    start = "-"
    while page := redis.xrange(key, start, count=5_000):
        yield from (fields for _, fields in page)
        start = b"(" + page[-1][0]


def fingerprint(items):
    digest, count = sha256(), 0
    for item in items:
        digest.update(json.dumps(item).encode())
        count += 1
    return f"{count} entries, {digest.hexdigest()[:16]}"


def tasks(redis):
    return (DECODERS["tasks"](raw) for _, raw in redis.hscan_iter(PREFIX + "tasks", count=5_000))


def summary(redis, agents):
    """Order matters in queues and dead letters, so anything lost, doubled or reordered shows."""
    found = {}
    for agent in agents:
        pings = (json.loads(fields[b"ping"]) for fields in entries(redis, f"{PREFIX}wake:{agent}"))
        found[agent] = fingerprint(
            ping | {"at": None, "extra": None} if ping["kind"] == "refused" else ping | {"at": None} for ping in pings
        )
    letters = entries(redis, PREFIX + "dead")
    found["dead"] = fingerprint((fields[b"reason"].decode(), fields[b"envelope"].decode()) for fields in letters)
    found["tasks"] = fingerprint(sorted({(t.id, t.state, t.assignee, t.entries, *t.asked) for t in tasks(redis)}))
    return found


def unheard_blocks(redis):
    pings = (json.loads(fields[b"ping"]) for fields in entries(redis, PREFIX + "wake:@operator"))
    heard = {ping["task"]["id"] for ping in pings if ping["kind"] == "blocked" and ping["wake"]}
    return {task.id for task in tasks(redis) if task.block} - heard
