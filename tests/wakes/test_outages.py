"""Real hosts and commands, when the machine sleeps, Redis is away, or the host is killed."""

import json
import signal
import threading
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.episodes import claim, urgent
from tests.processes import WAKELINE, environment, running, until
from tests.talk import add, assign, block, kinds, pings, send
from tests.wakes.watching import HELD, episodes, is_gone, started
from wakeline import Operator
from wakeline.client.swarm import Swarm
from wakeline.rules.records import Episode
from wakeline.settings import Settings
from wakeline.store import intake
from wakeline.wakes import closing
from wakeline.wakes.folder import Closing, EpisodeFolder

BLOCKING = f"print({json.dumps(block())!r}, file=open(os.environ['WAKELINE_OUTBOX'], 'a'), flush=True)\n    "


class Machine:
    """A Redis, and a project whose `wakeline` processes are started on demand."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.swarm = Swarm.open(Settings(redis_url=server.url))

    @contextmanager
    def run(self, verb, command, timeout=60, lease=1.5):
        config = self.folder / "wakeline.toml"
        agents = f"[agents.lead]\n[agents.builder]\ncommand = {json.dumps(command)}\ntimeout = {timeout}\n"
        config.write_text(f"[timing]\nlease = {lease}\nsettle = 0\nretries = [0.05]\n{agents}")
        env = environment(self.server.url, config=config, home=self.folder / "home", http_port=0)
        with running(WAKELINE, verb, env=env) as process:
            yield psutil.Process(process.pid)

    def endings(self, count=1):
        return [episode.ending for episode in episodes(self.swarm, count)]


@pytest.fixture
def machine(own_server, tmp_path):
    return Machine(own_server, tmp_path)


def is_suspended(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED


def test_after_a_sleep_past_its_lease_and_its_timeout_the_episode_goes_on(machine, script, tmp_path):
    with machine.run("up", script(HELD), timeout=4) as up:
        add(machine.swarm, assign())
        started(tmp_path, 1)
        everything = [up, *up.children(recursive=True), psutil.Process(machine.server.process.pid)]
        for process in everything:
            process.suspend()
        time.sleep(4.5)  # the processes' own clocks cannot be injected
        for process in everything:
            process.resume()
        time.sleep(1)
        (tmp_path / "go").touch()
        assert (machine.endings(), len(started(tmp_path, 1))) == (["succeeded"], 1)
        assert "failed" not in Operator(swarm=machine.swarm).stats.status().episodes


def test_while_redis_is_away_the_command_is_suspended_and_then_it_goes_on(machine, script, tmp_path):
    with machine.run("up", script(HELD)):
        add(machine.swarm, assign())
        ((pid, _, _),) = started(tmp_path, 1)
        machine.server.kill()
        until(lambda: is_suspended(pid))
        time.sleep(1)
        machine.server.start()
        (tmp_path / "go").touch()
        assert (machine.endings(), len(started(tmp_path, 1))) == (["succeeded"], 1)


def test_a_command_that_exits_well_during_an_outage_is_booked_so_and_its_silence_is_told(machine, script, tmp_path):
    with machine.run("up", script(HELD)):
        add(machine.swarm, assign())
        ((pid, _, _),) = started(tmp_path, 1)
        machine.server.kill()
        (tmp_path / "go").touch()
        until(lambda: is_gone(pid))
        time.sleep(2)
        machine.server.start()
        assert machine.endings() == ["succeeded"]
        assert until(lambda: pings(machine.swarm, "@operator"))[0]["task"]["id"] == "7"


@pytest.mark.parametrize("with_its_watchdog", [False, True])
def test_a_killed_hosts_outbox_is_sent_on_recovery_and_spares_the_agent_a_wake(
    machine, script, tmp_path, with_its_watchdog
):
    command = script("    " + BLOCKING + HELD.strip())
    with machine.run("worker", command):
        with machine.run("trigger", command) as host:
            add(machine.swarm, assign())
            ((pid, _, _),) = started(tmp_path, 1)
            watchdogs = [child for child in host.children() if child.pid != pid]
            for process in [*watchdogs * with_its_watchdog, host]:
                process.kill()
        with machine.run("trigger", command):
            until(lambda: kinds(machine.swarm, "@builder") == ["(blocked)"])
            assert (kinds(machine.swarm, "@operator"), is_gone(pid)) == (["blocked"], True)
            assert (machine.endings(), len(started(tmp_path, 1))) == (["failed"], 1)
            until(lambda: not list(tmp_path.glob("home/episodes/*/*")))


def test_a_result_outlasts_a_host_that_is_stopped_during_the_outage(machine, script, tmp_path):
    command = script("    " + BLOCKING + HELD.strip())
    with machine.run("worker", command):
        with machine.run("trigger", command) as host:
            add(machine.swarm, assign())
            ((pid, _, _),) = started(tmp_path, 1)
            machine.server.kill()
            (tmp_path / "go").touch()
            until(lambda: is_gone(pid) and not host.children())
            host.send_signal(signal.SIGTERM)
        machine.server.start()
        with machine.run("trigger", command):
            until(lambda: machine.endings() == ["succeeded"])
            assert kinds(machine.swarm, "@operator") == ["blocked"]


def test_an_outbox_that_is_sent_again_by_another_host_is_added_once(swarm):
    for _ in range(2):
        intake.Upload(swarm.store, [(b"{}", intake.Control())], replies=False, outbox_part="episode-0").send(0)
    keys, redis = swarm.store.keys, swarm.store.redis
    assert redis.xlen(keys.intake) == 1 and redis.ttl(f"{keys.prefix}sent:episode-0") > 86_400


def test_no_agent_starts_while_another_thread_is_still_closing_its_last_episode(swarm, monkeypatch):
    send(swarm, urgent())
    held = claim(swarm)
    with EpisodeFolder.of(swarm, Closing(held, Episode(held.started_at, 1, "host"))) as folder:
        folder.create()
    begun, order = threading.Event(), []
    monkeypatch.setattr(closing, "send_outbox", lambda *_: (begun.set(), time.sleep(0.2), order.append("closed")))
    first = threading.Thread(target=closing.close_abandoned, args=[swarm])
    first.start()
    begun.wait()
    closing.close_abandoned(swarm)
    assert order == ["closed"]
    first.join()


def test_an_episode_whose_watchdog_dies_is_not_left_unwatched(machine, script, tmp_path):
    with machine.run("up", script(HELD)) as up:
        add(machine.swarm, assign())
        ((pid, _, _),) = started(tmp_path, 1)
        next(child for child in up.children() if child.pid != pid).kill()
        assert episodes(machine.swarm)[0].error == "Its watchdog process died." and is_gone(pid)


@pytest.mark.parametrize("then", ["exits", "goes on"])
def test_a_report_through_the_command_line_during_an_outage_arrives_and_in_order(machine, script, tmp_path, then):
    command = script(f"""{HELD}
    subprocess.run(["wakeline", "block", "7", "--summary", "No region.", "--need", "Name it."])
    open("blocked", "w").close()
    while {then == "goes on"} and not os.path.exists("back"):
        time.sleep(0.01)
    if {then == "goes on"}:
        subprocess.run(["wakeline", "fail", "7", "No answer."], check=True)
    """)
    with machine.run("up", command, lease=30):
        add(machine.swarm, assign())
        started(tmp_path, 1)
        machine.server.kill()
        (tmp_path / "go").touch()
        until((tmp_path / "blocked").exists)
        machine.server.start()
        (tmp_path / "back").touch()
        assert machine.endings() == ["succeeded"]
        history = [item.kind for item in Operator(swarm=machine.swarm).task("7").history]
        assert history == ["assigned", "blocked", *["failed"] * (then == "goes on")]


def test_a_recovered_outbox_is_masked_with_the_secrets_that_its_episode_had(machine, script, tmp_path, monkeypatch):
    command = script("    " + BLOCKING + HELD.strip())
    with machine.run("worker", command):
        monkeypatch.setenv("OLD_TOKEN", "the region")
        with machine.run("trigger", command) as host:
            add(machine.swarm, assign())
            started(tmp_path, 1)
            host.kill()
        monkeypatch.delenv("OLD_TOKEN")
        with machine.run("trigger", command):
            assert until(lambda: pings(machine.swarm, "@operator"))[0]["blocker"]["requestedInput"] == "Name [masked]."
