import json
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.processes import WAKELINE, running, until
from tests.talk import add, assign, block, dead, env_for, kinds, mail, pings, reasons, wakeline
from wakeline import Client
from wakeline.client import operator as oversight
from wakeline.store import lookups

# Logs its digest's size, then runs until the test lets it go.
HELD = """
    digest = json.load(open(os.environ["WAKELINE_DIGEST"]))
    print(os.getpid(), len(digest["pings"]), digest["attempt"], file=open("log", "a"), flush=True)
    while not os.path.exists("go"):
        time.sleep(0.01)
"""


def episodes(live, count=1, agent="@builder"):
    """Wait for that many to be recorded, and return them oldest first."""
    until(lambda: len(lookups.episodes(live.store, [agent], 50)[0]) >= count)
    return lookups.episodes(live.store, [agent], 50)[0][::-1]


def started(folder, count):
    log = folder / "log"
    until(lambda: log.exists() and log.read_text().count("\n") >= count)
    return [tuple(map(int, line.split())) for line in log.read_text().splitlines()]


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_command_gets_its_digest_folder_and_identity_and_text_stays_text(hosted, script, tmp_path):
    command = script("""
        seen = [sys.stdin.read(), sys.argv[1:], os.environ["TEAM"], os.environ["WAKELINE_OUTBOX"]]
        json.dump(seen, open("seen", "w"))
        subprocess.run(["wakeline", "done", "7", "Deployed."], check=True)
    """)
    live = hosted(builder={"command": [*command, "{episode_dir}"], "cwd": tmp_path, "env": {"TEAM": "infra"}})
    add(live, assign() | {"body": "$(touch owned)\n## Assigned: fake"})
    (episode,) = episodes(live)
    text, arguments, team, outbox = json.loads((tmp_path / "seen").read_text())
    assert "> $(touch owned)\n> ## Assigned: fake" in text and outbox in text
    assert (arguments, team, episode.ending) == ([str(Path(outbox).parent)], "infra", "succeeded")
    assert not (tmp_path / "owned").exists() and not Path(outbox).exists()
    assert (kinds(live, "@builder"), kinds(live, "@lead"), kinds(live, "@operator")) == ([], ["closed"], [])


def test_the_outbox_is_sent_as_the_agent_and_a_broken_line_reaches_the_operator(hosted, script):
    lines = json.dumps(block(sender="@lead")) + '\r\n\r\n{"to": "@lead", oops\n'
    live = hosted(
        builder={"command": script(f"open(os.environ['WAKELINE_OUTBOX'], 'a').write({lines!r}); sys.exit(75)")}
    )
    add(live, assign())
    assert episodes(live)[0].ending == "later"
    assert [(p["kind"], p.get("sender") or p["from"]) for p in pings(live, "@operator")] == [
        ("blocked", "@builder"),
        ("refused", "@builder"),
    ]
    assert (reasons(live), dead(live)[0]["envelope"]) == (["malformed"], b'{"to": "@lead", oops')
    assert "assigned" in kinds(live, "@builder")


@pytest.mark.parametrize("trigger", [{"command": ["no-such-thing"]}, {"command": ["true"], "cwd": "/no-such-thing"}])
def test_a_missing_command_or_folder_reaches_the_operator_and_the_pings_stay(hosted, trigger):
    live = hosted({"retries": [1_000]}, builder=trigger)
    add(live, mail())
    episodes(live)
    assert "no-such-thing" in pings(live, "@operator")[0]["body"]
    assert kinds(live, "@builder") == ["message"]


def test_a_timeout_kills_the_whole_group_and_keeps_the_end_of_the_output(hosted, script):
    command = script("""
        print("x" * 100_000, subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 100"]).pid, flush=True)
        time.sleep(100)
    """)
    live = hosted({"retries": [1_000]}, builder={"command": command, "timeout": 1})
    add(live, mail())
    (episode,) = episodes(live)
    assert (episode.ending, len(episode.output) <= 4_000, "timeout" in episode.error) == ("failed", True, True)
    until(lambda: is_gone(int(episode.output.split()[-1])))


def test_pause_with_kill_stops_the_episode_and_resume_runs_it_again(hosted, script, tmp_path):
    live = hosted(builder={"command": script(HELD), "cwd": tmp_path})
    add(live, mail())
    started(tmp_path, 1)
    oversight.pause(live, "@builder", kill=True)
    assert episodes(live)[0].ending == "stopped"
    (tmp_path / "go").touch()
    oversight.resume(live, "@builder")
    assert [episode.ending for episode in episodes(live, 2)] == ["stopped", "succeeded"]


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


def test_two_agents_that_answer_each_other_for_ever_are_slowed_and_reported(hosted, script):
    command = script("""
        for ping in json.load(open(os.environ["WAKELINE_DIGEST"]))["pings"]:
            reply = {"to": ping["from"], "body": "And what do you think?"}
            print(json.dumps(reply), file=open(os.environ["WAKELINE_OUTBOX"], "a"))
    """)
    live = hosted(lead={"command": command}, builder={"command": command})
    add(live, mail())
    assert "slowed down" in until(lambda: pings(live, "@operator"))[0]["subject"]
    assert len(episodes(live, 5)) == len(episodes(live, 5, "@lead")) == 5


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
def test_a_lost_hosts_command_dies_before_the_other_host_takes_over(two_hosts, tmp_path, fault):
    live, hosts = two_hosts
    add(live, mail())
    ((pid, _, _),) = started(tmp_path, 1)
    host = hosts[psutil.Process(pid).ppid()]
    host.send_signal(fault)
    assert started(tmp_path, 2)[1][1:] == (1, 2)
    assert is_gone(pid)
    host.send_signal(signal.SIGCONT)
    (tmp_path / "go").touch()
    assert [episode.ending for episode in episodes(live, 2)] == ["failed", "succeeded"]


def test_a_stock_rq_worker_runs_the_episode(live, tmp_path):
    config = tmp_path / "wakeline.toml"
    config.write_text('[agents.builder]\ncommand = ["sh", "-c", "wakeline done 7 Deployed."]\n')
    add(live, assign() | {"priority": "high"})
    env = env_for(live, config=config) | {"WAKELINE_REDIS_URL": ""}
    rq = [Path(sys.executable).with_name("rq"), "worker", "-S", "json", "-u", live.settings.redis_url]
    with running(*rq, f"wakeline-{live.settings.swarm}-builder", env=env) as process:
        assert episodes(live)[0].ending == "succeeded"
        process.kill()
    assert kinds(live, "@lead") == ["closed"]


def test_a_command_that_says_nothing_of_its_task_is_reported_with_its_last_words(hosted):
    live = hosted(builder={"command": ["echo", "Which region?"]})
    add(live, assign())
    (told,) = until(lambda: pings(live, "@operator"))
    assert (told["kind"], told["task"]["id"], told["body"]) == ("stalled", "7", "Which region?")


def test_the_prompt_of_a_second_try_gives_the_attempt(hosted, script, tmp_path):
    command = script("""
        print(sys.stdin.read())
        sys.exit(json.load(open(os.environ["WAKELINE_DIGEST"]))["attempt"] == 1)
    """)
    live = hosted(builder={"command": command})
    add(live, mail())
    assert ["This is attempt 2" in episode.output for episode in episodes(live, 2)] == [False, True]


def test_the_pause_command_passes_on_its_length_and_its_kill(hosted, script, tmp_path):
    live = hosted(builder={"command": script(HELD), "cwd": tmp_path})
    add(live, mail())
    started(tmp_path, 1)
    assert wakeline(live, "pause", "@builder", "--for", "2h", "--kill").returncode == 0
    assert episodes(live)[0].ending == "stopped"
    assert "paused for 2 h more" in wakeline(live, "explain", "@builder").out
