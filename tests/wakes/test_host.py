import signal
from contextlib import ExitStack

import psutil
import pytest

from tests.processes import WAKELINE, running, until
from tests.talk import add, block, env_for, kinds, mail
from tests.wakes.watching import HELD, episodes, is_gone, started
from wakeline import Client


@pytest.fixture
def two_hosts(make_live, script, tmp_path):
    live, config = make_live(timing={"settle": 0.5, "retries": [0.05]}), tmp_path / "wakeline.toml"
    config.write_text("[timing]\nlease = 3\n")
    command = [WAKELINE, "trigger", "@builder", "--", *script(HELD)]
    with ExitStack() as stack:
        hosts = [
            stack.enter_context(running(*command, env=env_for(live, config=config), cwd=tmp_path)) for _ in range(2)
        ]
        yield live, {host.pid: host for host in hosts}


def test_busy_agents_share_the_slots_and_never_keep_the_operator_waiting(hosted, script, tmp_path):
    held = {"command": script(HELD), "cwd": tmp_path}
    live = hosted(concurrency=2, a=held, b=held, c=held, operator={"command": ["cat"]})
    add(live, *(mail(to=agent) for agent in "abc"))
    started(tmp_path, 2)
    add(live, block())
    assert "Name the region." in episodes(live, agent="@operator")[0].output
    assert len(started(tmp_path, 2)) == 2
    (tmp_path / "go").touch()
    assert len(started(tmp_path, 3)) == 3


def test_a_burst_is_one_episode_and_what_comes_during_it_is_one_more(two_hosts, tmp_path):
    live, _ = two_hosts
    add(live, *(mail(body=f"Note {number}.") for number in range(20)))
    started(tmp_path, 1)
    for number in range(5):
        Client("@lead", swarm=live).send(mail(body=f"More {number}.", priority="high"))
    assert len(started(tmp_path, 1)) == 1
    (tmp_path / "go").touch()
    first, second = episodes(live, 2)
    assert (first.pings, second.pings, kinds(live, "@builder")) == (20, 5, [])
    assert first.ended_at <= second.started_at


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_lost_hosts_command_stands_still_before_the_other_takes_over_and_never_goes_on(two_hosts, tmp_path, fault):
    live, hosts = two_hosts
    add(live, mail())
    ((pid, _, _),) = started(tmp_path, 1)
    host = hosts[psutil.Process(pid).ppid()]
    host.send_signal(fault)
    assert started(tmp_path, 2)[1][1:] == (1, 2)
    assert is_gone(pid) or psutil.Process(pid).status() == psutil.STATUS_STOPPED
    host.send_signal(signal.SIGCONT)
    until(lambda: is_gone(pid))
    (tmp_path / "go").touch()
    assert [episode.ending for episode in episodes(live, 2)] == ["failed", "succeeded"]
