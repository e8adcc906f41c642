"""Renews an episode's lease, and says when the episode must stop."""

import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Self

from wakeline.errors import WakelineError
from wakeline.store import leases
from wakeline.store.redis.link import Store

_RENEWALS_PER_LEASE = 10
_SAFE_SHARE = 0.8  # the rest of the lease is the margin in which the command dies


class LeaseRenewer:
    def __init__(self, store: Store, claim: leases.Claim, asked_at: float, shutdown: threading.Event) -> None:
        """`asked_at` is from before the claim was sent, so the lease cannot have begun earlier."""
        self._store = store
        self._claim = claim
        self._shutdown = shutdown
        self._length = claim.length / 1000
        self._done = threading.Event()
        self._answer = "held"
        self.safe_until = asked_at + self._length * _SAFE_SHARE  # by the monotonic clock
        self.on_renewal: Callable[[float], None] = lambda _: None

    def __enter__(self) -> Self:
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    @property
    def lost(self) -> bool:
        return self._answer == "lost" or monotonic() > self.safe_until

    @property
    def stop_reason(self) -> str | None:
        if self._answer == "killed":
            return "It was stopped by `wakeline pause --kill`."
        return "Its trigger was shut down." if self._shutdown.is_set() else None

    def _renew(self) -> None:
        while self._answer != "lost" and not self._done.wait(self._length / _RENEWALS_PER_LEASE):
            asked_at = monotonic()
            with suppress(WakelineError):  # the next try may still be in time
                self._answer = leases.renew(self._store, self._claim)
                if not self.lost:
                    self.safe_until = asked_at + self._length * _SAFE_SHARE
                    self.on_renewal(self.safe_until)
