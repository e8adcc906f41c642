"""The examples in the README and the docs, run as they are written."""

import json
import re
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import pytest

from tests.channels.ntfy_server import Ntfy
from tests.processes import WAKELINE, environment, free_port, needs, running, until
from tests.talk import wakeline
from wakeline.rules.policy import Timing
from wakeline.settings import AgentSettings, Settings
from wakeline_contracts.envelope import ENVELOPE
from wakeline_contracts.ping import Ping
from wakeline_contracts.receipt import Reason

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_KEYS = {"config", "agents", "timing"}


def examples(page, language, heading=None):
    text = (ROOT / page).read_text()
    section = text.partition(f"# {heading}\n")[2].partition("\n## ")[0] if heading else text
    return re.findall(rf"^```{language}\n(.*?)^```", section, re.DOTALL | re.MULTILINE)


class Newcomer:
    """Someone with no settings, in an empty folder."""

    def __init__(self, home):
        self.folder, self.home = home.parent, home
        self.env = environment(home=self.home, http_port=free_port())
        self.env["PATH"] = f"{Path(WAKELINE).parent}:{self.env['PATH']}"

    @contextmanager
    def up(self):
        with running(WAKELINE, "up", env=self.env, cwd=self.folder, stdout=subprocess.PIPE) as process:
            assert b"is up" in process.stdout.readline()
            yield self

    def run(self, *command):
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=150)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def shell(self, script):
        return self.run("bash", "-euo", "pipefail", "-c", script)

    def json(self, *arguments):
        return json.loads(self.run(WAKELINE, *arguments, "--json"))


@pytest.fixture
def stopped(home):
    return Newcomer(home)


@pytest.fixture
def user(stopped):
    with stopped.up():
        yield stopped


def test_the_readme_takes_a_question_to_the_operator_and_the_answer_back(user):
    output = user.shell(examples("README.md", "sh", "Quick start")[1].partition("\n")[2])  # PATH is set already
    assert re.search(r"Which region.*2\. us-east-1.*woke @builder.*Answered: .*eu-west-1", output, re.DOTALL)


@needs("ntfy")
def test_the_tutorial_leads_from_an_empty_folder_through_a_tap_to_a_reviewed_result(stopped):
    def step(heading, language="sh"):
        return examples("docs/tutorial.md", language, heading)

    user = stopped
    user.env["HOME"] = str(user.folder)
    del user.env["WAKELINE_CONFIG"]
    user.folder = Path(user.shell(step("2. Describe the agents")[0] + "pwd").strip())
    _with_a_key, scripted = step("2. Describe the agents", "toml")
    (user.folder / "wakeline.toml").write_text(scripted)

    with Ntfy(user.home.parent / "ntfy") as ntfy, user.up():
        connect, check = step("4. Connect your phone")
        assert connect == "wakeline connect ntfy\n"  # or the next line might leave it aimed at the public server
        topic = re.search(r"wakeline-\w+", user.shell(f"{connect.strip()} --server {ntfy.url}"))[0]

        def on_the_phone(words):
            return until(lambda: [each for each in ntfy.messages(topic) if words in json.dumps(each)])[-1]

        on_the_phone("Wakeline is connected")
        user.shell(check)
        assert user.shell(*step("5. Assign a task")).endswith("woke @builder\n")

        question = on_the_phone("Which language")
        assert "2. French" in user.shell(*step("6. Answer from your phone"))
        ntfy.tap(question, "French")

        assert [action["label"] for action in on_the_phone("Deny")["actions"]] == ["Deny"]
        look, allow = step("7. Approve a command")
        approval_id = re.search(r"ap-\w+", user.shell(look))[0]
        user.shell(re.sub(r"ap-\w+", approval_id, allow))

        on_the_phone("@reviewer says")
        assert re.search(r"completed.*French.*Bonjour le monde", user.shell(*step("8. Read the result")), re.DOTALL)


@needs("redis-cli")
def test_the_redis_cli_recipe_reads_and_acknowledges(user):
    assert "Retry the login tests." in user.shell(*examples("docs/recipes.md", "sh", "redis-cli"))
    assert user.json("inbox", "@qa")["pings"] == []


@needs("npm")
def test_the_node_recipe_blocks_and_gets_its_answer(user):
    user.run("npm", "install", "--silent", "--no-audit", "--prefix", ".", "redis")
    (user.folder / "agent.mjs").write_text(*examples("docs/recipes.md", "js"))
    with running("node", "agent.mjs", cwd=user.folder, env=user.env, stdout=subprocess.PIPE, stderr=None) as agent:
        until(lambda: wakeline(None, "answer", "docs-3", "It is in the wiki.", home=user.home).returncode == 0)
        assert b"resumed It is in the wiki." in agent.communicate(timeout=30)[0]
    assert (agent.returncode, user.json("inbox", "@writer")["pings"]) == (0, [])


@needs("curl", "jq")
def test_the_curl_recipe_blocks_and_gets_its_answer(user):
    output = user.shell(*examples("docs/recipes.md", "sh", "curl"))
    assert '"body": "Granted."' in output and '{"acknowledged":1}' in output


def test_the_command_examples_are_all_delivered(user):
    (script,) = examples("docs/commands.md", "sh")
    assert [line.split()[0] for line in user.shell(script).splitlines()] == ["delivered"] * len(script.splitlines())


def test_the_python_examples_hold(user):
    assert user.run(sys.executable, "-c", "\n".join(examples("docs/python.md", "python"))).startswith("broadcast ")


@needs("redis-cli")
def test_a_restored_backup_has_what_came_before_it_and_takes_more(stopped):
    back_up, restore = examples("docs/operations.md", "sh", "Backup and restore")

    def block(task_id):
        stopped.run(WAKELINE, "block", task_id, "--from", "@builder", "--summary", "No region.", "--need", "Name it.")

    with stopped.up():
        block("before")
        stopped.shell(back_up)
        block("after")
    stopped.shell(restore)
    with stopped.up():
        block("restored")
    with stopped.up():
        assert [task["id"] for task in stopped.json("blocked")["tasks"]] == ["before", "restored"]


def test_the_sample_messages_and_settings_are_valid():
    envelope, ping = examples("docs/messages.md", "json")
    assert ENVELOPE.validate_json(envelope)["messageId"] == Ping.model_validate_json(ping).message_id
    for page in PAGES:
        for text in examples(page, "toml"):
            assert Settings.model_validate(tomllib.loads(text)).triggers()


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("configuration", {*Settings.model_fields, *AgentSettings.model_fields} - NOT_KEYS),
        ("configuration", Timing.model_fields),
        ("refusals", get_args(Reason)),
        ("operations", re.findall(r"alert: (\w+)", (ROOT / "deploy/alerts.yml").read_text())),
    ],
    ids=["settings", "periods", "reasons", "alerts"],
)
def test_each_name_has_its_row(page, names):
    assert set(names) <= set(re.findall(r"^\| `([\w-]+)` \|", (ROOT / f"docs/{page}.md").read_text(), re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
