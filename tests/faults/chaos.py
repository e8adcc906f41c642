"""Sends seeded traffic while injecting seeded faults, and compares the result with an undisturbed run.

The seed fixes the traffic and the order of faults. Where each fault lands depends on the machine.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from tests.faults import episodes, state
from tests.faults.rig import AGENTS, LISTENERS, MOST_BACKLOG, Rig, write_settings
from tests.processes import WAKELINE, Server, environment, until
from tests.talk import assign, block
from tests.traffic import envelopes, fill
from wakeline import Client

_CHUNK = 250


def traffic(seed, amount):
    """Every so often a block is put to a listener, whose episodes must hear it."""
    spacing = max(amount // 300, 50)
    for number, envelope in enumerate(islice(envelopes(seed, len(AGENTS), 500, words=12), amount)):
        asking = block(f"asks-{number}", AGENTS[0], LISTENERS[number // spacing % 3], messageId=f"asks-{number}")
        yield envelope if number % spacing else asking


def run(
    folder, messages, faults, seed, worker_command=(WAKELINE, "worker"), host_command=(WAKELINE, "trigger"), kinds=None
):
    """Return what went wrong, and how often each fault was injected. `kinds` names the faults to use; None, all."""
    config = folder / "wakeline.toml"
    write_settings(config)
    compared = [*AGENTS, "@operator"]

    with Server(folder / "undisturbed") as server:
        fill(server.redis, traffic(seed, messages), messages)
        env = environment(server.url, config=config)
        subprocess.run([WAKELINE, "worker", "--burst"], env=env, check=True, stderr=subprocess.DEVNULL)
        expected = state.summary(server.redis, compared)

    with ExitStack() as stack:
        rig = Rig(stack, folder, config, worker_command, host_command)
        until(lambda: (folder / "parts.log").read_text().count("ready") >= 5, 60)
        injected = _disturb(rig, messages, faults, seed, kinds)
        redis = rig.server.redis
        until(lambda: _is_at_rest(rig), 120, 0.2)
        with suppress(AssertionError):  # the last timers need a moment; any that is still wrong is named below
            until(lambda: not state.wrong_timers(redis, faults), 10, 0.5)

        found = state.summary(redis, compared)
        problems = [
            f"{name}: {found[name]}, not {expected[name]}" for name in expected if found[name] != expected[name]
        ]
        problems += [f"the block on {task_id} never reached the operator" for task_id in state.unheard_blocks(redis)]
        problems += state.wrong_timers(redis, faults)
        asked = {envelope["messageId"] for envelope in traffic(seed, messages) if envelope["to"] in LISTENERS}
        problems += [f"no episode heard {name}" for name in asked - set((folder / "heard.log").read_text().split())]
        problems += episodes.overlaps(folder, rig.thaws) + episodes.misdelivered_reports(folder, redis)
        problems += ["a process died by itself" for part in rig.workers + rig.hosts if part.process.poll() is not None]
        injected["(cuts that landed)"] = rig.proxy.cuts_made
        injected["(episodes that a killed host left)"] = rig.outboxes_orphaned
        injected["(episodes)"] = len((folder / "reported.log").read_text().split())
    return problems, injected


def _is_at_rest(rig):
    queues = [f"{state.PREFIX}wake:{agent}" for agent in (*LISTENERS, state.OTHER_NAME)]
    return not (any(map(rig.server.redis.xlen, queues)) or rig.episode_folders() or rig.backlog())


def _disturb(rig, messages, faults, seed, kinds):
    rng, injected, allowed = random.Random(seed), Counter(), 0

    def send_all():
        client, source = Client(redis_url=rig.proxy.url, swarm="default", wait=0, patience=100), traffic(seed, messages)
        while chunk := list(islice(source, _CHUNK)):
            until(lambda: rig.sent < allowed and rig.backlog() < MOST_BACKLOG, 300, 0.005)
            client.send_many(chunk)
            rig.sent += len(chunk)

    own = Client(redis_url=rig.server.url, swarm="default", wait=0, patience=100)
    menu = {name: fault for name, fault in rig.faults(rng).items() if kinds is None or name in kinds}
    plan = [*menu, *rng.choices(list(menu), [weight for weight, _ in menu.values()], k=faults)][:faults]
    rng.shuffle(plan)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send_all)
        for number, name in enumerate(plan):
            # Each fault has its own stretch of the traffic, and strikes while that is in flight.
            allowed = messages * (number + 1) // faults
            deadline = (datetime.now(UTC) + timedelta(seconds=rng.uniform(0, 1))).isoformat()
            own.send(assign(f"{state.EXPIRING}{number}", "@sink", "@sink", expiresAt=deadline))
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
        "\n".join(failures) or "Nothing was lost, doubled or reordered; every block was heard; no episodes ran at once."
    )
    sys.exit(bool(failures))
