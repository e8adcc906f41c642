"""Each file in deploy/, checked by its own tool where that is installed."""

import json
import os
import subprocess
from pathlib import Path

from tests.processes import WAKELINE, Server, needs
from tests.talk import wakeline

DEPLOY = Path(__file__).parents[1] / "deploy"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@needs("promtool")
def test_each_alert_fires_when_it_should_and_not_before():
    done = run("promtool", "test", "rules", DEPLOY / "alerts.test.yml")
    assert done.returncode == 0, done.stdout + done.stderr


@needs("systemd-analyze")
def test_the_units_are_valid(tmp_path):
    for unit in (DEPLOY / "systemd").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/wakeline/bin/wakeline", WAKELINE))
    done = run("systemd-analyze", "verify", tmp_path / "wakeline@worker.service", tmp_path / "wakeline-trigger.service")
    assert done.returncode == 0 and "wakeline" not in done.stderr, done.stderr


@needs("docker-compose")
def test_compose_has_no_default_password_and_publishes_only_the_server_on_loopback():
    command = ("docker-compose", "--env-file", os.devnull, "-f", DEPLOY / "compose.yaml", "config", "--format", "json")
    assert "set REDIS_PASSWORD" in run(*command, env=os.environ | {"REDIS_PASSWORD": ""}).stderr
    services = json.loads(run(*command, env=os.environ | {"REDIS_PASSWORD": "x"}).stdout)["services"]
    published = {name: [port["host_ip"] for port in service.get("ports", [])] for name, service in services.items()}
    assert published == {"redis": [], "worker": [], "server": ["127.0.0.1"]}


def test_doctor_finds_no_fault_in_the_redis_configuration(tmp_path):
    with Server(tmp_path, DEPLOY / "redis.conf") as server:
        findings = json.loads(wakeline(None, "doctor", "--json", redis_url=server.url).out)
    assert [
        finding["level"] for finding in findings if "Redis" in finding["text"] or "`append" in finding["text"]
    ].count("warning") == 0
    assert any("keeps an append-only file" in finding["text"] for finding in findings)
