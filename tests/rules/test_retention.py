"""What is kept under a name goes once nothing needs it."""

import pytest

from tests.episodes import episode, urgent
from tests.talk import assign, block, clear, kinds, mail, move, send
from wakeline.testing import TestSwarm


def mentions(swarm, name):
    """Return the keys whose name, members or fields have `name`."""
    redis, found = swarm.store.redis, set()
    readers = {b"hash": redis.hkeys, b"set": redis.smembers, b"zset": lambda key: redis.zrange(key, 0, -1)}
    for key in redis.scan_iter(count=10_000):
        if swarm.store.keys.swarm.encode() in key and redis.ttl(key) < 0:
            texts = [key, *readers.get(redis.type(key), lambda _: [])(key)]
            found |= {key.decode() for text in texts if name.encode() in text}
    return found


def let_retention_pass(swarm):
    for _ in range(3):
        swarm.advance(days=31)


def test_a_short_lived_name_leaves_nothing_behind(swarm):
    operator = swarm.operator_client()
    send(swarm, assign(to="@mayfly") | {"priority": "high"})
    said = [move("@mayfly", "input-required", task={"id": "8"}), mail("@mayfly", "@all"), block(sender="@mayfly")]
    episode(swarm, agent="@mayfly", says=said)
    operator.agents.pause("@mayfly", 1, kill=True)
    operator.answer("7", "Use eu-west.")
    send(swarm, move("@mayfly", "completed", body="Done."), mail("@mayfly"), mail("@mayfly", "@operator"))
    operator.dead_letters.discard(operator.dead_letters.select())
    clear(swarm)
    assert len(mentions(swarm, "mayfly")) > 10

    let_retention_pass(swarm)
    assert mentions(swarm, "mayfly") == set()
    send(swarm, urgent(to="@mayfly"))
    assert episode(swarm, agent="@mayfly") == 1


@pytest.mark.parametrize("need", ["a ping", "a task", "a pause", "use"])
def test_a_name_stays_while_something_needs_it(swarm, need):
    operator = swarm.operator_client()
    send(swarm, urgent())
    episode(swarm, says=[block()] if need == "a task" else [])
    clear(swarm)
    if need == "a ping":
        send(swarm, mail(priority="low"))
    if need == "a pause":
        operator.agents.pause("@builder")
    for _ in range(5):
        swarm.advance(days=20)
        if need == "use":
            send(swarm, mail("@builder", "@lead", "HEARTBEAT_OK"))
    assert len(operator.agents.explain("@builder").episodes) == 1
    assert kinds(swarm, "@builder") == ["(message)"] * (need == "a ping")


def test_a_listed_agent_is_kept_until_it_leaves_the_list(make_swarm):
    swarm = make_swarm(agents={"builder": {}, "lead": {}})
    send(swarm, urgent())
    episode(swarm)
    let_retention_pass(swarm)
    assert swarm.operator_client().agents.explain("@builder").episodes

    let_retention_pass(TestSwarm(swarm.store, agents={"lead": {}}))
    assert mentions(swarm, "builder") == set()


def test_distress_that_is_still_listed_is_withdrawn_by_a_report_months_later(swarm):
    send(swarm, move("@builder", "input-required"))
    let_retention_pass(swarm)
    send(swarm, block())
    assert swarm.operator_client().stats.status().distress == 0


def test_a_pause_of_a_name_that_nobody_has_goes_too(swarm):
    swarm.operator_client().agents.pause("@typo", 60, kill=True)
    let_retention_pass(swarm)
    assert mentions(swarm, "typo") == set()
