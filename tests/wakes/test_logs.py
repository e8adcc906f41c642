import json
import subprocess

import pytest

from tests.episodes import claim, urgent
from tests.processes import WAKELINE, running, until
from tests.talk import add, assign, env_for, mail, pings, send, wakeline
from tests.wakes.watching import HELD, episodes, started
from wakeline import NotFound, Operator
from wakeline.store import Store, episode_logs
from wakeline.store.episode_logs import Piece
from wakeline.wakes.episode_log import EpisodeLog

TALKS = """
    print("to \\x1b[2Jstdout", flush=True)
    print("to stderr", file=sys.stderr, flush=True)
"""


def test_another_host_reads_the_prompt_and_each_stream_while_it_runs_and_afterwards(hosted, script, tmp_path):
    live = hosted(builder={"command": script(f"{TALKS}{HELD}    print('the end')"), "cwd": tmp_path})
    add(live, assign())
    started(tmp_path, 1)
    until(lambda: len(Operator(swarm=live).logs.read("builder").passages) == 3)
    shown = wakeline(live, "logs", "@builder")
    assert "| > Deploy the billing service." in shown.out and "to \\x1b[2Jstdout" in shown.out
    assert (shown.err, "still running" in shown.out) == ("to stderr\n", True)

    (tmp_path / "go").touch()
    episodes(live)
    whole = json.loads(wakeline(live, "logs", "@builder", "--json").out)
    assert (whole["episode"]["ending"], whole["passages"][-1]["text"][-8:]) == ("succeeded", "the end\n")


def test_follow_goes_on_from_one_episode_to_the_next(hosted):
    live = hosted(builder={"command": ["grep", "Note"]})
    with running(WAKELINE, "logs", "builder", "-f", env=env_for(live), stdout=subprocess.PIPE, text=True) as following:
        for number in (1, 2):
            add(live, mail(body=f"Note {number} is here."))
            assert next(line for line in following.stdout if line.startswith(">")) == f"> Note {number} is here.\n"
            assert next(following.stdout).endswith("succeeded.\n")
    assert "Note 1" in Operator(swarm=live).logs.read("builder", back=1).text("stdout")
    with pytest.raises(NotFound, match="1 back"):
        Operator(swarm=live).logs.read("builder", back=2)


def test_a_long_output_keeps_its_start_and_its_end_and_says_what_is_left_out(swarm):
    send(swarm, urgent())
    log = EpisodeLog(swarm.store, claim(swarm).token, 60_000)
    for number in range(100):
        log.write("stdout", f"{number:>65535}\n")
    log.send_rest()
    kept = swarm.operator_client().logs.read("@builder")
    assert list(map(int, kept.text("stdout").split())) == [*range(48), *range(84, 100)]
    assert f"{36 * 65_536:,} bytes are left out" in kept.text("notice")


def test_logs_are_deleted_oldest_first_when_they_outgrow_their_room_or_their_time(swarm):
    def write(name):
        for _ in range(2):  # the first reply was lost
            episode_logs.append(swarm.store, name, 0, [Piece("stdout", b"x" * 1_000)], 3_600_000, 3_500)
        swarm.advance(minutes=1)
        return [each for each in "abcde" for _ in episode_logs.read(swarm.store, each)]

    assert [write(name) for name in "abcd"][-2:] == [["a", "b", "c"], ["b", "c", "d"]]
    swarm.advance(hours=1)
    assert write("e") == ["e"]
    assert swarm.store.redis.hgetall(swarm.store.keys.log_sizes) == {b"e": b"1024", b"*": b"1024"}


def test_secrets_reach_neither_the_log_nor_the_episodes_record_nor_another_agent(hosted, script, monkeypatch):
    monkeypatch.setenv("HOSTS_API_KEY", "sk-from-the-host")
    monkeypatch.setenv("PHONE", "json://127.0.0.1:9/s3cret-topic")
    command = script("""
        key = os.environ["HOSTS_API_KEY"]
        print(key[:5] + '\\x1b[01;31m\\x1b[K', end="", flush=True)
        time.sleep(0.05)
        print(key[5:], os.environ["DB"], os.environ.get("PHONE"))
        print(json.dumps({"to": "@lead", "body": f"Use {key}."}), file=open(os.environ["WAKELINE_OUTBOX"], "a"))
        subprocess.run(["wakeline", "done", "8", f"Used {key}."], check=True, stdout=subprocess.DEVNULL)
    """)
    builder = {"command": command, "env": {"DB": "postgres://app:pw@db"}}
    live = hosted(builder=builder, qa={"notify": ["json://127.0.0.1:9/s3cret-topic"]})
    add(live, assign(), assign("8"))
    printed = "[masked] postgres://app:[masked]@db None"
    assert episodes(live)[0].output == printed
    assert Operator(swarm=live).logs.read("builder").text("stdout") == f"{printed}\n"
    assert [ping["body"] for ping in pings(live, "@lead")] == ["Used [masked].", "Use [masked]."]


def test_logs_take_only_an_eighth_of_a_small_redis(own_server):
    store = Store.open(own_server.url, "default")
    assert episode_logs.room(store) == 128 * 2**20
    own_server.redis.config_set("maxmemory", "80mb")
    assert episode_logs.room(store) == 10 * 2**20


def test_no_agents_output_pushes_out_what_a_notification_cut_short(swarm):
    episode_logs.append(swarm.store, "mail", 0, [Piece("prompt", b"x" * 500)], 60_000, 1_000, is_operators=True)
    for number in range(5):
        episode_logs.append(swarm.store, f"loud{number}", 0, [Piece("stdout", b"x" * 900)], 60_000, 1_000)
    assert episode_logs.read(swarm.store, "mail") and not episode_logs.read(swarm.store, "loud0")


def test_the_console_shows_an_episodes_log_as_text(site):
    episode_logs.append(site.live.store, "abc", 0, [Piece("prompt", b"<b>The end.</b>")], 60_000, 1_000)
    with site.caller("@operator") as http:
        assert "&lt;b&gt;The end." in http.get("/log?episode=abc").text
        assert http.get("/log?episode=other").status_code == 404
    with site.caller("@builder") as http:
        assert "The end." not in http.get("/log?episode=abc").text
