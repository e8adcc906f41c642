"""A stored swarm with every kind of record. `python -m tests.store.sample` writes it for a new format.

A released format's file is never written again: it stands for what users have in their Redis.
"""

import json
import tempfile
from pathlib import Path

from tests.processes import Server
from tests.talk import add, assign, block, mail, move, send
from wakeline.digests import select
from wakeline.rules.records import Episode
from wakeline.store import Store, leases, meta, tokens
from wakeline.store.keys import FORMAT
from wakeline.testing import TestSwarm

DATA = Path(__file__).parents[1] / "data"
AGENTS = ["@operator", "@lead", "@builder", "@qa", "@writer"]
TASKS = ["waits", "left", "right", "open", "done"]
_READ = {
    "string": lambda redis, key: [redis.get(key)],
    "hash": lambda redis, key: [word for pair in redis.hgetall(key).items() for word in pair],
    "zset": lambda redis, key: [word for name, at in redis.zrange(key, 0, -1, withscores=True) for word in (at, name)],
    "set": lambda redis, key: sorted(redis.smembers(key)),
    "list": lambda redis, key: redis.lrange(key, 0, -1),
}
_WRITE = {"string": "SET", "hash": "HSET", "zset": "ZADD", "set": "SADD", "list": "RPUSH"}


def live_a_little(swarm):
    """Returns a token of the builder's."""
    send(swarm, assign("waits"), assign("open", "@qa", expiresAt="2999-01-01"), assign("done", "@writer"))
    send(swarm, block("waits", to="@lead", messageId="b-1", blocker={"waitingOn": ["open"]}, partOfThread="café"))
    send(swarm, block("left", "@qa", blocker={"waitingOn": ["right"]}))
    send(swarm, block("right", "@writer", blocker={"waitingOn": ["left"]}))
    send(swarm, move("@writer", "completed", task={"id": "done"}, body="It is live."))
    send(swarm, mail(messageId="m-1"), mail("@qa", "@lead", messageId="m-1"), mail("@operator", "@qa"))
    send(swarm, mail(to="@all"), move("@qa", "blocked", task={"id": "vague"}), b"{")
    swarm.advance(seconds=11)
    for agent, ending in (("@lead", "succeeded"), ("@qa", "failed")):
        claim = leases.claim(swarm.store, agent, 15_000, "host")
        handled = [ping.id for ping in select.collect(swarm.store, agent).pings if ending == "succeeded"]
        leases.finish(swarm.store, claim, Episode(claim.started_at, 1, "host", ending, output="Bye."), handled)
    swarm.advance(minutes=16)
    leases.claim(swarm.store, "@builder", 3_600_000, "host")
    swarm.operator_client().agents.pause("@writer")
    return tokens.create(swarm.store, "@builder", "laptop")[0]


def shown(swarm):
    """What users can see of it, without what depends on the present time."""
    operator = swarm.operator_client()
    views = [
        *(operator.task(task_id) for task_id in TASKS),
        *(ping for agent in AGENTS for ping in swarm.pings(agent)),
        *swarm.dead_letters(),
        *operator.tasks.blocked().distress,
        *operator.messages.explain("m-1"),
        *(episode for agent in ("@lead", "@qa") for episode in operator.agents.explain(agent).episodes),
    ]
    return [view.model_dump(mode="json", by_alias=True) for view in views]


def commands(redis):
    """The commands that would store it all again. Keys that expire are given their time back."""
    for key in sorted(redis.keys("wakeline:*")):
        if (kind := redis.type(key).decode()) == "stream":
            for entry_id, fields in redis.xrange(key):
                yield ["XADD", key, entry_id, *(word for pair in fields.items() for word in pair)]
        else:
            yield [_WRITE[kind], key, *_READ[kind](redis, key)]
        if (left := redis.pttl(key)) > 0:
            yield ["PEXPIRE", key, left]


def restore(store, sample):
    """Store a sample, and set the swarm's clock back to when it was taken."""
    for command in sample["commands"]:
        store.redis.execute_command(*command)
    meta.move_clock(store, sample["now"] - meta.now(store))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        lived = TestSwarm(Store.open(server.url, "default"))
        facts = {"token": live_a_little(lived), "now": meta.now(lived.store), "shown": shown(lived)}
        add(lived, mail(to="@writer", body="This was still in intake."))
        with (DATA / f"format-{FORMAT}.json").open("x") as file:
            print(json.dumps(facts | {"commands": list(commands(server.redis))}, default=bytes.decode), file=file)
