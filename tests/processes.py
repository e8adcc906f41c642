"""Real servers and real `wakeline` processes on loopback, for tests, fault runs and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import redis

WAKELINE = str(Path(sys.executable).with_name("wakeline"))
SERVER = os.environ.get("TEST_REDIS_SERVER") or shutil.which("redis-server") or shutil.which("valkey-server")


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)} on PATH")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=30, every=0.02):
    """Wait for another process to make `condition()` true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(every)
    return value


def wait_for_http(http):
    def answers():
        with suppress(httpx.TransportError):
            return http.get("/healthz").is_success
        return False

    until(answers)


class Server:
    """A Redis of our own. Options are those of redis.conf, with `_` for `-`."""

    def __init__(self, folder, *first_arguments, **options):
        assert SERVER, "no redis-server or valkey-server is on PATH"
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.redis = redis.Redis.from_url(self.url, protocol=2, socket_timeout=60)
        options = {"bind": "127.0.0.1", "port": self.port, "dir": folder} | options
        if not first_arguments:
            options.setdefault("save", "")
        words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
        self._command = [SERVER, *first_arguments, *words]
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        until(self._answers, 300)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.redis.connection_pool.disconnect()

    def _answers(self):
        assert self.process.poll() is None, "the server exited"
        with suppress(redis.ConnectionError):
            return self.redis.ping()
        return False


def environment(url=None, swarm=None, **more):
    """The environment of a `wakeline` process, cut off from the developer's own settings."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("WAKELINE_")}
    given = {"redis_url": url, "swarm": swarm, "config": os.devnull} | more
    return env | {f"WAKELINE_{name.upper()}": str(value) for name, value in given.items() if value is not None}


@contextmanager
def running(*command, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
