"""deploy/copy-data.sh moves a swarm to a running server.

The source is the server on PATH and the target is TEST_REDIS_SERVER, so `make servers` crosses versions and makes.
"""

import subprocess
from pathlib import Path

import pytest
import redis

from tests.processes import Server, needs
from tests.store.sample import live_a_little, shown
from tests.talk import kinds, mail
from wakeline.client.swarm import private_url, socket_path
from wakeline.runtime.private_redis import PrivateServer
from wakeline.store import Store, tokens
from wakeline.testing import TestSwarm

pytestmark = needs("redis-cli")

SCRIPT = Path(__file__).parents[2] / "deploy/copy-data.sh"


def copy(source, url, *flags):
    return subprocess.run(["sh", SCRIPT, *flags, source, "-u", url], capture_output=True, text=True, timeout=120)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def target(tmp_path):
    with Server(tmp_path / "target", appendonly="no") as server:
        yield server


@pytest.fixture
def small_home(home):
    with PrivateServer(home), redis.Redis.from_url(private_url(home), protocol=2) as client:
        client.set("message", "Hello.")
    return home


@pytest.mark.parametrize(("source", "database"), [(".", 0), ("wakeline.rdb", 3)], ids=["home", "snapshot"])
def test_a_swarm_goes_on_in_a_server_with_no_append_only_file(home, target, source, database):
    with PrivateServer(home):
        old = TestSwarm(Store.open(private_url(home), "default"))
        token = live_a_little(old)
        before = shown(old)
        old.store.redis.set("bytes", b"\xff\x00\r\n")
        subprocess.run(["redis-cli", "-s", socket_path(home), "--rdb", home / "wakeline.rdb"], check=True)
    files, url = files_in(home), f"{target.url}/{database}"

    done = copy(home / source, url)

    assert done.returncode == 0, done.stdout + done.stderr
    assert files_in(home) == files
    new = TestSwarm(Store.open(url, "default"))
    assert shown(new) == before
    assert new.store.redis.get("bytes") == b"\xff\x00\r\n"
    assert target.redis.info("keyspace")[f"db{database}"]["expires"] > 0
    assert tokens.find(new.store, token).agent == "@builder"
    assert new.client("@lead").send(mail(messageId="m-1")).outcome == "duplicate"
    new.client("@operator").answer("waits", "Go on.")
    assert kinds(new, "@builder")[-1] == "resumed"


def test_a_target_that_has_keys_is_left_alone(small_home, target):
    target.redis.set("message", "Mine.")
    done = copy(small_home, target.url)
    assert (done.returncode, target.redis.get("message")) == (1, b"Mine.")
    assert "not empty" in done.stderr


def test_a_source_that_still_runs_is_refused(small_home, target):
    with PrivateServer(small_home):
        done = copy(small_home, target.url)
    assert (done.returncode, target.redis.dbsize()) == (1, 0)
    assert "still runs" in done.stderr


def test_a_snapshot_that_the_local_server_cannot_read_is_refused_with_the_fix(tmp_path, target):
    (tmp_path / "newer.rdb").write_bytes(b"REDIS0999\xff")
    done = copy(tmp_path / "newer.rdb", target.url)
    assert done.returncode == 1 and "Put the server that wrote it first on PATH." in done.stderr


def test_a_copy_that_does_not_fit_says_that_it_is_incomplete(small_home, target):
    target.redis.config_set("maxmemory", 1)
    done = copy(small_home, target.url)
    assert done.returncode == 1 and "incomplete" in done.stderr


def test_a_target_that_wants_a_password_says_so(small_home, target):
    target.redis.config_set("requirepass", "secret")
    done = copy(small_home, target.url)
    assert done.returncode == 1 and "NOAUTH" in done.stderr
    assert copy(small_home, target.url.replace("//", "//default:secret@")).returncode == 0


def test_another_servers_folder_is_copied_only_on_a_word_that_it_is_stopped(small_home, target):
    (small_home / "up.lock").unlink()
    assert "--stopped" in copy(small_home, target.url).stderr and target.redis.dbsize() == 0
    assert copy(small_home, target.url, "--stopped").returncode == 0


def test_an_append_only_file_that_is_older_than_the_snapshot_is_refused(small_home, target):
    (small_home / "dump.rdb").touch()
    assert "is newer" in copy(small_home, target.url).stderr and target.redis.dbsize() == 0
