import re

import pytest

from wakeline import UsageError, settings
from wakeline.cli.first_settings import text_for


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, **flags):
        (tmp_path / "wakeline.toml").write_bytes(text.encode())
        return settings.load(tmp_path / "wakeline.toml", **flags)

    return write_and_load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[agents.builder]\ncomand = ['x']", "`agents.builder.comand` is not a setting; did you mean `command`?"),
        ("[agents.builder]\ncommand = 'claude -p'", "`agents.builder.command` must be a list"),
        ("[agents.builder]\noperator = '@dana'", "`agents.builder.operator` is in the wrong section"),
        ("[agents.builder]\ncommand = ['x']\nwebhook = 'https://x'", "`agents.builder`: give only one"),
        ("[agents.all]", "`agents.all`"),
        ("[agents.a]\n[agents.A]", "`agents.A`"),
        ("[agents.a]\n[agents.b]\naliases = ['@A']", "`agents.b.aliases`"),
        ("[timing]\nreminders = [-1]", "`timing.reminders.0`"),
        ("[agents.a]\ncwd = '~projects/shop'", "`agents.a.cwd`: '~projects' names no user"),
        ("[agents.a]\ncommand = ['x']\nmax_cost_per_day = 5", "`max_cost_per_day` works only with `acp`"),
        ("[agents.operator]\nacp = ['x']", "the operator cannot have `acp`"),
        ("swarm = 'a-b'", "`swarm`"),
        ("operator = ", "line 1"),
    ],
)
def test_a_mistake_names_the_key(load, text, message):
    with pytest.raises(UsageError) as error:
        load(text + "\n")
    assert message in str(error.value)


def test_flags_override_the_environment_which_overrides_the_file(load, monkeypatch):
    assert load("\ufeffswarm = 'file'\r\n").swarm == "file"
    monkeypatch.setenv("WAKELINE_SWARM", "env")
    assert (load("swarm = 'file'").swarm, load("swarm = 'file'", swarm="flag").swarm) == ("env", "flag")


def test_folders_are_relative_to_the_file(load, tmp_path):
    assert load("[agents.a]\ncwd = 'checkouts/a'").agents["@a"].cwd == tmp_path / "checkouts/a"


def test_every_example_in_the_template_is_valid(load):
    lines = text_for([]).splitlines()
    text = "\n".join(line[2:] if re.match(r"# (\[|\w+ = )", line) else line for line in lines)
    expected = ["operator", "builder", "reviewer", "writer", "claude", "codex", "gemini", "researcher", "deployer"]
    assert list(load(text).triggers()) == [f"@{name}" for name in expected]
