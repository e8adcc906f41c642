"""The processes of a fault run, and the faults that can be done to them."""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from redis import RedisError

from tests.faults import state
from tests.faults.proxy import CUTS, Proxy
from tests.processes import Server, environment
from wakeline.store import Store, processes

AGENTS = [f"@a{number}" for number in range(40)]
LISTENERS = ["@l0", "@l1", "@l2"]
COMMIT, SEND = b"\r\nlatency-sum:ms\r\n", b"\r\n{}\r\n"  # bytes that only a commit holds, and only a send
MOST_BACKLOG = 3_000
PAST_THE_LEASE = 3.0

_TIMING = """[timing]
reminders = [1, 3, 30]
unhandled_ping = 2
silent_task = 2
refusal_window = 1e7
settle = 0.1
lease = 2
retries = [0.1]
hold_after = 100000
space_after = 100000
"""


def write_settings(path, *, renamed=False):
    """With `renamed`, the last listener has its other name. Either way it keeps the one that it lacks as an alias."""
    command = json.dumps([sys.executable, "-S", str(Path(__file__).with_name("listener.py"))])
    name, alias = (state.OTHER_NAME, LISTENERS[-1]) if renamed else (LISTENERS[-1], state.OTHER_NAME)
    sections = [f"[agents.{agent[1:]}]\n" for agent in [*AGENTS, "@sink"]]
    for agent in [*LISTENERS[:-1], name]:
        sections.append(f"[agents.{agent[1:]}]\nmax_episodes_per_day = 100000\ncommand = {command}\n")
    draft = path.with_suffix(".new")
    draft.write_text(f'{_TIMING}{"".join(sections)}aliases = ["{alias}"]\n')
    draft.replace(path)


class Part:
    """A `wakeline` process that faults are done to."""

    def __init__(self, command, env, folder):
        self._log = folder / "parts.log"
        self._start = lambda: subprocess.Popen(command, env=env, cwd=folder, stderr=self._log.open("a"))
        self.process = self._start()

    def restart(self):
        assert self.process.poll() is None, f"a process died by itself: {self._last_words()}"
        self.stop()
        self.process = self._start()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _last_words(self):
        return [line for line in self._log.read_text().splitlines() if not line.startswith("{")][-20:]


class Rig:
    def __init__(self, stack, folder, config, worker_command, host_command):
        self.server = stack.enter_context(Server(folder / "disturbed", appendonly="yes", appendfsync="always"))
        self.proxy, self.host_proxy = (stack.enter_context(Proxy(self.server.port)) for _ in range(2))
        self.workers = [Part(worker_command, environment(self.proxy.url, config=config), folder) for _ in range(3)]
        self.hosts = [
            Part(host_command, environment(url, config=config, home=folder / f"machine{number}"), folder)
            for number, url in enumerate((self.host_proxy.url, self.server.url))
        ]
        for part in self.workers + self.hosts:
            stack.callback(part.stop)
        self.sent = 0
        self.thaws = []
        self.outboxes_orphaned = 0
        self._folder, self._config, self._is_renamed = folder, config, False
        self._wakes = 0

    def faults(self, rng):
        """Return each fault with its weight."""
        return {
            "worker killed": (20, lambda: rng.choice(self.workers).restart()),
            "worker frozen": (20, lambda: self._freeze_worker(rng.choice(self.workers), rng.uniform(0.1, 2))),
            "commit cut": (25, lambda: self.proxy.cut(rng.choice(CUTS), COMMIT)),
            "send cut": (15, lambda: self.proxy.cut(rng.choice(CUTS), SEND)),
            "scripts flushed": (5, lambda: self.server.redis.script_flush()),
            "RQ's keys deleted": (4, lambda: self.server.redis.delete("rq:queues", *self._rq_keys())),
            "trigger host killed": (2, lambda: rng.choice(self.hosts).restart()),
            "trigger host killed with a full outbox": (5, self._kill_with_outbox),
            "trigger host cut off": (4, self._cut_off_host),
            "trigger host frozen": (2, lambda: self._freeze([self._busy_host().process], with_children=False)),
            "trigger host's machine frozen": (2, lambda: self._freeze([self._busy_host().process])),
            "everything frozen": (2, self._freeze_everything),
            "Redis killed": (2, lambda: self._kill_redis(0)),
            "Redis away past the lease": (2, lambda: (self._busy_host(), self._kill_redis(PAST_THE_LEASE))),
            "reload": (6, self._reload),
        }

    def backlog(self):
        with suppress(RedisError, ValueError, AttributeError, OSError):  # it is being killed
            return self.server.redis.xlen(state.PREFIX + "intake")
        return MOST_BACKLOG

    def episode_folders(self):
        return list(self._folder.glob("machine*/episodes/*/*/result.json"))

    def _busy_host(self):
        """Wake the listeners, and return a host on which one has filled its outbox."""
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            self._wakes += 1
            if self._wakes % 20 == 1:
                for agent in LISTENERS:
                    mail = {"from": "@sink", "to": agent, "body": f"Look at item {self._wakes}.", "priority": "high"}
                    self.server.redis.xadd(state.PREFIX + "intake", mail)
            for number, host in enumerate(self.hosts):
                with suppress(FileNotFoundError):
                    outboxes = self._folder.glob(f"machine{number}/episodes/*/*/workspace/outbox.jsonl")
                    if any(outbox.stat().st_size for outbox in outboxes):
                        return host
            time.sleep(0.02)
        return self.hosts[0]

    def _kill_with_outbox(self):
        host = self._busy_host()
        host.restart()
        self.outboxes_orphaned += len(list(self._folder.glob(f"machine{self.hosts.index(host)}/*/*/*/result.json")))

    def _freeze_worker(self, worker, seconds):
        process = psutil.Process(worker.process.pid)
        process.suspend()
        threading.Timer(seconds, _resume, [[process]]).start()

    def _freeze_everything(self):
        self._busy_host()
        self._freeze([self.server.process, *(part.process for part in self.workers + self.hosts)])

    def _freeze(self, parents, *, with_children=True):
        frozen = [psutil.Process(parent.pid) for parent in parents]
        for process in frozen:  # it grows as children are found
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                if with_children:  # one that a watchdog has suspended must stay so after the thaw
                    frozen += [child for child in process.children() if child.status() != psutil.STATUS_STOPPED]
        time.sleep(PAST_THE_LEASE)
        if with_children:
            self.thaws.append(time.time())
        _resume(reversed(frozen))

    def _kill_redis(self, seconds):
        self.server.kill()
        time.sleep(seconds)
        self.server.start()

    def _reload(self):
        self._is_renamed = not self._is_renamed
        write_settings(self._config, renamed=self._is_renamed)
        store = Store.open(self.server.url, "default")
        processes.request_reload(store)
        store.close()

    def _rq_keys(self):
        return [f"rq:queue:wakeline-default-{agent[1:]}" for agent in LISTENERS + AGENTS]

    def _cut_off_host(self):
        self.host_proxy.silent = True
        threading.Timer(4, setattr, [self.host_proxy, "silent", False]).start()


def _resume(frozen):
    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            process.resume()
