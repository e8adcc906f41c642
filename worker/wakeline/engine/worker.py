"""Keeps the loop turning, through lost races and lost connections."""

import random
import threading
import time
from contextlib import suppress

import structlog

from wakeline.engine import backlog
from wakeline.engine.heartbeat import Heartbeat
from wakeline.engine.log import keys_renamed
from wakeline.engine.loop import BATCH_SIZE, Loop
from wakeline.errors import Unreachable, WrongType
from wakeline.rules.parse.warm_up import warm_up
from wakeline.rules.policy import Policy
from wakeline.store import Store, agents, meta, retention, succession
from wakeline.store.commit import VersionConflict
from wakeline.store.redis import acl, health

log = structlog.get_logger()

_FIRST_RETRY, _SLOWEST_RETRY = 0.05, 1.0
_STANDBY_PAUSE = (0.3, 0.8)


class Worker:
    """Any number may run on one swarm. The spare ones lose their commits, back off, and take over when one wins."""

    def __init__(
        self,
        store: Store,
        policy: Policy,
        *,
        heartbeat_url: str | None = None,
        batch_size: int = BATCH_SIZE,
        quiet: bool = False,
    ) -> None:
        self._store = store
        self.policy = policy
        self._batch_size = batch_size
        self._heartbeat = Heartbeat(store, heartbeat_url)
        self._quiet = quiet
        self._checked = False
        self._next_policy: Policy | None = None
        self._has_stopped = False
        _keep_freed_memory()

    def prepare(self) -> None:
        """Refuse a server that could lose data, then announce the configuration."""
        acl.check_user(self._store, self.policy.roster)
        health.check_server(self._store)
        meta.publish_policy(self._store, self.policy)
        with suppress(WrongType):  # the loop sets such a key aside
            retention.list_the_unlisted(self._store)
        self._checked = True

    def reconfigure(self, policy: Policy, heartbeat_url: str | None) -> None:
        """From another thread: have the running worker go by a new policy, and return once it does."""
        self._heartbeat = Heartbeat(self._store, heartbeat_url)
        self._next_policy = policy
        while self._next_policy and not self._has_stopped:
            time.sleep(0.01)

    def drain(self) -> None:
        """Return once intake is empty and nothing is due."""
        self._serve(threading.Event(), burst=True)

    def run(self, stop: threading.Event, *, burst: bool = False) -> None:
        """Work until `stop` is set. A burst ends with intake, and gives up on a Redis that it cannot reach."""
        warm_up()
        try:
            self._outlast_outages(stop, burst=burst)
        finally:
            self._has_stopped = True

    def _outlast_outages(self, stop: threading.Event, *, burst: bool) -> None:
        retry = 0.0
        while not stop.is_set():
            started = time.monotonic()
            try:
                self._serve(stop, burst=burst)
                return
            except (Unreachable, WrongType) as error:
                if burst:
                    raise
                self._checked = False  # the next server to answer may be another one
                if not retry or time.monotonic() - started > 5 * _SLOWEST_RETRY:
                    retry = _FIRST_RETRY
                    log.warning("redis lost; retrying", cause=str(error))
                stop.wait(retry * random.uniform(0.5, 1))
                retry = min(retry * 2, _SLOWEST_RETRY)

    def _serve(self, stop: threading.Event, *, burst: bool) -> None:
        if not self._checked:
            self.prepare()
            log.info("worker ready", swarm=self._store.keys.swarm)
        while not stop.is_set():
            try:
                if self._next_policy:
                    self._take_policy(self._next_policy)
                self._turn_loop(stop, burst=burst)
                if burst:
                    return
            except VersionConflict:  # another worker is active, so stand by
                stop.wait(random.uniform(*_STANDBY_PAUSE))
            except succession.Superseded as error:
                if burst:
                    raise
                log.warning("standing by", cause=str(error))
                self._outwait_successor(stop)
            except WrongType:
                if not (renamed := health.set_aside_wrong_types(self._store)):
                    raise
                keys_renamed(renamed)

    def _take_policy(self, policy: Policy) -> None:
        """It is taken between two loops, so that no batch is parsed under one policy and decided under another."""
        self.policy = policy
        self.prepare()
        agents.look_again_at_all(self._store)  # a limit that holds one back may have been raised
        self._next_policy = None

    def _outwait_successor(self, stop: threading.Event) -> None:
        """Take the role back once the other worker has gone: only this one's operator may have a trigger."""
        while not (self._next_policy or stop.wait(random.uniform(*_STANDBY_PAUSE))):
            if not succession.is_served_by_another(self._store, self.policy.roster.operator):
                self.prepare()
                return

    def _turn_loop(self, stop: threading.Event, *, burst: bool) -> None:
        def is_over() -> bool:
            return stop.is_set() or self._next_policy is not None

        with self._store.link() as link:
            loop = Loop(link, self.policy, self._batch_size, quiet=self._quiet)
            while not is_over():
                if loop.is_behind:
                    backlog.catch_up(loop, is_over)
                elif not loop.turn(is_over, wait=not burst) and burst:
                    return
                self._heartbeat.beat(self.policy)


def _keep_freed_memory() -> None:
    """Every batch needs a few megabytes and frees them again, and glibc would fetch them from the kernel each time.

    It keeps up to twice the largest block that was ever freed, so free a large one. See M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(8 * 1024 * 1024)
