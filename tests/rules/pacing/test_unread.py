"""Queues that nobody reads."""

import pytest

from tests.episodes import claim, episode, notices, urgent
from tests.talk import add, assign, clear, mail, move, pings, send
from wakeline.store import Store, agents, jobs
from wakeline.testing import TestSwarm


def park(swarm, *names):
    send(swarm, *(urgent(to=name) for name in names))
    swarm.advance(minutes=16)
    swarm.advance(minutes=16)  # for the operator, who has the alerts
    assert swarm.store.redis.zcard(swarm.store.keys.wake_by) == 0


def test_many_names_that_never_read_are_one_notice_and_then_cost_no_write(swarm):
    park(swarm, *(f"@ghost{number}" for number in range(300)))
    (notice,) = notices(swarm)
    assert notice.startswith("Nobody reads the pings of @ghost")

    version = swarm.store.redis.hget(swarm.store.keys.meta, "version")
    for _ in range(5):
        swarm.advance(days=5)
    assert swarm.store.redis.hget(swarm.store.keys.meta, "version") == version


def test_an_agent_that_has_run_is_still_named_amid_them(swarm):
    send(swarm, urgent())
    episode(swarm)
    park(swarm, "@builder", *(f"@ghost{number}" for number in range(10)))
    assert sorted(notice.split()[0] for notice in notices(swarm)) == ["@builder", "Nobody"]


def test_a_parked_agent_starts_as_soon_as_a_host_comes(swarm):
    park(swarm, "@builder")
    assert jobs.answer(swarm.store, ["@builder"], lambda: False) == "@builder"
    assert episode(swarm) == 1 and notices(swarm) == []


def test_a_parked_agents_lost_job_is_replaced(swarm):
    park(swarm, "@builder")
    queue = jobs.queue_key(swarm.store.keys, "@builder")
    swarm.store.redis.delete(queue)
    swarm.advance(seconds=5)
    assert swarm.store.redis.llen(queue) == 1


def test_a_host_that_dies_with_a_parked_agents_lease_is_noticed(swarm):
    park(swarm, "@builder")
    assert claim(swarm)
    for _ in range(10):
        swarm.advance(seconds=5)
    assert episode(swarm) == 2


def test_a_parked_agent_that_reads_its_own_inbox_is_no_longer_in_trouble(swarm):
    park(swarm, "@builder")
    builder = swarm.client("@builder")
    builder.ack(ping.id for ping in builder.inbox().pings)
    swarm.advance(seconds=5)
    assert notices(swarm) == [] and swarm.operator_client().agents.troubled() == []


@pytest.mark.parametrize("is_parked", [False, True])
def test_the_operator_is_told_once_who_floods_whom(own_server, is_parked):
    swarm = TestSwarm(Store.open(own_server.url, "default"))
    if is_parked:
        park(swarm, "@builder")
        swarm.store.redis.delete(swarm.store.keys.wake("@operator"))
    for _ in range(2):
        add(swarm, *(mail("@chatty", body=f"Look at part {number}.") for number in range(10_000)))
        swarm.advance(seconds=30)
    (alert,) = pings(swarm, "@operator")
    assert alert["extra"] == {"topic": "flooded", "agent": "@builder"} and "from @chatty" in alert["subject"]

    clear(swarm)
    swarm.advance(seconds=30)
    assert swarm.operator_client().agents.troubled() == []


def test_a_name_that_reads_late_again_and_again_does_not_silence_the_alert_for_another(swarm):
    poller = swarm.client("@poller")
    for _ in range(5):
        send(swarm, urgent(to="@poller"))
        swarm.advance(minutes=20)
        poller.ack(ping.id for ping in poller.inbox().pings)
        swarm.advance(seconds=5)
    park(swarm, "@builder")
    assert [notice.split()[0] for notice in notices(swarm)] == ["@builder"]


def test_a_reload_reaches_a_parked_agent(swarm):
    park(swarm, "@builder")
    agents.look_again_at_all(swarm.store)
    assert swarm.store.redis.zscore(swarm.store.keys.wake_by, "@builder") == 0


def test_an_agent_that_has_worked_from_its_inbox_is_still_named_amid_them(swarm):
    send(swarm, assign(), move("@builder", "completed", body="Done."))
    clear(swarm)
    park(swarm, *(f"@ghost{number}" for number in range(10)))
    park(swarm, "@builder")
    assert [notice.split()[0] for notice in notices(swarm)] == ["Nobody", "@builder"]
