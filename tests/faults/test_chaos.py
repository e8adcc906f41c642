import sys

from tests.faults import chaos

UNCONDITIONAL_WORKER = """
from wakeline.cli import main
from wakeline.store.redis.scripts import Scripts

source = Scripts.source
Scripts.source = lambda scripts, script: source(scripts, script).replace("expected_version ~= version", "false")
main()
"""


def test_faults_change_nothing(tmp_path):
    problems, injected = chaos.run(tmp_path, messages=20_000, faults=20, seed=1)
    assert problems == []
    assert injected["(cuts that landed)"]


def test_without_the_commits_condition_the_harness_fails(tmp_path):
    command = [sys.executable, "-c", UNCONDITIONAL_WORKER, "worker"]
    problems, _ = chaos.run(tmp_path, messages=5_000, faults=2, seed=1, worker_command=command)
    assert any("entries" in problem for problem in problems)
