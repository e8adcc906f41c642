"""One user's project and default home, run first by a released Wakeline and then by today's."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.processes import environment, free_port, running, until

ROOT = Path(__file__).parents[2]


def unpack(commit, folder):
    """Put the source of a commit in a folder, and return the PYTHONPATH that runs it."""
    git = ("git", "-c", f"safe.directory={ROOT}", "-C", ROOT)
    if subprocess.run([*git, "cat-file", "-e", commit], capture_output=True).returncode:
        pytest.skip(f"the release {commit} is not in this clone; if it is shallow, `git fetch --unshallow` gets it")
    archive = subprocess.check_output([*git, "archive", commit, "worker", "contracts"])
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return os.pathsep.join(str(folder / name) for name in ("worker", "contracts"))


class Installation:
    """It runs the code on `python_path`, or else today's. All those in one folder share a project and a home."""

    def __init__(self, folder, python_path=None):
        self.project = folder / "project"
        self.project.mkdir(exist_ok=True)
        self.home = folder / "wakeline"
        self.log = folder / ("old.log" if python_path else "new.log")
        port = free_port()
        self._url = f"http://127.0.0.1:{port}"
        self._env = environment(config=None, http_port=port) | {"XDG_STATE_HOME": str(folder), "TMPDIR": str(folder)}
        if python_path:
            self._env["PYTHONPATH"] = python_path

    @contextmanager
    def up(self):
        command = (sys.executable, "-m", "wakeline", "up")
        with (
            self.log.open("w") as log,
            running(*command, env=self._env, cwd=self.project, stdout=log, stderr=log) as process,
        ):
            until(lambda: self._is_ready(process), 90, every=0.1)
            yield process

    def python(self, *arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=self._env, cwd=self.project, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def wakeline(self, *arguments):
        return self.python("-m", "wakeline", *arguments)

    def json(self, *arguments):
        return json.loads(self.wakeline(*arguments, "--json"))

    def http(self, token, path, body=None):
        method, headers = "POST" if body else "GET", {"Authorization": f"Bearer {token}"}
        return httpx.request(method, self._url + path, json=body, headers=headers, timeout=90, trust_env=False)

    def _is_ready(self, process):
        assert process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{self._url}/readyz", trust_env=False).is_success
        return False
