import json
from pathlib import Path

import pytest

from tests.processes import until
from tests.talk import add, assign, kinds, mail, pings
from tests.wakes.watching import episodes, is_gone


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


@pytest.mark.parametrize(
    "child",
    [
        "subprocess.Popen(['timeout', '100', *sleep])",
        "subprocess.Popen(sleep, start_new_session=True, env={})",
        "subprocess.run(['sh', '-c', '\"$@\" &', 'sh', *sleep], start_new_session=True)",
    ],
    ids=["a group of its own", "no environment", "an orphan"],
)
@pytest.mark.parametrize("wrapper", [[], ["timeout", "100"]], ids=["bare", "under timeout"])
def test_a_timeout_kills_all_that_the_command_started(hosted, script, tmp_path, child, wrapper):
    command = script(f"""
        sleep = ["/bin/sh", "-c", "trap '' TERM; echo $$ > pid; while :; do /bin/sleep 1; done"]
        {child}
        time.sleep(100)
    """)
    live = hosted({"retries": [1_000]}, builder={"command": wrapper + command, "timeout": 0.5, "cwd": tmp_path})
    add(live, mail())
    assert episodes(live)[0].timed_out
    until(lambda: is_gone(int((tmp_path / "pid").read_text())), 5)


def test_a_shell_command_does_not_outlive_the_agent_that_is_killed_while_it_runs(hosted, script):
    command = script("""
        print(subprocess.Popen(["sleep", "100"], start_new_session=True).pid, flush=True)
        os.kill(os.getpid(), 9)
    """)
    live = hosted({"retries": [1_000]}, builder={"command": command})
    add(live, mail())
    (episode,) = episodes(live)
    until(lambda: is_gone(int(episode.output)), 5)


def test_both_reports_arrive_from_a_tool_that_can_only_overwrite(hosted, script):
    command = script("""
        for task_id in "78":
            report = {"body": "Done.", "task": {"id": task_id, "state": "completed"}}
            open(os.environ["WAKELINE_OUTBOX"], "w").write(json.dumps(report, indent=2))
            time.sleep(0.5)
    """)
    live = hosted(builder={"command": command})
    add(live, assign("7"), assign("8"))
    episodes(live)
    assert [ping["task"]["id"] for ping in pings(live, "@lead")] == ["7", "8"]
