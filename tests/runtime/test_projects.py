"""Real `wakeline up`s, in folders of their own, with nothing set by hand."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.processes import WAKELINE, environment, running, until
from wakeline import UsageError, projects, settings

SETTINGS = '[agents.builder]\ncommand = ["sh", "-c", "cat >> heard"]\n[timing]\nsettle = 0\n'


def project(folder, text=SETTINGS):
    (folder / "src/deep").mkdir(parents=True)
    (folder / "wakeline.toml").write_text(text)
    return folder


def run(folder, *arguments, **variables):
    env = environment(config=None, **variables)
    return subprocess.run([WAKELINE, *map(str, arguments)], cwd=folder, env=env, capture_output=True, text=True)


@contextmanager
def up(folder, **variables):
    env = environment(config=None, http_port=0, **variables)
    with running(WAKELINE, "up", cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        said = ""
        while "is up" not in said:
            said += (line := process.stdout.readline().decode())
            assert line, said
        yield said


def has_task(folder, task_id):
    return run(folder, "task", task_id).returncode == 0


def test_two_projects_run_at_once_and_never_see_each_others_tasks(tmp_path):
    shop, blog = project(tmp_path / "shop"), project(tmp_path / "blog")
    with up(shop) as said:
        assert "adopted the default home" in said
        early = run(blog, "assign", "1", "@builder", "Delete the legacy folder.")
        assert early.returncode == 3 and "Start `wakeline up`" in early.stderr
        with up(blog) as said:
            assert "a home of its own" in said
            run(blog / "src/deep", "assign", "1", "@builder", "Delete the legacy folder.")
            until(lambda: (blog / "heard").exists() and "legacy" in (blog / "heard").read_text())
            assert (has_task(shop / "src", "1"), (shop / "heard").exists()) == (False, False)
        outside = run(tmp_path, "status", "--json")
        assert json.loads(outside.stdout)["workerAlive"] and str(shop) in outside.stderr
    assert not Path(run(blog, "home").stdout.strip()).is_relative_to(blog)


@pytest.mark.parametrize("restart", [True, False])
def test_the_first_project_keeps_the_tasks_and_the_socket_from_before_its_file(tmp_path, restart):
    with up(tmp_path):
        run(tmp_path, "assign", "1", "@builder", "Deploy.")
        project(tmp_path)
        assert has_task(tmp_path, "1")
        if not restart:
            assert "@builder: added" in run(tmp_path, "reload").stdout
    if restart:
        with up(tmp_path) as said:
            assert "adopted" in said and has_task(tmp_path, "1")
    assert projects.owners(projects.default_home()) == {"default": projects.project_of(tmp_path / "wakeline.toml")}


def test_what_a_project_sent_to_the_unowned_default_home_never_runs_in_another(tmp_path):
    shop, blog = tmp_path / "shop", project(tmp_path / "blog")
    shop.mkdir()
    with up(shop):
        assert run(blog, "assign", "1", "@builder", "Delete the legacy folder.").returncode == 0
        project(shop)
        assert run(tmp_path, "reload").returncode == 2
    with up(shop) as said:
        assert "a home of its own" in said and not has_task(shop, "1")
    with up(blog) as said:
        assert "adopted" in said and has_task(blog, "1")


def test_a_moved_project_is_told_how_to_reclaim_its_data(tmp_path):
    old, new = project(tmp_path / "old"), tmp_path / "new"
    with up(old):
        run(old, "assign", "1", "@builder", "Deploy.")
    old.rename(new)
    with up(new) as said:
        assert f"wakeline home --reclaim {old}" in said and not has_task(new, "1")
    assert run(new, "home", "--reclaim", old).stdout.strip() == str(projects.default_home())
    with up(new):
        assert has_task(new, "1")
    listed = json.loads(run(new, "home", "--all", "--json").stdout)
    assert [(row["project"], row["exists"]) for row in listed] == [(str(new), True), (str(old), False)]


def test_a_new_folder_at_an_old_projects_path_does_not_get_its_tasks(tmp_path):
    shop = project(tmp_path / "shop")
    with up(shop):
        run(shop, "assign", "1", "@builder", "Deploy.")
    moved = shop.rename(tmp_path / "shop-old")
    with up(project(shop)):
        assert not has_task(shop, "1")
        assert f"--reclaim {shop}" in run(moved, "status").stderr
        assert run(moved, "home", "--reclaim", shop).stdout.strip() == str(projects.default_home())


def test_neither_a_copy_nor_a_project_that_is_still_up_can_reclaim(tmp_path):
    shop, copy = project(tmp_path / "shop"), project(tmp_path / "copy")
    with up(shop):
        assert "this is a copy" in run(copy, "home", "--reclaim", shop).stderr
        assert "still running" in run(shop.rename(tmp_path / "moved"), "home", "--reclaim", shop).stderr


def test_a_second_project_on_one_home_and_swarm_is_refused_with_the_fix(tmp_path, home):
    shop, blog = project(tmp_path / "shop"), project(tmp_path / "blog")
    with up(shop, home=home):
        for command in (["assign", "1", "@builder", "Delete it."], ["up"], ["trigger"]):
            refused = run(blog, *command, home=home)
            assert refused.returncode == 2 and str(shop) in refused.stderr and "Take out `home`" in refused.stderr
        assert run(blog, "--swarm", "blog", "status", home=home).returncode == 0


def test_a_reload_while_the_file_is_away_keeps_the_old_settings(tmp_path):
    with up(project(tmp_path)):
        (tmp_path / "wakeline.toml").unlink()
        refused = run(tmp_path, "reload")
        assert refused.returncode == 2 and "is gone" in refused.stdout
        run(tmp_path, "assign", "1", "@builder", "Deploy.")
        until((tmp_path / "heard").exists)


def test_a_named_redis_wins_over_the_project_and_claims_no_home(tmp_path, server):
    with up(project(tmp_path), redis_url=server.url, swarm="named"):
        assert run(tmp_path, "status", redis_url=server.url, swarm="named").returncode == 0
    assert projects.owners(projects.default_home()) == {}


def test_a_link_to_a_project_is_that_project_but_a_link_to_its_file_is_another(tmp_path):
    shop, blog = project(tmp_path / "shop"), tmp_path / "blog"
    (tmp_path / "alias").symlink_to(shop)
    blog.mkdir()
    (blog / "wakeline.toml").symlink_to(shop / "wakeline.toml")
    with projects.locked(projects.default_home()):
        projects.claim(projects.default_home(), "default", projects.project_of(shop / "wakeline.toml"))
    homes = [settings.load(folder / "wakeline.toml").home for folder in (tmp_path / "alias", blog)]
    assert homes[0] == projects.default_home() != homes[1]


def test_another_users_file_in_a_folder_above_is_not_trusted(tmp_path, monkeypatch):
    start, real = project(tmp_path) / "src", Path.lstat

    def lstat(path):
        fields = list(real(path))
        return os.stat_result([*fields[:4], 54_321, *fields[5:]])

    monkeypatch.setattr(Path, "lstat", lstat)
    with pytest.raises(UsageError, match="belongs to another user"):
        projects.nearest_file(start)
