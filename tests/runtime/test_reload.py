import json
from contextlib import ExitStack
from secrets import token_hex

import pytest

from tests.processes import WAKELINE, environment, running, until
from tests.talk import kinds, wakeline
from tests.wakes.watching import HELD, episodes, started
from wakeline import Operator
from wakeline.client.swarm import Swarm
from wakeline.runtime.changes import changes
from wakeline.settings import Settings


class Project:
    def __init__(self, server, folder, command):
        self.config, self.held = folder / "wakeline.toml", f"command = {json.dumps(command)}\n"
        self.swarm = Swarm.open(Settings(redis_url=server.url, swarm=token_hex(6)))
        self.env = environment(server.url, self.swarm.name, config=self.config, http_port=0)
        self.save(f"[agents.builder]\n{self.held}")

    def save(self, text):
        self.config.write_text(f"{text}\n[timing]\nsettle = 0\nlease = 2\n")

    def run(self, *arguments):
        return wakeline(self.swarm, *arguments, config=self.config)


@pytest.fixture(params=[["up"], ["worker", "worker", "trigger", "serve"]], ids=["up", "apart"])
def project(request, server, script, tmp_path):
    project = Project(server, tmp_path, script(HELD))
    with ExitStack() as stack:
        for verb in request.param:
            stack.enter_context(running(WAKELINE, verb, env=project.env))
        until(lambda: len(Operator(swarm=project.swarm).processes.list()) == len(request.param))
        yield project


def test_saving_applies_nothing_and_a_reload_applies_it_while_an_episode_goes_on(project, tmp_path):
    project.run("assign", "7", "@builder", "Deploy.")
    started(tmp_path, 1)
    project.save(f'[agents.builder]\ncommand = ["true"]\n[agents.qa]\n{project.held}')
    until(lambda: "a reload is waiting" in project.run("doctor").out)
    assert "a reload is waiting" in project.run("assign", "8", "@qa", "Test.").out
    assert "a reload is waiting" in project.run("pause", "@qa").err

    reloaded = project.run("reload")
    assert reloaded.returncode == 0 and "@builder: command changed\n    @qa: added" in reloaded.out
    assert project.run("assign", "8", "@qa", "Test.").returncode == 0
    started(tmp_path, 2)
    (tmp_path / "go").touch()
    assert [episode.ending for episode in episodes(project.swarm)] == ["succeeded"]
    assert "reload" not in project.run("doctor").out


def test_a_broken_file_is_reported_with_its_key_and_the_old_settings_stay(project, tmp_path):
    project.save('[agents.builder]\ncomand = ["true"]')
    refused = project.run("reload")
    assert refused.returncode == 2 and "`agents.builder.comand`" in refused.err and "old settings stay" in refused.err
    assert all("`agents.builder.comand`" in answer.error for answer in Operator(swarm=project.swarm).processes.reload())
    wakeline(project.swarm, "assign", "7", "@builder", "Deploy.")
    started(tmp_path, 1)


def test_an_agent_that_is_renamed_in_mid_episode_still_has_one_episode_at_a_time(project, tmp_path):
    project.run("assign", "7", "@builder", "Deploy.")
    started(tmp_path, 1)
    project.run("assign", "8", "@builder", "Then announce it.")
    project.save(f'[agents.maker]\naliases = ["builder"]\n{project.held}')
    assert "@builder: renamed to @maker" in project.run("reload").out
    assert "@maker is running" in project.run("explain", "@maker").out and len(started(tmp_path, 1)) == 1
    (tmp_path / "go").touch()
    first, second = episodes(project.swarm, 2, "@maker")
    assert (first.ending, first.pings, second.pings, kinds(project.swarm, "@maker")) == ("succeeded", 1, 1, [])
    assert first.ended_at <= second.started_at


def test_an_agent_that_is_removed_in_mid_episode_can_still_report(project, script, tmp_path):
    command = script(f"{HELD}    subprocess.run(['wakeline', 'done', '7', 'Deployed.'], check=True)")
    project.save(f"[agents.builder]\ncommand = {json.dumps(command)}")
    project.run("reload")
    project.run("assign", "7", "@builder", "Deploy.")
    started(tmp_path, 1)
    project.save("[agents.qa]")
    assert "@builder: removed" in project.run("reload").out
    (tmp_path / "go").touch()
    assert (episodes(project.swarm)[0].ending, kinds(project.swarm, "@operator")) == ("succeeded", ["closed"])


def test_a_key_that_needs_a_restart_is_named(project):
    project.save(f"http_rate = 5\nconcurrency = 2\n[agents.builder]\n{project.held}")
    said = project.run("reload").out
    assert "concurrency 8 → 2" in said and "Only a restart applies http_rate." in said


def test_with_nothing_running_it_says_so(live):
    assert "Nothing is running" in wakeline(live, "reload").err


def test_changes_name_each_key_and_show_no_secret():
    old = {"a": {"notify": ["ntfy://s3cret"]}, "b": {"env": {"K": "s3cret"}}, "gone": {}}
    new = {"a": {"notify": ["ntfy://s3cret2"], "aliases": ["x"]}, "b": {"max_episodes_per_day": 5}}
    assert changes(Settings(agents=old), Settings(agents=new, timing={"retries": [1, 2.5]})) == [
        "@gone: removed; `wakeline doctor` names any tasks and pings that it leaves",
        "@a: aliases [] → [x]",
        "@a: notify changed",
        "@b: env changed",
        "@b: max_episodes_per_day 200 → 5",
        "timing.retries [5, 20, 60, 180] → [1, 2.5]",
    ]
