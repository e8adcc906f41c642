import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from itertools import islice

import httpx
import psutil
import pytest

from tests.faults import state
from tests.faults.proxy import CUTS, Proxy
from tests.faults.rig import COMMIT
from tests.processes import SERVER, WAKELINE, Server, environment, free_port, running, until, wait_for_http
from tests.talk import add, block, kinds, mail, reasons, wakeline
from tests.traffic import envelopes
from wakeline import Client
from wakeline.client.swarm import Swarm
from wakeline.settings import Settings
from wakeline.store import Store, leases
from wakeline.testing import TestSwarm


@pytest.mark.parametrize("when", CUTS)
def test_a_send_that_is_cut_is_handled_once_and_still_gets_its_receipt(live, server, when):
    with Proxy(server.port) as proxy:
        proxy.cut(when, b'{"reply"')
        client = Client(redis_url=proxy.url, swarm=live.settings.swarm)
        assert [result.outcome for result in client.send_many([mail(), mail(to="@all")])] == [
            "delivered",
            "dead-lettered",
        ]
        assert (proxy.cuts_made, kinds(live, "@builder"), reasons(live)) == (1, ["message"], ["broadcast"])


@pytest.mark.parametrize("when", CUTS)
def test_a_commit_that_is_cut_takes_effect_once(own_server, when):
    swarm = Swarm.open(Settings(redis_url=own_server.url))
    with Proxy(own_server.port) as proxy, running(WAKELINE, "worker", env=environment(proxy.url)):
        proxy.cut(when, COMMIT)
        add(swarm, block(), b"?")
        Client(swarm=swarm, wait=30).send(mail(to="@qa"))
        assert (proxy.cuts_made, kinds(swarm, "@operator"), reasons(swarm)) == (1, ["blocked"], ["malformed"])


def test_a_standby_carries_on_whichever_worker_is_frozen(own_server):
    client = Client(redis_url=own_server.url, wait=30)
    with ExitStack() as stack:
        workers = [stack.enter_context(running(WAKELINE, "worker", env=environment(own_server.url))) for _ in range(2)]
        for worker in workers * 2:
            worker.send_signal(signal.SIGSTOP)
            outcome = client.send(mail()).outcome
            worker.send_signal(signal.SIGCONT)
            assert outcome == "delivered"
    assert kinds(client.swarm, "@builder") == ["message"] * 4
    assert [worker.returncode for worker in workers] == [0, 0]


def test_every_part_follows_a_failover_and_resending_restores_what_the_replica_lacked(tmp_path):
    messages, agents = list(islice(envelopes(agents=5, open_tasks=20, spam=0), 600)), [f"@a{n}" for n in range(5)]
    with ExitStack() as stack:
        undisturbed = stack.enter_context(Server(tmp_path / "undisturbed"))
        TestSwarm(Store.open(undisturbed.url, "default")).client("@a0").send_many(messages)
        master = stack.enter_context(Server(tmp_path / "master", repl_diskless_sync_delay=0))
        replica = stack.enter_context(Server(tmp_path / "replica"))
        replica.redis.replicaof("127.0.0.1", master.port)
        until(lambda: replica.redis.info()["master_link_status"] == "up")
        config = tmp_path / "sentinel.conf"
        config.write_text(
            f"sentinel monitor main 127.0.0.1 {master.port} 1\nsentinel down-after-milliseconds main 2000\n"
        )
        sentinel = stack.enter_context(Server(tmp_path / "sentinel", config, "--sentinel"))
        until(lambda: sentinel.redis.sentinel_slaves("main"))

        url, port = f"redis+sentinel://127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}/main", free_port()
        for arguments in (["worker"], ["trigger", "@builder", "--", "true"], ["serve", "--port", port]):
            stack.enter_context(running(WAKELINE, *arguments, env=environment(url)))
        http, client = httpx.Client(base_url=f"http://127.0.0.1:{port}"), Client(redis_url=url, wait=30, patience=60)
        wait_for_http(http)
        client.send_many(messages[:200])
        until(lambda: replica.redis.info()["master_repl_offset"] == master.redis.info()["master_repl_offset"])
        replica.redis.config_set("masterauth", "wrong")  # so that it cannot catch up
        master.redis.client_kill_filter(_type="replica")
        client.send_many(messages[200:400])
        master.kill()

        outcomes = [result.outcome for result in client.send_many(messages)]
        assert outcomes == ["duplicate"] * 200 + ["delivered"] * 400
        assert state.summary(replica.redis, agents) == state.summary(undisturbed.redis, agents)
        client.send(mail(priority="high"))
        until(lambda: leases.episodes(client.swarm.store, ["@builder"], 1)[0])
        until(lambda: http.get("/readyz").is_success)


def test_tls_and_an_acl_user_who_cannot_see_the_configuration_are_one_url(tmp_path):
    if subprocess.run([SERVER, "--tls-port", "0", "--no-such-option", "1"], capture_output=True).stderr.count(
        b"tls-port"
    ):
        pytest.skip("this server was built without TLS")
    certificate, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with Server(tmp_path, tls_port=port, tls_cert_file=certificate, tls_key_file=key, tls_auth_clients="no") as server:
        server.redis.execute_command(
            "ACL", "SETUSER", "app", "on", ">p@ss", "~wakeline:*", "~rq:*", "+@all", "-@dangerous"
        )
        url = f"rediss://app:p%40ss@127.0.0.1:{port}?ssl_ca_certs={certificate}&protocol=3&decode_responses=yes"
        swarm = Swarm.open(Settings(redis_url=url))
        add(swarm, block())
        assert wakeline(swarm, "worker", "--burst").returncode == 0
        assert kinds(swarm, "@operator") == ["blocked"]
        for wrong in (url.replace("p%40ss", "hunter2"), url.partition("?")[0]):
            done = wakeline(None, "status", redis_url=wrong)
            assert done.returncode == 3 and "hunter2" not in done.err


def test_parts_that_start_while_redis_is_down_wait_for_it(own_server, tmp_path):
    own_server.kill()
    env, port, log = environment(own_server.url), free_port(), tmp_path / "log"
    with ExitStack() as stack:
        for arguments in (["worker"], ["trigger", "@operator", "--", "true"], ["serve", "--port", port]):
            stack.enter_context(running(WAKELINE, *arguments, env=env, stderr=stack.enter_context(log.open("a"))))
        http = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}"))
        wait_for_http(http)
        until(lambda: log.read_text().count("retrying") == 2)
        own_server.start()
        client = Client(redis_url=own_server.url, wait=30)
        client.send(block())
        until(lambda: leases.episodes(client.swarm.store, ["@operator"], 1)[0])
        until(lambda: http.get("/readyz").is_success)


@pytest.mark.parametrize(("words", "named"), [((), "wakeline init"), (("--", "true"), "exactly one agent")])
def test_a_trigger_host_names_a_mistake_without_waiting_for_redis(words, named):
    done = wakeline(None, "trigger", *words, redis_url=f"redis://127.0.0.1:{free_port()}")
    assert (done.returncode, named in done.err) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets kill() name a thread")
def test_a_worker_stops_whichever_of_its_threads_gets_the_signal(own_server):
    with running(WAKELINE, "worker", env=environment(own_server.url)) as worker:
        Client(redis_url=own_server.url, wait=30).send(mail())
        os.kill(psutil.Process(worker.pid).threads()[-1].id, signal.SIGTERM)
        assert worker.wait(20) == 0
