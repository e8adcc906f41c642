"""What the benchmarks share."""

import compileall
import os
import select
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.processes import WAKELINE, environment, running, until

PREFIX = "wakeline:{default}:"
INTAKE = PREFIX + "intake"


class Row(NamedTuple):
    what: str
    ours: str
    against: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None


class Drained(NamedTuple):
    per_second: float
    peak_mb: float


def compile_as_installed():
    """An installed copy has bytecode. A checkout has none if PYTHONDONTWRITEBYTECODE is set."""
    for package in ("worker", "contracts"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)


def at_least(what, ours, against, ratio, target):
    return Row(what, ours, against, ratio, f"≥ {target:g}", ratio >= target)


def at_most(what, ours, against, ratio, target):
    return Row(what, ours, against, ratio, f"≤ {target:g}", ratio <= target)


@contextmanager
def worker(server, **settings):
    """The real command with default settings, once it has started."""
    log = server.folder / "worker.log"
    with (
        log.open("w") as file,
        running(WAKELINE, "worker", env=environment(server.url, **settings), stderr=file) as process,
    ):
        until(lambda: "worker ready" in log.read_text(), every=0.002)
        yield process


def drain(server):
    """Time one worker on the backlog. Like the peers' times, this leaves out the start of the process."""
    amount, peak = server.redis.xlen(INTAKE), 0
    with worker(server) as process:
        watched, started = psutil.Process(process.pid), time.perf_counter()
        while server.redis.xlen(INTAKE):
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
        return Drained(amount / (time.perf_counter() - started), peak / 1e6)


def peer_command(*arguments):
    return [sys.executable, "-m", "tests.benchmarks.peers", *map(str, arguments)]


def median_ms(action, times):
    action()
    return statistics.median(timed_ms(action) for _ in range(times))


def timed_ms(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def ms_until_signal(listener, cause):
    """Time from `cause()` until a command writes to the pipe that `listener` reads."""
    started = time.perf_counter()
    cause()
    assert select.select([listener], [], [], 20)[0], "the command did not start"
    took = (time.perf_counter() - started) * 1000
    os.read(listener, 100)
    return took


def run(*command, env):
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]
