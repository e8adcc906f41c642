from tests.talk import add, mail, wakeline
from tests.wakes.watching import HELD, episodes, started
from wakeline import Operator


def test_pause_with_kill_stops_the_episode_and_resume_runs_it_again(hosted, script, tmp_path):
    live = hosted(builder={"command": script(HELD), "cwd": tmp_path})
    add(live, mail())
    started(tmp_path, 1)
    Operator(swarm=live).agents.pause("@builder", kill=True)
    assert episodes(live)[0].ending == "stopped"
    (tmp_path / "go").touch()
    Operator(swarm=live).agents.resume("@builder")
    assert [episode.ending for episode in episodes(live, 2)] == ["stopped", "succeeded"]


def test_the_pause_command_passes_on_its_length_and_its_kill(hosted, script, tmp_path):
    live = hosted(builder={"command": script(HELD), "cwd": tmp_path})
    add(live, mail())
    started(tmp_path, 1)
    assert wakeline(live, "pause", "@builder", "--for", "2h", "--kill").returncode == 0
    assert episodes(live)[0].ending == "stopped"
    assert "paused for 2 h more" in wakeline(live, "explain", "@builder").out
