import subprocess

import pytest

from tests.processes import WAKELINE, environment
from wakeline import settings


@pytest.fixture
def init(tmp_path):
    def with_installed(*programs):
        for program in programs:
            (tmp_path / program).touch(0o700)
        env = environment(config=None) | {"PATH": str(tmp_path)}
        said = subprocess.run([WAKELINE, "init"], cwd=tmp_path, env=env, capture_output=True, text=True).stdout
        return said, settings.load(tmp_path / "wakeline.toml").agents

    return with_installed


def test_it_writes_an_entry_for_each_installed_agent_and_names_a_missing_adapter(init):
    said, agents = init("claude", "claude-agent-acp", "codex")
    found = {name: (agent.acp, agent.mode) for name, agent in agents.items()}
    assert found == {"@builder": (["claude-agent-acp"], "acceptEdits"), "@reviewer": (["codex-acp"], "workspace-write")}
    assert said.count("npm install") == 1 and "npm install -g @agentclientprotocol/codex-acp@2" in said


def test_with_none_installed_it_lists_no_agent(init):
    said, agents = init()
    assert agents == {} and "no coding agent" in said
