"""What a swarm holds, without ids and times, so that two runs can be compared."""

import json
from collections import Counter
from hashlib import sha256

from wakeline.rules.state import DECODERS
from wakeline_contracts.states import OPEN

PREFIX = "wakeline:{default}:"
OTHER_NAME = "@m2"  # of the listener @l2, which each reload renames
EXPIRING = "expires-"  # starts the ids of tasks that only the disturbed run has


def by_first_name(text):
    return text.replace(OTHER_NAME, "@l2")


def entries(redis, key):
    start = "-"
    while page := redis.xrange(key, start, count=5_000):
        yield from (fields for _, fields in page)
        start = b"(" + page[-1][0]


def fingerprint(items):
    digest, count = sha256(), 0
    for item in items:
        digest.update(by_first_name(json.dumps(item)).encode())
        count += 1
    return f"{count} entries, {digest.hexdigest()[:16]}"


def tasks(redis):
    return (DECODERS["tasks"](raw) for _, raw in redis.hscan_iter(PREFIX + "tasks", count=5_000))


def summary(redis, agents):
    """Order matters in queues and dead letters, so anything lost, doubled or reordered shows."""
    found = {}
    for agent in agents:
        pings = (json.loads(fields[b"ping"]) for fields in entries(redis, f"{PREFIX}wake:{agent}"))
        pings = (ping for ping in pings if not _is_a_timers(ping))
        found[agent] = fingerprint(
            ping | {"at": None, "extra": None} if ping["kind"] == "refused" else ping | {"at": None} for ping in pings
        )
    letters = entries(redis, PREFIX + "dead")
    found["dead"] = fingerprint((fields[b"reason"].decode(), fields[b"envelope"].decode()) for fields in letters)
    stories = {(t.id, t.state, t.assignee, t.entries, *t.asked) for t in tasks(redis) if not t.id.startswith(EXPIRING)}
    found["tasks"] = fingerprint(sorted(stories))
    return found


def _is_a_timers(ping):
    """Timers fire by the clock, and the two runs take different times. `wrong_timers` checks them instead."""
    return ping["kind"] in ("reminder", "stalled") or (ping["task"] or {}).get("state") == "expired"


def wrong_timers(redis, deadlines):
    """The operator must hold exactly one ping for each open block, each silent task and each deadline."""
    # In one read: a reminder that is replaced between two pages would be seen in both.
    pings = (json.loads(fields[b"ping"]) for _, fields in redis.xrange(PREFIX + "wake:@operator"))
    fired = Counter((ping["kind"], ping["task"]["id"]) for ping in pings if ping["task"] and _is_a_timers(ping))
    due = {("closed", f"{EXPIRING}{number}") for number in range(deadlines)}
    for task in tasks(redis):
        if task.state in OPEN:
            due.add(("reminder" if task.block else "stalled", task.id))
    wrong = [timer for timer in {*due, *fired} if fired[timer] != (timer in due)]
    return [f"the operator has {fired[kind, task_id]} `{kind}` pings for task {task_id}" for kind, task_id in wrong]


def unheard_blocks(redis):
    pings = (json.loads(fields[b"ping"]) for fields in entries(redis, PREFIX + "wake:@operator"))
    heard = {ping["task"]["id"] for ping in pings if ping["kind"] == "blocked" and ping["wake"]}
    return {task.id for task in tasks(redis) if task.block} - heard
