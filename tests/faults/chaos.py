"""Sends seeded traffic while injecting seeded faults, and compares the result with an undisturbed run.

The seed fixes the traffic and the order of faults. Where each fault lands depends on the machine.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from redis import RedisError

from tests.faults import state
from tests.faults.proxy import CUTS, Proxy
from tests.processes import WAKELINE, Server, environment, until
from tests.talk import block
from tests.traffic import envelopes, fill
from wakeline import Client

AGENTS = [f"@a{number}" for number in range(40)]
LISTENERS = ["@l0", "@l1", "@l2"]
COMMIT, SEND = b"\r\nHINCRBY\r\n", b"\r\n{}\r\n"  # bytes that only a commit holds, and only a send
_CHUNK, _MOST_BACKLOG = 250, 3_000
# Timers are pushed out of the run, since they fire by the clock and the two runs take different times.
_TIMING = """[timing]
reminders = []
unhandled_ping = 1e7
silent_task = 1e7
refusal_window = 1e7
settle = 0.1
lease = 3
retries = [0.1]
hold_after = 100000
space_after = 100000
"""


def traffic(seed, amount):
    """Every so often a block is put to a listener, whose episodes must hear it."""
    spacing = max(amount // 300, 50)
    for number, envelope in enumerate(islice(envelopes(seed, len(AGENTS), 500, words=12), amount)):
        asking = block(f"asks-{number}", AGENTS[0], LISTENERS[number // spacing % 3], messageId=f"asks-{number}")
        yield envelope if number % spacing else asking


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

    def freeze(self, seconds):
        self.process.send_signal(signal.SIGSTOP)
        threading.Timer(seconds, self.process.send_signal, [signal.SIGCONT]).start()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _last_words(self):
        return [line for line in self._log.read_text().splitlines() if not line.startswith("{")][-20:]


class Rig:
    def __init__(self, stack, folder, config, worker_command):
        self.server = stack.enter_context(Server(folder / "disturbed", appendonly="yes", appendfsync="always"))
        self.proxy, self.host_proxy = (stack.enter_context(Proxy(self.server.port)) for _ in range(2))
        self.workers = [Part(worker_command, environment(self.proxy.url, config=config), folder) for _ in range(3)]
        self.hosts = [
            Part([WAKELINE, "trigger"], environment(url, config=config), folder)
            for url in (self.host_proxy.url, self.server.url)
        ]
        for part in self.workers + self.hosts:
            stack.callback(part.stop)
        self.sent = 0

    def faults(self, rng):
        """Return each fault with its weight."""
        return {
            "worker killed": (20, lambda: rng.choice(self.workers).restart()),
            "worker frozen": (20, lambda: rng.choice(self.workers).freeze(rng.uniform(0.1, 2))),
            "commit cut": (25, lambda: self.proxy.cut(rng.choice(CUTS), COMMIT)),
            "send cut": (15, lambda: self.proxy.cut(rng.choice(CUTS), SEND)),
            "scripts flushed": (5, lambda: self.server.redis.script_flush()),
            "RQ's keys deleted": (4, lambda: self.server.redis.delete("rq:queues", *self._rq_keys())),
            "trigger host killed": (5, lambda: rng.choice(self.hosts).restart()),
            "trigger host cut off": (4, self._cut_off_host),
            "Redis killed": (2, lambda: (self.server.kill(), self.server.start())),
        }

    def backlog(self):
        with suppress(RedisError, ValueError, AttributeError, OSError):  # it is being killed
            return self.server.redis.xlen(state.PREFIX + "intake")
        return _MOST_BACKLOG

    def _rq_keys(self):
        return [f"rq:queue:wakeline-default-{agent[1:]}" for agent in LISTENERS + AGENTS]

    def _cut_off_host(self):
        self.host_proxy.silent = True
        threading.Timer(4, setattr, [self.host_proxy, "silent", False]).start()


def run(folder, messages, faults, seed, worker_command=(WAKELINE, "worker")):
    """Return what went wrong, and how often each fault was injected."""
    config = folder / "wakeline.toml"
    listening = f"command = {json.dumps([sys.executable, '-S', str(Path(__file__).with_name('listener.py'))])}\n"
    sections = (
        f"[agents.{a[1:]}]\nmax_episodes_per_day = 100000\n{listening * (a in LISTENERS)}" for a in AGENTS + LISTENERS
    )
    config.write_text(_TIMING + "".join(sections))
    compared = [*AGENTS, "@operator"]

    with Server(folder / "undisturbed") as server:
        fill(server.redis, traffic(seed, messages), messages)
        env = environment(server.url, config=config)
        subprocess.run([WAKELINE, "worker", "--burst"], env=env, check=True, stderr=subprocess.DEVNULL)
        expected = state.summary(server.redis, compared)

    with ExitStack() as stack:
        rig = Rig(stack, folder, config, worker_command)
        until(lambda: (folder / "parts.log").read_text().count("ready") >= 5, 60)
        injected = _disturb(rig, messages, faults, seed)
        redis = rig.server.redis
        until(lambda: not rig.backlog() and not any(redis.xlen(f"{state.PREFIX}wake:{a}") for a in LISTENERS), 120, 0.2)
        found = state.summary(redis, compared)
        problems = [
            f"{name}: {found[name]}, not {expected[name]}" for name in expected if found[name] != expected[name]
        ]
        problems += [f"the block on {task_id} never reached the operator" for task_id in state.unheard_blocks(redis)]
        asked = {envelope["messageId"] for envelope in traffic(seed, messages) if envelope["to"] in LISTENERS}
        problems += [f"no episode heard {name}" for name in asked - set((folder / "heard.log").read_text().split())]
        problems += ["two episodes of one agent overlapped"] * (folder / "overlap").exists()
        problems += ["a process died by itself" for part in rig.workers + rig.hosts if part.process.poll() is not None]
        injected["(cuts that landed)"] = rig.proxy.cuts_made
    return problems, injected


def _disturb(rig, messages, faults, seed):
    rng, injected, allowed = random.Random(seed), Counter(), 0

    def send_all():
        client, source = Client(redis_url=rig.proxy.url, swarm="default", wait=0, patience=100), traffic(seed, messages)
        while chunk := list(islice(source, _CHUNK)):
            until(lambda: rig.sent < allowed and rig.backlog() < _MOST_BACKLOG, 300, 0.005)
            client.send_many(chunk)
            rig.sent += len(chunk)

    menu = rig.faults(rng)
    plan = [*menu, *rng.choices(list(menu), [weight for weight, _ in menu.values()], k=faults)][:faults]
    rng.shuffle(plan)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send_all)
        for number, name in enumerate(plan):
            # Each fault has its own stretch of the traffic, and strikes while that is in flight.
            allowed = messages * (number + 1) // faults
            time.sleep(rng.uniform(0, 0.05))
            menu[name][1]()
            injected[name] += 1
            until(lambda reached=allowed: rig.sent >= reached or sending.done(), 300, 0.005)
        sending.result()
    return injected


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--messages", 20_000), ("--faults", 20), ("--seed", 1)):
        parser.add_argument(option, type=int, default=default)
    options, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        failures, counts = run(Path(scratch), options.messages, options.faults, options.seed)
    print(
        f"{options.messages:,} messages and {options.faults} faults in {time.monotonic() - began:.0f} s: {dict(counts)}"
    )
    print(
        "\n".join(failures) or "Nothing was lost, doubled or reordered; every block was heard; no episodes overlapped."
    )
    sys.exit(bool(failures))
