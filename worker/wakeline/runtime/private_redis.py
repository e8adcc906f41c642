"""The Redis that `wakeline up` runs for itself: on a Unix socket, in a folder that only its owner can open."""

import fcntl
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from wakeline import defaults, projects
from wakeline.client.swarm import private_url, socket_path
from wakeline.disks import full_disk
from wakeline.errors import Unreachable, UsageError
from wakeline.store import Store

INSTALL_LINE = "apt install redis-server, brew install redis, or micromamba install -c conda-forge redis-server"
_LONGEST_SOCKET_PATH = 103
_PATIENCE = 600  # loading or saving a large append-only file is slow


def find_program() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


class PrivateServer:
    """Runs the server for the length of a `with` block.

    Two locks tell how things stand. This process holds `up.lock`, and the server holds `redis.lock`. A server whose
    `wakeline up` has crashed still holds its lock, and is adopted.
    """

    def __init__(self, home: Path) -> None:
        self.home = home.absolute()
        self.adopted = False
        self._store = Store.open(private_url(home), defaults.SWARM)
        self._process: subprocess.Popen[bytes] | None = None
        self._owner_lock: IO[str] | None = None

    def __enter__(self) -> "PrivateServer":
        if len(bytes(socket_path(self.home))) > _LONGEST_SOCKET_PATH:
            raise UsageError(f"{self.home} is too long a path for a Unix socket; set WAKELINE_HOME to a shorter one.")
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home.chmod(0o700)
        self._owner_lock = self._lock(projects.UP_LOCK)
        if self._owner_lock is None:
            raise UsageError(f"`wakeline up` is already running in {self.home}; stop it, or use `wakeline reload`.")
        self.adopted = not self.ensure_running()
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_running():
            pid = self._process.pid if self._process else int((self.home / "redis.pid").read_text())
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
            deadline = time.monotonic() + _PATIENCE
            while self._is_running() and time.monotonic() < deadline:
                time.sleep(0.02)
        if self._process:
            self._process.wait()
        self._store.close()
        if self._owner_lock:
            self._owner_lock.close()

    def ensure_running(self) -> bool:
        """Start the server unless one is running, and wait until it answers. Returns whether it was started."""
        if self._process:
            self._process.poll()  # reaps it if it has died
        lock = self._lock("redis.lock")
        if lock:
            with lock:
                self._process = self._spawn(lock)
        started = lock is not None
        first_look = self._process is None and not self.adopted
        if started or first_look:
            self._wait_until_ready()
        return started

    def _spawn(self, lock: IO[str]) -> subprocess.Popen[bytes]:
        program = find_program()
        if program is None:
            raise UsageError(
                f"No redis-server or valkey-server is on PATH. Install one ({INSTALL_LINE}), or set WAKELINE_REDIS_URL."
            )
        options = {
            "port": "0",
            "unixsocket": str(socket_path(self.home)),
            "unixsocketperm": "600",
            "dir": str(self.home),
            "pidfile": str(self.home / "redis.pid"),
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
        }
        arguments = [word for name, value in options.items() for word in (f"--{name}", value)]
        with (self.home / "redis.log").open("ab") as log:
            # The server inherits the lock and holds it for life, so a second one can never share its files.
            # Its own session keeps Ctrl-C from stopping it before the worker.
            return subprocess.Popen(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
                umask=0o077,
            )

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _PATIENCE
        while self._is_running() and time.monotonic() < deadline:
            with suppress(Unreachable):
                self._store.one("DBSIZE")
                return
            time.sleep(0.02)
        cause = full_disk(self.home) or f"{self.home / 'redis.log'} says why."
        raise Unreachable(f"The private Redis did not start. {cause}")

    def _is_running(self) -> bool:
        lock = self._lock("redis.lock")
        if lock:
            lock.close()
        return lock is None

    def _lock(self, name: str) -> IO[str] | None:
        file = (self.home / name).open("a")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        return file
