import sys

from tests.faults import chaos, episodes

UNCONDITIONAL_WORKER = """
from wakeline.cli import main
from wakeline.store.redis.scripts import Scripts

source = Scripts.source
Scripts.source = lambda scripts, script: source(scripts, script).replace("expected_version ~= version", "false")
main()
"""


FORGETFUL_HOST = """
from wakeline.cli import main
from wakeline.wakes import closing

closing.send_outbox = lambda swarm, folder, send=closing.send_outbox: folder.closing.delivered and send(swarm, folder)
main()
"""


def test_faults_change_nothing(tmp_path):
    problems, injected = chaos.run(tmp_path, messages=20_000, faults=20, seed=1)
    assert problems == []
    assert injected["(cuts that landed)"] and injected["(episodes that a killed host left)"]


def test_without_the_commits_condition_the_harness_fails(tmp_path):
    command = [sys.executable, "-c", UNCONDITIONAL_WORKER, "worker"]
    problems, _ = chaos.run(tmp_path, messages=5_000, faults=2, seed=1, worker_command=command, kinds=["commit cut"])
    assert any("entries" in problem for problem in problems)


def test_without_the_recovery_of_outboxes_the_harness_fails(tmp_path):
    command = [sys.executable, "-c", FORGETFUL_HOST, "trigger"]
    kinds = ["trigger host killed with a full outbox"]
    problems, _ = chaos.run(tmp_path, messages=1_000, faults=2, seed=1, host_command=command, kinds=kinds)
    assert any("arrived 0 times" in problem for problem in problems)


def test_progress_beside_a_later_episode_is_caught_except_just_after_a_thaw(tmp_path):
    (tmp_path / "progress.log").write_text("@l2 first 100\n@m2 second 104\n@l2 first 105.1\n")
    assert episodes.overlaps(tmp_path, thaws=[105]) == []
    assert episodes.overlaps(tmp_path, thaws=[104]) == ["episode first of @l2 went on beside a later one"]
