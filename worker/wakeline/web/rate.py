"""A token bucket for each bearer token."""

from collections.abc import Callable
from time import monotonic

_BURST_SECONDS = 5


class RateLimiter:
    def __init__(self, per_second: float, clock: Callable[[], float] = monotonic) -> None:
        self._interval = 1 / per_second
        self._clock = clock
        self._used_until: dict[str, float] = {}

    def reserve(self, key: str, patience: float) -> float:
        """Return how long this request must wait. One that would wait longer than `patience` takes no place."""
        now = self._clock()
        used_until = max(self._used_until.get(key, now), now)
        delay = max(used_until - now - _BURST_SECONDS, 0)
        if delay <= patience:
            self._used_until[key] = used_until + self._interval
        return delay
