from datetime import UTC, datetime, timedelta

import pytest

from tests.processes import WAKELINE, Server, environment, free_port, needs, running, until
from tests.talk import add, assign, block, kinds, mail, reasons, wakeline
from wakeline import Client, RedisFull
from wakeline.client.swarm import Swarm
from wakeline.settings import Settings


@pytest.fixture
def swarm(own_server):
    return Swarm.open(Settings(redis_url=own_server.url))


def test_a_full_redis_turns_senders_away_but_drains_wakes_and_recovers(own_server, swarm):
    big = "word " * 40_000
    add(swarm, *[mail(to="@all", body=big)] * 20, mail(to="@qa", body=big), block())
    own_server.redis.config_set("maxmemory", own_server.redis.info()["used_memory"] - 1_000_000)
    client = Client(swarm=swarm, wait=30)
    with pytest.raises(RedisFull, match="maxmemory"):
        client.send(mail())

    env = environment(own_server.url)
    with running(WAKELINE, "worker", env=env), running(WAKELINE, "trigger", "@operator", "--", "true", env=env):
        until(lambda: kinds(swarm, "@builder") == ["(blocked)"] and not kinds(swarm, "@operator"))
        assert wakeline(swarm, "inbox", "@qa", "--ack").returncode == 0
        assert wakeline(swarm, "send", "--to", "@qa", "--body", "Still full?").returncode == 3
        assert wakeline(swarm, "dead", "discard", "--all", "--yes").returncode == 0
        assert (kinds(swarm, "@qa"), reasons(swarm)) == ([], [])
        assert client.send(mail()).outcome == "delivered"


@pytest.mark.parametrize(
    "command", [("worker",), ("up",), ("serve",), ("trigger", "@a", "--", "true")], ids=lambda c: c[0]
)
@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (("CONFIG", "SET", "maxmemory-policy", "volatile-lru"), "maxmemory-policy"),
        (("HSET", "wakeline:{default}:meta", "format", "2"), "format 2"),
    ],
    ids=["evicting", "newer"],
)
def test_nothing_starts_on_a_server_that_could_lose_data(own_server, swarm, command, spoil, named):
    own_server.redis.execute_command(*spoil)
    changes = own_server.redis.info()["rdb_changes_since_last_save"]
    done = wakeline(swarm, *command)
    assert (done.returncode, named in done.err) == (3, True)
    assert own_server.redis.info()["rdb_changes_since_last_save"] == changes


@needs("faketime")
@pytest.mark.parametrize("skew", ["+1h", "-1h"])
def test_a_hosts_clock_moves_no_timer(swarm, skew):
    for task_id, minutes in (("late", -30), ("early", 30)):
        add(swarm, assign(task_id, expiresAt=(datetime.now(UTC) + timedelta(minutes=minutes)).isoformat()))
    add(swarm, block())
    command = ("faketime", "--exclude-monotonic", "-f", skew, WAKELINE, "worker", "--burst")
    with running(*command, env=environment(swarm.settings.redis_url)) as worker:
        assert worker.wait(60) == 0
    assert [Client(swarm=swarm).task(name).state for name in ("late", "early")] == ["expired", "submitted"]
    assert kinds(swarm, "@operator") == ["closed", "blocked"]


@pytest.mark.parametrize("has_its_slots", [True, False])
def test_a_cluster_is_refused_with_the_reason(tmp_path, has_its_slots):
    with Server(tmp_path, cluster_enabled="yes", cluster_port=free_port()) as server:
        if has_its_slots:
            server.redis.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
            until(lambda: server.redis.execute_command("CLUSTER INFO")["cluster_state"] == "ok")
        server.redis.execute_command("ACL", "SETUSER", "default", "-info")
        for command in (["worker"], ["trigger", "@operator", "--", "true"], ["doctor"]):
            done = wakeline(None, *command, redis_url=server.url)
            assert done.returncode != 0 and "is a Redis Cluster" in done.out + done.err
