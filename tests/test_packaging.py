"""Installed away from the checkout, with only the dependencies that it declares, it does the main job."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import environment, needs
from tests.talk import block, mail

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(UV, "build", "-q", "--out-dir", folder, ROOT)  # through the source archive, so that both are whole
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of its own, so that changes are tested before they are committed."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm test"):
        run("git", *words.split(), cwd=folder)
    return f"git+{folder.as_uri()}"


@needs("git", str(UV))
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_pings_the_operator_and_keeps_the_broadcast(source, own_server, tmp_path):
    target = tmp_path / "venv"
    run(UV, "venv", "-q", "--python", sys.executable, target)
    run(UV, "pip", "install", "-q", "--python", target, "-c", ROOT / "requirements.lock", source(tmp_path / "source"))

    def wakeline(*arguments):
        return run(target / "bin/wakeline", *arguments, env=environment(own_server.url), cwd=tmp_path)

    for envelope in (block(), mail(to="AGENT:*")):
        own_server.redis.xadd("wakeline:{default}:intake", {"envelope": json.dumps(envelope)})
    wakeline("worker", "--burst")
    assert "Name the region." in wakeline("inbox", "@operator")
    assert "broadcast" in wakeline("dead", "list")

    (packages,) = target.glob("lib/*/site-packages")
    for package in (ROOT / "worker/wakeline", ROOT / "contracts/wakeline_contracts"):
        files = [path.relative_to(package.parent) for path in package.rglob("*.*") if path.suffix != ".pyc"]
        assert [path for path in files if not (packages / path).exists()] == []
    run(target / "bin/python", "-c", "import wakeline.testing, wakeline.web.app, wakeline.wakes.host", cwd=tmp_path)
