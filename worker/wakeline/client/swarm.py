"""A handle on one swarm, which all parts of the client share."""

import time
from collections.abc import Callable, Sequence
from typing import Self, TypeVar

from wakeline.errors import NotFound, RedisFull, Unreachable
from wakeline.rules.inputs import Control
from wakeline.rules.policy import Policy
from wakeline.rules.records import StoredReceipt
from wakeline.runtime.private_redis import socket_path, url_for
from wakeline.settings import Settings
from wakeline.store import meta
from wakeline.store.intake import SAFE_TO_REPEAT, Upload
from wakeline.store.redis.link import Store
from wakeline.text import cite

T = TypeVar("T")

PATIENCE = 1.0
_POLICY_SECONDS = 5


def redis_url(settings: Settings) -> str:
    return settings.redis_url or url_for(settings.home)


class Swarm:
    def __init__(self, store: Store, settings: Settings, before_waiting: Callable[[], None] | None = None) -> None:
        """`before_waiting` lets a test run the worker in the caller's own thread."""
        self.store = store
        self.settings = settings
        self._before_waiting = before_waiting
        self._policy: tuple[float, Policy] | None = None

    @classmethod
    def open(cls, settings: Settings) -> Self:
        store = Store.open(redis_url(settings), settings.swarm)
        if not settings.redis_url:
            store.name = f"the private Redis at {socket_path(settings.home)}"
            store.advice = "Start `wakeline up`, or set WAKELINE_REDIS_URL."
        return cls(store, settings)

    @property
    def policy(self) -> Policy:
        """The worker's configuration if one has ever run, else this process's own."""
        if self._policy is None or time.monotonic() > self._policy[0]:
            policy = meta.published_policy(self.store) or self.settings.policy()
            self._policy = time.monotonic() + _POLICY_SECONDS, policy
        return self._policy[1]

    @property
    def operator(self) -> str:
        return self.policy.roster.operator

    def is_operator(self, name: str) -> bool:
        return self.policy.roster.agent(name) == self.operator

    def address(self, name: str) -> str:
        roster = self.policy.roster
        if address := roster.agent(name):
            return address
        raise NotFound(f"{cite(name)} {roster.advice(name)}")

    def post(
        self, envelopes: Sequence[tuple[bytes, Control]], wait: float, patience: float = PATIENCE
    ) -> list[tuple[str, StoredReceipt] | None]:
        """Add envelopes to intake exactly once, and wait up to `wait` seconds for their receipts."""
        upload = Upload(self.store, envelopes, replies=wait > 0)
        unanswered: list[tuple[str, StoredReceipt] | None] = [None] * len(envelopes)
        if self._before_waiting:
            upload.send(0)
            self._before_waiting()
        try:
            return persist(lambda: upload.send(wait), patience) or unanswered
        except Unreachable:
            if upload.taken:
                return unanswered
            raise


def persist(action: Callable[[], T], patience: float, give_up: Callable[[], bool] = lambda: False) -> T:
    """Repeat an action that is safe to repeat, while Redis cannot be reached."""
    started, deadline, delay = time.monotonic(), None, 0.01
    while True:
        try:
            return action()
        except RedisFull:
            raise
        except Unreachable:
            deadline = deadline or min(time.monotonic() + patience, started + SAFE_TO_REPEAT)
            if time.monotonic() + delay > deadline or give_up():
                raise
        time.sleep(delay)
        delay = min(delay * 2, 0.25)
