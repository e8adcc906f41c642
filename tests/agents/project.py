"""A project with one real agent, run by `wakeline up` and steered from the command line."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.agents import model
from tests.processes import WAKELINE, free_port, running, until

PATIENCE = 60


class Project:
    def __init__(self, folder, program, scripted):
        self.folder, self.program, self.model = folder, program, scripted
        self.home, self.checkout = folder / "home", folder / "checkout"
        self.host = None
        self.checkout.mkdir()
        self.home.mkdir()
        # Nothing of the developer's own is passed on, least of all a real key.
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "WAKELINE_HTTP_PORT": str(free_port())}
        self.environment |= program.set_up(self.home, self.checkout, scripted.url)
        for words in ("init -q", "config user.name Builder", "config user.email builder@example.com"):
            self.git(*words.split())

    @contextmanager
    def up(self, trigger=None, timing=None, **keys):
        """Run with @builder as an ACP agent, unless another `trigger` is given."""
        known = self.program.known
        builder = (trigger or {"acp": known.acp, "mode": known.mode}) | {"cwd": "checkout"} | keys
        operator = {"command": ["sh", "-c", 'cp "$WAKELINE_DIGEST" new && mv new "heard-$(date +%s)-$$.json"']}
        tables = {"agents.builder": builder, "agents.lead": {}, "agents.operator": operator, "timing": timing or {}}
        with (self.folder / "wakeline.toml").open("w") as file:
            for name, table in tables.items():
                print(
                    f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items()), sep="\n", file=file
                )

        log = self.folder / "up.log"
        with log.open("w") as file, running(WAKELINE, "up", cwd=self.folder, env=self.environment, stderr=file) as host:
            self.host = psutil.Process(host.pid)
            until(lambda: self._run(WAKELINE, "status").returncode == 0, every=0.2)
            try:
                yield self
            except AssertionError as error:
                error.add_note(self._run(WAKELINE, "logs", "@builder").stdout[-3_000:])
                error.add_note(f"The operator heard: {self.heard()}")
                raise

    def wakeline(self, *words):
        done = self._run(WAKELINE, *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def git(self, *words):
        return self._run("git", "-C", self.checkout, *words).stdout

    def heard(self):
        """The pings that have woken the operator."""
        digests = (json.loads(path.read_text()) for path in sorted(self.folder.glob("heard-*.json")))
        return [ping for digest in digests for ping in digest["pings"] if ping["wake"]]

    def wait_for(self, condition):
        return until(condition, PATIENCE, every=0.3)

    def wait_for_rest(self):
        self.wait_for(lambda: '"running"' not in self.wakeline("explain", "@builder", "--json"))

    def state_of(self, task_id):
        return json.loads(self.wakeline("task", task_id, "--json"))["state"]

    def kill_agent(self):
        time.sleep(0.5)  # Claude Code writes its conversation to disk a moment late
        for process in self.host.children(recursive=True):
            if Path(process.cwd()) == self.checkout and self.program.known.acp[0] in map(
                os.path.basename, process.cmdline()
            ):
                for victim in [process, *process.children(recursive=True)]:
                    victim.kill()
                return

    def _run(self, *command):
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, check=False
        )


@contextmanager
def opened(program):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, model.serving(program.api) as scripted:
        yield Project(Path(folder).resolve(), program, scripted)
