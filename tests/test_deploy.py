"""Each file in deploy/, checked by its own tool where that is installed."""

import json
import os
import re
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from tests.processes import SERVER, WAKELINE, Server, needs, running, until
from tests.talk import wakeline

DEPLOY = Path(__file__).parents[1] / "deploy"
COMPOSE = ("docker-compose", "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml", "config", "--format", "json")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def unit_values(unit, key):
    return re.findall(rf"^{key}=(.*)", (DEPLOY / "systemd" / unit).read_text(), re.MULTILINE)


def data_folder():
    (folder,) = re.findall(r"^dir (/.*)", (DEPLOY / "redis.conf").read_text(), re.MULTILINE)
    return folder


def redis_conf_under(root):
    """Write redis.conf as it would be if `root` were /, and make its folder."""
    Path(f"{root}{data_folder()}").mkdir(parents=True)
    path = root / "redis.conf"
    path.write_text((DEPLOY / "redis.conf").read_text().replace("\ndir /", f"\ndir {root}/"))
    return path


@contextmanager
def redis_started_in(folder, conf, socket):
    def answers():
        with suppress(redis.ConnectionError):
            return client.ping()
        return False

    folder.mkdir()
    command = (SERVER, conf, "--port", 0, "--unixsocket", socket)
    with running(*command, cwd=folder), redis.Redis(unix_socket_path=str(socket), protocol=2) as client:
        until(answers)
        yield client


@needs("promtool")
def test_each_alert_fires_when_it_should_and_not_before():
    done = run("promtool", "test", "rules", DEPLOY / "alerts.test.yml")
    assert done.returncode == 0, done.stdout + done.stderr


@needs("systemd-analyze")
def test_the_units_are_valid(tmp_path):
    for unit in (DEPLOY / "systemd").iterdir():
        text = unit.read_text().replace("/opt/wakeline/bin/wakeline", WAKELINE).replace("/usr/bin/redis-server", SERVER)
        (tmp_path / unit.name).write_text(text)
    units = [tmp_path / f"wakeline{name}.service" for name in ("@worker", "-trigger", "-redis")]
    done = run("systemd-analyze", "verify", *units)
    assert done.returncode == 0 and "wakeline" not in done.stderr, done.stderr


def test_an_agent_that_is_killed_for_memory_does_not_stop_the_trigger_unit():
    assert unit_values("wakeline-trigger.service", "OOMPolicy") == ["continue"]


def test_the_trigger_unit_keeps_its_home_where_a_stop_deletes_nothing():
    variables = dict(
        pair.split("=") for pair in " ".join(unit_values("wakeline-trigger.service", "Environment")).split()
    )
    (state,) = unit_values("wakeline-trigger.service", "StateDirectory")
    assert Path(variables["WAKELINE_HOME"]).is_relative_to(f"/var/lib/{state}")


def test_the_redis_unit_makes_the_folder_that_redis_conf_names():
    (state,) = unit_values("wakeline-redis.service", "StateDirectory")
    assert data_folder() == f"/var/lib/{state}"


def test_redis_has_the_same_data_whichever_folder_it_is_started_from(tmp_path, home):
    conf, socket = redis_conf_under(tmp_path), home.with_name("redis.sock")
    with redis_started_in(tmp_path / "first", conf, socket) as client:
        client.set("kept", "yes")
    with redis_started_in(tmp_path / "second", conf, socket) as client:
        assert client.get("kept") == b"yes"


def test_compose_has_the_folder_that_redis_conf_names_but_keeps_the_data_in_its_volume():
    text = (DEPLOY / "compose.yaml").read_text()
    assert f"tmpfs: [{data_folder()}]" in text
    assert "redis-server /etc/redis.conf --dir /data " in text and "- data:/data\n" in text


@needs("docker-compose")
def test_compose_has_no_default_password_and_publishes_only_the_server_on_loopback():
    assert "set REDIS_PASSWORD" in run(*COMPOSE, env=os.environ | {"REDIS_PASSWORD": ""}).stderr
    services = json.loads(run(*COMPOSE, env=os.environ | {"REDIS_PASSWORD": "x"}).stdout)["services"]
    published = {name: [port["host_ip"] for port in service.get("ports", [])] for name, service in services.items()}
    assert published == {"redis": [], "worker": [], "server": ["127.0.0.1"]}


def test_doctor_finds_no_fault_in_the_redis_configuration(tmp_path):
    with Server(tmp_path, redis_conf_under(tmp_path)) as server:
        findings = json.loads(wakeline(None, "doctor", "--json", redis_url=server.url).out)
    assert [
        finding["level"] for finding in findings if "Redis" in finding["text"] or "`append" in finding["text"]
    ].count("warning") == 0
    assert any("keeps an append-only file" in finding["text"] for finding in findings)
