"""A handle on one swarm, which all parts of the client share."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import quote

from msgspec.structs import replace

from wakeline import defaults, episode_mark, projects
from wakeline.client import inside_episode
from wakeline.disks import full_disk
from wakeline.errors import NotFound, RedisFull, Unreachable
from wakeline.rules.inputs import Control
from wakeline.rules.policy import Policy
from wakeline.settings import Settings
from wakeline.store import Store, meta
from wakeline.store.intake import SAFE_TO_REPEAT, Upload
from wakeline.store.receipts import Reply
from wakeline.text import cite
from wakeline.timestamps import moment
from wakeline_contracts.addresses import canonical

T = TypeVar("T")

_POLICY_SECONDS = 5


def socket_path(home: Path) -> Path:
    """Return where the private Redis of `wakeline up` listens."""
    return home.absolute() / "redis.sock"


def private_url(home: Path) -> str:
    return f"unix://{quote(str(socket_path(home)))}"


def redis_url(settings: Settings) -> str:
    return settings.redis_url or private_url(settings.home)


class Swarm:
    """The connections to a swarm, its settings, and the names of its agents."""

    def __init__(self, store: Store, settings: Settings, before_waiting: Callable[[], None] | None = None) -> None:
        """`before_waiting` lets a test run the worker in the caller's own thread."""
        self.store = store
        self.settings = settings
        self._before_waiting = before_waiting
        self._policy: Policy | None = None
        self._policy_expires = 0.0
        self._has_sent = False

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Raises UsageError if the settings point at another project's private swarm. Redis is not contacted."""
        store = Store.open(redis_url(settings), settings.swarm)
        if not settings.redis_url:
            if project := settings.project:
                projects.check(settings.home, settings.swarm, project)
            store.server.name = f"the private Redis at {socket_path(settings.home)}"
            store.server.advice = lambda: _advice(settings.home)
        return cls(store, settings)

    @property
    def name(self) -> str:
        return self.store.keys.swarm

    @cached_property
    def identity(self) -> str:
        """A name for the swarm's files on this machine, which no other swarm has."""
        return meta.identity(self.store)

    @property
    def now(self) -> datetime:
        """The time by Redis's clock, which is the one that every record and deadline uses."""
        return moment(meta.now(self.store))

    @property
    def policy(self) -> Policy:
        """The worker's configuration if one has ever run, else this process's own."""
        if self._policy is None or time.monotonic() > self._policy_expires:
            self._policy = meta.published_policy(self.store) or self.settings.policy()
            self._policy_expires = time.monotonic() + _POLICY_SECONDS
        return self._policy

    def forget_policy(self) -> None:
        """Have the next use read it again."""
        self._policy_expires = 0.0

    @property
    def operator(self) -> str:
        """The operator's address."""
        return self.policy.roster.operator

    def is_operator(self, name: str) -> bool:
        return self.policy.roster.agent(name) == self.operator

    def address(self, name: str) -> str:
        """Return the address of the agent that `name` means. Raises NotFound if it means none."""
        roster = self.policy.roster
        if address := roster.agent(name):
            return address
        roster.saved = self.settings.policy().roster
        raise NotFound(f"{cite(name)} {roster.advice(name)}")

    def spelling(self, name: str) -> str | None:
        """Like `address`, but also for an agent that is not listed, or no longer. None if `name` is ill-formed."""
        return self.policy.roster.agent(name) or canonical(name)

    def let_worker_run(self) -> None:
        """In a test, have the worker handle what was just sent."""
        if self._before_waiting:
            self._before_waiting()

    def post(
        self, envelopes: Sequence[tuple[bytes, Control]], wait: float, patience: float = defaults.PATIENCE
    ) -> list[Reply | None]:
        """Add envelopes to intake exactly once, and wait up to `wait` seconds for their receipts."""
        self._reserve_home()
        if inside_episode.is_own_swarm(self.settings):
            return self._post_from_episode(envelopes, wait, patience)
        return self._upload(envelopes, wait, patience)

    def _post_from_episode(
        self, envelopes: Sequence[tuple[bytes, Control]], wait: float, patience: float
    ) -> list[Reply | None]:
        mask = inside_episode.mask(self.settings)
        own = [(mask.envelope(raw), replace(control, episode=True)) for raw, control in envelopes]
        earlier = [(raw, Control(sender=episode_mark.own_agent(), episode=True)) for raw in inside_episode.kept()]
        try:
            replies = self._upload(earlier + own, wait, patience)
        except Unreachable:
            if inside_episode.keep_for_host([raw for raw, _ in own]):
                return [None] * len(own)
            raise
        if earlier:
            inside_episode.forget_kept()
        return replies[len(earlier) :]

    def _upload(self, envelopes: Sequence[tuple[bytes, Control]], wait: float, patience: float) -> list[Reply | None]:
        upload = Upload(self.store, envelopes, replies=wait > 0)
        unanswered: list[Reply | None] = [None] * len(envelopes)
        forgotten_at = time.monotonic() + SAFE_TO_REPEAT  # after that, Redis would not know a repeat
        if self._before_waiting:
            upload.send(0)
            self._before_waiting()
        try:
            return persist(lambda: upload.send(wait), patience, lambda: time.monotonic() > forgotten_at) or unanswered
        except Unreachable:
            if upload.taken:  # only the receipts are lost, and an error would make the caller send again
                return unanswered
            raise

    def _reserve_home(self) -> None:
        """What a project sends to a home that has no owner yet must not end up with another project's agents."""
        settings = self.settings
        if not (self._has_sent or settings.redis_url) and settings.project and socket_path(settings.home).exists():
            projects.reserve(settings.home, settings.swarm, settings.project)
        self._has_sent = True


def _advice(home: Path) -> str:
    """Say what to do about a private Redis that does not answer."""
    advice = full_disk(home) or "Start `wakeline up`, or set WAKELINE_REDIS_URL."
    return advice if home.exists() else " ".join([advice, *projects.reclaim_hints()])


def persist(action: Callable[[], T], patience: float, give_up: Callable[[], bool] = lambda: False) -> T:
    """Repeat an action that is safe to repeat, while Redis cannot be reached."""
    deadline = None
    delay = 0.01
    while True:
        try:
            return action()
        except RedisFull:
            raise
        except Unreachable:
            if deadline is None:  # patience runs from the first failure
                deadline = time.monotonic() + patience
            if time.monotonic() + delay > deadline or give_up():
                raise
        time.sleep(delay)
        delay = min(delay * 2, 0.25)
