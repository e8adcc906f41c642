"""No script walks far, however long a queue is, and nothing that is too large is fetched by accident."""

import threading
from time import monotonic

import pytest

from tests.episodes import episode, standing, urgent
from tests.processes import until
from tests.talk import add, kinds, mail, reasons, send
from wakeline.digests import select
from wakeline.engine.worker import Worker
from wakeline.errors import Unreachable
from wakeline.rules.policy import Policy
from wakeline.store import Store, agents, intake
from wakeline.testing import TestSwarm

MB = 1024 * 1024


def bury_a_waking_ping(swarm, quiet=30):
    send(swarm, *(mail(body=f"{number} " + "x" * (MB // 2), priority="low") for number in range(quiet)))
    send(swarm, urgent(body="Look now."))


def stream_reads(server):
    return server.redis.info("commandstats")["cmdstat_xrange"]["calls"]


def test_a_waking_ping_behind_many_quiet_ones_wakes_its_agent_and_is_read_first(swarm):
    bury_a_waking_ping(swarm)
    assert standing(swarm) == "due" and swarm.client("@builder").inbox().pings[0].body == "Look now."
    assert episode(swarm) == 1
    assert standing(swarm) == "quiet"


def test_quiet_pings_are_walked_once_and_a_bit_at_a_time(own_server):
    swarm = TestSwarm(Store.open(own_server.url, "default"))
    bury_a_waking_ping(swarm, quiet=60)
    heads, is_all = swarm.store.run("heads", "@builder", "0-0")
    assert sum(size for _, size, *_ in heads) < 12 * MB and not is_all

    before = stream_reads(own_server)
    assert swarm.store.run("agents", "@builder")[2] == 1
    assert stream_reads(own_server) - before <= 2


def test_a_queue_that_is_made_anew_is_walked_from_its_start(swarm):
    redis, queue = swarm.store.redis, swarm.store.keys.wake("@builder")
    redis.xadd(queue, {"ping": "x" * MB}, id="9999999999999-0")
    assert standing(swarm) == "quiet"
    redis.delete(queue)
    send(swarm, urgent())
    assert episode(swarm) == 1


def test_a_waking_entry_of_an_unknown_kind_is_delivered_as_mail_and_wakes_only_once(swarm):
    send(swarm, urgent())
    redis, queue = swarm.store.redis, swarm.store.keys.wake("@builder")
    ((_, fields),) = redis.xrange(queue)
    redis.xadd(queue, {"ping": fields[b"ping"].replace(b'"message"', b'"from-the-future"')})
    assert sum("from-the-future" in ping.body for ping in swarm.client("@builder").inbox().pings) == 1
    assert (episode(swarm), episode(swarm), kinds(swarm, "@builder")) == (1, None, [])


def test_an_idle_worker_never_fetches_a_huge_entry(own_server):
    swarm, stop = TestSwarm(Store.open(own_server.url, "default")), threading.Event()
    threading.Thread(target=Worker(swarm.store, Policy(), quiet=True).run, args=(stop,), daemon=True).start()
    try:
        until(lambda: own_server.redis.info()["blocked_clients"])
        add(swarm, b"x" * (20 * MB))
        until(lambda: own_server.redis.xlen(swarm.store.keys.dead))
    finally:
        stop.set()
    assert own_server.redis.info()["total_net_output_bytes"] < MB
    assert reasons(swarm) == ["too-large"]


def test_a_server_that_cannot_mute_a_reply_is_still_waited_on(own_server):
    own_server.redis.execute_command("ACL", "SETUSER", "app", "on", ">pass", "~*", "+@all", "-client")
    store = Store.open(own_server.url.replace("//", "//app:pass@"), "default")
    with store.link() as link:
        began = monotonic()
        assert intake.read(link, 1, 0.1, lambda: False).entries == [] and monotonic() - began >= 0.1
        own_server.redis.xadd(store.keys.intake, {"envelope": "{}"})
        assert len(intake.read(link, 1, 5, lambda: False).entries) == 1


def test_one_script_reads_few_large_pings_however_many_queues_have_one(own_server):
    swarm, names = TestSwarm(Store.open(own_server.url, "default")), [f"@a{number}" for number in range(30)]
    send(swarm, *(mail(to=name, body="x" * (MB // 2), priority="low") for name in names))
    send(swarm, *(urgent(to=name) for name in names))
    before = stream_reads(own_server)
    swarm.store.run("agents", *names)
    assert stream_reads(own_server) - before < 20
    assert all(state.facts.waking_since for state in agents.states(swarm.store, names))


def test_a_wait_that_is_forbidden_is_an_error_and_no_busy_loop(own_server):
    own_server.redis.execute_command("ACL", "SETUSER", "app", "on", ">pass", "~*", "+@all", "-xread")
    store = Store.open(own_server.url.replace("//", "//app:pass@"), "default")
    with pytest.raises(Unreachable, match="xread"):
        select.wait_for_waking_ping(store, "@builder", 5, lambda: False)
