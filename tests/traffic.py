"""Seeded swarm traffic that follows the rules: whole task lives, plain mail and spam."""

import json
import random
from itertools import count, islice

_WORDS = [
    "release",
    "schema",
    "cluster",
    "secret",
    "cache",
    "build",
    "index",
    "branch",
    "patch",
    "suite",
    "merge",
    "quota",
    "trace",
    "rollout",
]
_BLOCKER = {"summary": "The target region is not stated.", "requestedInput": "Name the region."}
# Each step of a task's life: its state, and whether the originator is the one who speaks.
_LIFE = [("submitted", True), ("working", False), ("input-required", False), ("working", True), ("completed", False)]
_CHATTER = ["I'm idle and ready for the next task.", "Thanks!", "Nothing on my plate.", "Staging is back, retry #9."]


def envelopes(seed=1, agents=100, open_tasks=2_000, words=60, spam=0.1, mail=0.1, chatter=0.0):
    """Yield envelopes for ever. `spam`, `mail` and `chatter` are shares; the rest moves tasks."""
    rng = random.Random(seed)
    bodies = [" ".join(rng.choices(_WORDS, k=words)) for _ in range(200)]
    tasks = []
    for number in count():
        sender, to = (f"@a{index}" for index in rng.sample(range(agents), 2))
        envelope = {"from": sender, "to": to, "subject": f"note {number}", "body": rng.choice(bodies)}
        roll = rng.random()
        if roll < spam / 2:
            envelope["to"] = "AGENT:*"
        elif roll < spam:
            envelope.update(subject="", body="HEARTBEAT_OK")
        elif roll < spam + chatter:
            envelope.update(subject="", body=rng.choice(_CHATTER))
        elif roll >= spam + chatter + mail:
            if len(tasks) < open_tasks:
                tasks.append((f"t{seed}-{number}", sender, to, iter(_LIFE)))
            index = rng.randrange(len(tasks))
            task_id, originator, assignee, life = tasks[index]
            state, originator_speaks = next(life)
            envelope["from"], envelope["to"] = (originator, assignee) if originator_speaks else (assignee, originator)
            envelope["task"] = {"id": task_id, "state": state}
            if state == "input-required":
                envelope["task"]["blocker"] = _BLOCKER
            elif state == "completed":
                tasks[index] = tasks[-1]
                tasks.pop()
        yield envelope | {"messageId": f"m{seed}-{number}"}


def fill(redis, source, amount, swarm="default"):
    """Add `amount` envelopes to intake."""
    source = islice(source, amount)
    while chunk := list(islice(source, 500)):
        pipeline = redis.pipeline(transaction=False)
        for envelope in chunk:
            pipeline.xadd(f"wakeline:{{{swarm}}}:intake", {"envelope": json.dumps(envelope, separators=(",", ":"))})
        pipeline.execute()
