"""A Redis user who may not do all that the worker does."""

import re
import sys
import threading
from pathlib import Path

import pytest

import wakeline.store
from tests.processes import environment, running, until
from tests.store.sample import live_a_little
from tests.talk import add, block, kinds, mail, pings, send
from tests.talk import wakeline as run
from wakeline.client.swarm import Swarm
from wakeline.engine.worker import Worker
from wakeline.errors import UnsafeStore
from wakeline.runtime import doctor
from wakeline.settings import Settings
from wakeline.store import Store
from wakeline.store.redis import acl
from wakeline.testing import TestSwarm, fake_store

PREFIX = "wakeline:{default}:"
ALL_BUT_QUEUES = [f"~{PREFIX}[^w]*", f"~{PREFIX}wake-by*", f"~{PREFIX}waiting*", f"~{PREFIX}wo*", "~rq:*", "+@all"]


@pytest.fixture
def grant(own_server):
    def set_rules(*rules):
        own_server.redis.execute_command("ACL", "SETUSER", "app", "reset", "on", ">pass", *rules)
        return own_server.url.replace("//", "//app:pass@")

    return set_rules


def queues_of(*names):
    return [*ALL_BUT_QUEUES, *(f"~{PREFIX}wake:{name}*" for name in names)]


def start(url, **settings):
    return TestSwarm(Store.open(url, "default"), **settings)


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        (["~*", "+@all", "-xadd"], f"XADD on {PREFIX}intake"),
        (["~*", "+@all", "-time"], "run TIME;"),
        (["~*", "+@all", "-script"], "run SCRIPT LOAD;"),
        (["~*", "+@all", "-@scripting"], "'eval'"),
        (["~wakeline:*", "+@all"], "on rq:queue:wakeline-default-operator"),
        ([*ALL_BUT_QUEUES, f"%R~{PREFIX}wake:*"], f"XADD on {PREFIX}wake:@operator"),
        (queues_of("@operator"), f"XADD on {PREFIX}wake:@builder"),
        (queues_of("@operator", "@builder"), f"XADD on {PREFIX}wake:@any-agent"),
    ],
)
def test_the_worker_refuses_to_start_and_changes_nothing(own_server, grant, rules, named):
    policy = Settings.model_validate({"agents": {"builder": {}}}).policy()
    with pytest.raises(UnsafeStore) as raised:
        Worker(Store.open(grant(*rules), "default"), policy).run(threading.Event())
    assert named in str(raised.value) and acl.GRANT in str(raised.value)
    assert own_server.redis.dbsize() == 0


def test_an_agent_that_was_pinged_counts_though_it_is_not_listed(own_server, grant):
    send(start(own_server.url), mail(to="@qa"))
    with pytest.raises(UnsafeStore, match="wake:@qa"):
        start(grant(*queues_of("@[^q]")))


def test_up_and_doctor_say_what_to_grant(grant, home):
    url = grant(*queues_of("@operator"))
    (finding,) = doctor.examine(Swarm.open(Settings(redis_url=url)), None, 0)
    assert (finding.level, finding.fix) == ("error", f"Grant it `{acl.GRANT}`.")
    done = run(None, "up", redis_url=url, home=home)
    assert done.returncode == 3 and "XADD" in done.err and "is up" not in done.out


def test_every_command_in_a_script_or_a_commit_is_checked():
    folder = Path(wakeline.store.__file__).parent
    lua = "".join(path.read_text() for path in folder.glob("lua/*.lua"))
    python = "".join(path.read_text() for path in folder.rglob("*.py"))
    used = re.findall(r"(?:call|surely)\('([A-Z]+)'", lua) + re.findall(r'writes\.\w+\("([A-Z]+)"', python)
    assert set(used) <= {sample.split()[0] for sample, _ in acl.needs(fake_store(), ["@builder"])}


def test_the_commands_that_are_checked_are_enough_for_the_worker(own_server, grant):
    commands = {f"+{sample.split()[0]}" for sample, _ in acl.needs(fake_store(), ["@builder"])}
    url = grant("~wakeline:*", "~rq:*", *commands)
    swarm = start(own_server.url)
    swarm._worker = Worker(Store.open(url, "default"), swarm.settings.policy(), quiet=True)
    live_a_little(swarm)
    start(url, operator="@dana").advance(days=60)
    refused = {entry["object"] for entry in own_server.redis.acl_log()}
    assert refused <= {"info"}


@pytest.mark.parametrize("still_readable", [True, False])
def test_a_queue_that_is_forbidden_later_is_an_alert_and_the_others_go_on(grant, still_readable):
    swarm = start(grant(*acl.GRANT.split()))
    grant(*queues_of("@operator", "@qa"), *[f"%R~{PREFIX}wake:*"] * still_readable)
    receipt = swarm.client("@lead").send(mail(body="Stop the deploy.", priority="high"))
    send(swarm, mail(to="@qa"))
    assert (receipt.woken, kinds(swarm, "@qa")) == ([], ["message"])
    assert "Stop the deploy." in pings(swarm, "@operator")[0]["body"]
    assert swarm.store.redis.hexists(swarm.store.keys.tickets, "@operator")


@pytest.mark.parametrize("command", ["xdel", "zrem"])
def test_a_worker_that_would_repeat_itself_stops_instead(grant, command):
    swarm = start(grant(*acl.GRANT.split()))
    grant(*acl.GRANT.split(), f"-{command}")
    add(swarm, block())
    with pytest.raises(UnsafeStore, match=command.upper()):
        swarm.run()
    grant(*acl.GRANT.split())
    swarm.run()
    assert kinds(swarm, "@operator") == ["blocked", "stalled"]


def test_a_key_that_may_not_be_set_aside_does_not_stop_a_commit_halfway(grant):
    swarm = start(grant(*acl.GRANT.split()))
    swarm.store.redis.set(swarm.store.keys.wake("@builder"), "someone else's")
    grant(*acl.GRANT.split(), "-rename")
    send(swarm, mail(priority="low"), mail(to="@qa"))
    assert (kinds(swarm, "@qa"), kinds(swarm, "@operator")) == (["message"], ["stalled"])


def test_a_command_whose_write_is_forbidden_says_so(own_server, grant):
    start(own_server.url)
    swarm = Swarm.open(Settings(redis_url=grant(f"~{PREFIX}meta", "+@all")))
    with pytest.raises(UnsafeStore, match=r"HSET .*tokens"):
        wakeline.Operator(swarm=swarm).tokens.create("@builder")


def test_the_documented_user_still_sees_that_the_server_evicts(own_server, grant):
    url = grant(*acl.GRANT.split())
    own_server.redis.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(UnsafeStore, match="may evict"):
        start(url)


def test_the_documented_user_can_run_a_stock_rq_worker(grant, tmp_path):
    assert f"`{acl.GRANT}`" in (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    url, config = grant(*acl.GRANT.split()), tmp_path / "wakeline.toml"
    config.write_text('[agents.operator]\ncommand = ["true"]\n')
    swarm = start(url)
    send(swarm, block())
    rq = [Path(sys.executable).with_name("rq"), "worker", "-S", "json", "-u", url, "wakeline-default-operator"]
    with running(*rq, env=environment(url, config=config)) as process:
        until(lambda: kinds(swarm, "@operator") == [])
        assert process.poll() is None
        process.kill()


def test_a_worker_that_can_no_longer_wake_the_operator_stops(grant):
    swarm = start(grant(*acl.GRANT.split()))
    grant("~wakeline:*", "+@all")
    with pytest.raises(UnsafeStore, match="rq:queue:wakeline-default-operator"):
        send(swarm, block())


@pytest.mark.parametrize("still_readable", [True, False])
def test_an_rq_queue_that_is_forbidden_later_is_one_alert_and_leaves_no_jobs(own_server, grant, still_readable):
    swarm = start(grant(*acl.GRANT.split()))
    grant("~wakeline:*", "~rq:job:*", "~rq:queues", "~rq:queue:*-operator", "+@all", *["%R~rq:*"] * still_readable)
    send(swarm, mail(priority="high"))
    for _ in range(5):
        swarm.advance(seconds=21)
    assert [ping["extra"]["topic"] for ping in pings(swarm, "@operator")] == ["write-failed"]
    assert len(own_server.redis.keys("rq:job:*")) == 1  # the operator's
