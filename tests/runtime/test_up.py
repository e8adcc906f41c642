import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager

import httpx
import psutil
import pytest

from tests.processes import WAKELINE, environment, running, until
from tests.talk import wakeline
from wakeline.client.swarm import Swarm
from wakeline.settings import Settings
from wakeline.store import meta

BLOCK = ("block", "7", "--from", "@builder", "--summary", "The s3cret is gone.", "--need", "Send it.")


@contextmanager
def up(home):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running(WAKELINE, "up", env=environment(home=home, http_port=0), **pipes) as process:
        process.banner = "".join(process.stdout.readline() for _ in range(5))
        yield process


def server_of(home):
    return psutil.Process(int(until(lambda: (home / "redis.pid").read_text())))


def waiting(home):
    return [task["id"] for task in json.loads(wakeline(None, "blocked", "--json", home=home).out)["tasks"]]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_up_runs_a_private_redis_stops_it_cleanly_and_keeps_its_data(home, stop):
    with up(home) as process:
        server = server_of(home)
        assert wakeline(None, *BLOCK, home=home).returncode == 0
        assert "operator has no trigger" in process.banner
        assert home.stat().st_mode & 0o077 == 0 and not server.net_connections("inet")
        link = re.search(r"http\S+", process.banner)[0]
        with httpx.Client(follow_redirects=True, timeout=30) as browser:
            assert "Send it." in browser.get(link).text
        process.send_signal(stop)
        assert process.wait(20) == 0 and not server.is_running()
        logs = [json.loads(line) for line in process.stderr]
        assert "delivered" in [log["event"] for log in logs] and "s3cret" not in str(logs)
    assert "wakeline up" in wakeline(None, "status", home=home).err
    with up(home):
        assert waiting(home) == ["7"]


def test_the_link_in_the_log_expires_but_not_the_visit_and_console_prints_a_fresh_one(home):
    with up(home) as process, httpx.Client(follow_redirects=True, timeout=30) as browser:
        link = re.search(r"http\S+", process.banner)[0]
        assert browser.get(link).status_code == 200
        meta.move_clock(Swarm.open(Settings(home=home)).store, 11 * 60_000)
        assert httpx.get(link).status_code == 401
        assert browser.get(link.partition("login")[0]).status_code == 200
        assert httpx.get(until(lambda: wakeline(None, "console", home=home).out.strip())).status_code == 303
        assert wakeline(None, "token", "revoke", "@operator", home=home).returncode == 0
        assert browser.get(link.partition("login")[0]).status_code == 401


def test_a_killed_redis_is_restarted_with_every_acknowledged_message(home):
    with up(home):
        assert wakeline(None, *BLOCK, "--wait", "0", home=home).returncode == 0
        server_of(home).kill()
        until(lambda: wakeline(None, "answer", "7", "Sent.", home=home).returncode == 0)


def test_after_a_crash_the_server_is_adopted_and_never_doubled(home):
    with up(home) as first:
        server = server_of(home)
        assert "already running" in wakeline(None, "up", home=home).err
        first.kill()
    with up(home) as second:
        assert "adopted" in second.banner and server_of(home).pid == server.pid
        assert wakeline(None, *BLOCK, home=home).returncode == 0
    until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


def test_with_no_server_installed_it_prints_the_install_line(home):
    done = subprocess.run(
        [WAKELINE, "up"], env=environment(home=home) | {"PATH": os.devnull}, capture_output=True, text=True
    )
    assert done.returncode == 2 and "apt install redis-server" in done.stderr
