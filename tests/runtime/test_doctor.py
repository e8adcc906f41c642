import os

import pytest

from tests.processes import until
from tests.talk import add, block, mail, pings
from tests.wakes.watching import episodes
from wakeline.client.swarm import Swarm
from wakeline.runtime import doctor
from wakeline.settings import Settings
from wakeline.wakes.folder import EpisodeFolder


@pytest.fixture
def fill(monkeypatch):
    """Makes the disk of one folder look full."""
    real = os.statvfs

    def make_full(folder):
        def statvfs(path):
            fields = list(real(path))
            fields[4] = 0 if path == folder else fields[4]
            return os.statvfs_result(fields)

        monkeypatch.setattr(os, "statvfs", statvfs)

    return make_full


def findings(swarm, level):
    return [finding.text for finding in doctor.examine(swarm, None, 0) if finding.level == level]


def test_it_warns_of_agents_that_share_a_folder(make_swarm, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    folders = {"a": tmp_path, "b": tmp_path / "link", "c": tmp_path.parent, "operator": tmp_path}
    swarm = make_swarm(agents={name: {"command": ["true"], "cwd": folder} for name, folder in folders.items()})
    (shared,) = [text for text in findings(swarm, "warning") if "share" in text]
    assert shared.startswith(f"@a, @b share {tmp_path}")


def test_a_full_home_is_named_by_doctor_and_by_any_command_that_finds_redis_gone(tmp_path, fill):
    fill(tmp_path)
    named, unreachable = findings(Swarm.open(Settings(home=tmp_path)), "error")
    assert named == f"The disk that holds {tmp_path} is full." and unreachable.endswith(named)


def test_a_full_temporary_folder_is_named_beside_the_failure_that_it_causes(hosted, tmp_path, fill, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    fill(tmp_path)
    live = hosted({"hold_after": 1}, builder={"command": ["false"]})
    add(live, mail())
    assert f"The disk that holds {tmp_path} is full." in until(lambda: pings(live, "@operator"))[0]["body"]
    assert f"The disk that holds {tmp_path} is full." in findings(live, "error")


def test_an_episode_that_has_no_room_for_its_files_tells_the_operator_at_once(hosted, fill, monkeypatch):
    def create(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(EpisodeFolder, "create", create)
    live = hosted({"retries": [1_000]}, builder={"command": ["true"]})
    live.settings.home.mkdir(parents=True, exist_ok=True)
    fill(live.settings.home)
    add(live, mail())
    assert until(lambda: pings(live, "@operator"))[0]["body"] == f"The disk that holds {live.settings.home} is full."


def test_the_operators_command_runs_although_the_home_is_full(hosted, fill):
    live = hosted(operator={"command": ["sh", "-c", "echo $WAKELINE_OUTBOX"]})
    live.settings.home.mkdir(parents=True, exist_ok=True)
    fill(live.settings.home)
    add(live, block())
    (episode,) = episodes(live, agent="@operator")
    assert episode.ending == "succeeded" and not episode.output.startswith(str(live.settings.home))
