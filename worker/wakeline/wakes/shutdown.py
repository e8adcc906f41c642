"""How far a trigger host has got in stopping."""

import math
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

from wakeline.client.swarm import persist

T = TypeVar("T")

SAVING_TIME = 30.0
"""Seconds between SIGTERM and SIGKILL when the host is told to stop by a program, such as systemd."""
SHORT_GRACE = 2.0
"""Likewise, when a person is waiting or the work is no longer wanted."""


class Shutdown:
    """First the host *drains*: nothing new starts. Then, perhaps, it *stops* the episodes that still run.

    It takes no lock, so a signal handler may use it.
    """

    def __init__(self) -> None:
        self.is_draining = False
        self.kill_at = math.inf  # on the monotonic clock

    @property
    def is_stopping(self) -> bool:
        return self.kill_at < math.inf

    def drain(self) -> None:
        self.is_draining = True

    def stop_episodes(self, grace: float) -> None:
        """Ask commands to exit, and kill them after `grace` seconds. A later call can only shorten that."""
        self.kill_at = min(self.kill_at, monotonic() + grace)
        self.is_draining = True

    def outwait(self, step: Callable[[], T]) -> T:
        """Repeat a step for as long as Redis is away: an outage is not an agent's failure, and must waste no work."""
        return persist(step, math.inf, give_up=lambda: self.is_stopping)
