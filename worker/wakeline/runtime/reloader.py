"""Applies a process's own settings file when `wakeline reload` asks for it.

The request carries no settings, so what a host runs still comes only from that host. Saving the file applies nothing,
since agents can often edit it. It is only watched, in order to say that a reload is waiting.
"""

import os
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Protocol

import structlog

from wakeline import defaults
from wakeline.client.swarm import Swarm
from wakeline.clock import uptime
from wakeline.errors import Unreachable, UsageError, WakelineError
from wakeline.logs import log_bug
from wakeline.runtime import changes
from wakeline.runtime.homes import claim_home
from wakeline.settings import Settings
from wakeline.store import processes
from wakeline.store.redis import health

log = structlog.get_logger()

Load = Callable[[], Settings]
Apply = Callable[[], None]

_LOOK_EVERY = 0.5


class Part(Protocol):
    """A part of a process that goes by the settings."""

    def note_saved(self, saved: Settings) -> None:
        """Hear of settings that are in the file, but not applied."""

    def prepare_reload(self, new: Settings) -> Apply:
        """Raise if it cannot run with these settings. Otherwise return the step that applies them."""


class Reloader:
    def __init__(self, swarm: Swarm, role: str, load: Load, parts: Sequence[Part], url: str | None = None) -> None:
        self._swarm = swarm
        self._load = load
        self._parts = parts
        self._process = processes.Process(token_hex(8), role, socket.gethostname(), os.getpid(), url=url)
        self._has_looked = False
        self._announce_at = 0.0
        self._file_version = self._version_of_file()
        with suppress(WakelineError):  # now, so that a reload straight after the start finds this process
            self._look()

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_LOOK_EVERY):
            with suppress(WakelineError):  # the other parts say that Redis is away
                self._look()
        if uptime() < self._announce_at:  # otherwise Redis is away, and would only delay the exit
            with suppress(WakelineError):
                processes.withdraw(self._swarm.store, self._process)

    def _look(self) -> None:
        process, store = self._process, self._swarm.store
        if (version := self._version_of_file()) != self._file_version:
            self._file_version = version
            self._note_saved_file()

        if not self._has_looked:
            health.check_server(store)  # nothing is written to one that the other parts will refuse
        request = processes.latest_request(store)
        if request != process.request:
            if request and self._has_looked:  # one from before the start is met by the start
                self._reload()
            process.request, self._announce_at = request, 0
        self._has_looked = True

        if uptime() >= self._announce_at:
            config = self._swarm.settings.config
            process.config = str(config) if config else None
            processes.announce(store, process)
            self._announce_at = uptime() + processes.SIGN_OF_LIFE_EVERY

    def _version_of_file(self) -> tuple[int, int] | None:
        try:
            found = (self._swarm.settings.config or Path(defaults.CONFIG_FILE)).stat()
        except OSError:
            return None
        return found.st_mtime_ns, found.st_size

    def _note_saved_file(self) -> None:
        try:
            saved, _ = self._with_fixed_keys(self._read_file())
        except UsageError:
            self._process.reload_is_waiting = True
        else:
            self._process.reload_is_waiting = bool(changes.changes(self._swarm.settings, saved))
            for part in self._parts:
                part.note_saved(saved)
        self._announce_at = 0

    def _reload(self) -> None:
        """All parts change, or none. Raises `Unreachable` if it should be tried again."""
        process, old = self._process, self._swarm.settings
        process.changes, process.needs_restart, process.error = [], [], None
        try:
            new, needs_restart = self._with_fixed_keys(self._read_file())
            steps = [part.prepare_reload(new) for part in self._parts]
            if new.config != old.config:  # the file is new, as after `make run` and `wakeline init`
                _check_same_home(needs_restart, new)
                claim_home(lambda: new)
        except Unreachable:
            raise
        except WakelineError as error:
            process.error = str(error)
            log.error("not reloaded", cause=process.error)
            return

        self._swarm.settings = new
        for step in steps:
            step()
        self._swarm.forget_policy()
        process.changes, process.needs_restart = changes.changes(old, new), needs_restart
        process.reload_is_waiting = False
        log.info("reloaded", changes=len(process.changes))

    def _read_file(self) -> Settings:
        """Raises only UsageError: nothing that an agent can save may end the process."""
        config = self._swarm.settings.config
        try:
            saved = self._load()
        except UsageError:
            raise
        except Exception as error:
            log_bug(str(config), error)
            raise UsageError(f"{config} cannot be read: {type(error).__name__}.") from None
        if config and saved.config != config:
            raise UsageError(f"{config} is gone, or a nearer wakeline.toml hides it.")
        return saved

    def _with_fixed_keys(self, saved: Settings) -> tuple[Settings, list[str]]:
        """Return the settings with the running values of the keys that need a restart, and those that differ."""
        running = {key: getattr(self._swarm.settings, key) for key in changes.FIXED_AT_START}
        differing = [key for key, value in running.items() if getattr(saved, key) != value]
        return saved.model_copy(update=running), differing


def _check_same_home(needs_restart: list[str], new: Settings) -> None:
    if {"home", "swarm", "redis_url"} & set(needs_restart):
        raise UsageError(f"{new.config} is for another swarm than this process serves; start it again.")
