"""Renews an episode's lease, and knows until when the episode is safe to run.

The lease ends by Redis's clock, which a host that is cut off cannot ask. So the host keeps an earlier deadline of its
own, `safe_until`, and a command is killed by then. That is why two episodes of one agent never run a command at once.
"""

import threading
from collections.abc import Callable
from time import monotonic
from typing import Literal, Self

from wakeline.errors import WakelineError
from wakeline.store import Store, leases

_RENEWALS_PER_LEASE = 10
_SAFE_SHARE = 0.8  # the rest of the lease is the margin in which the command dies


class LeaseRenewer:
    """Renews a lease from a thread of its own, for the length of a `with` block."""

    safe_until: float
    """The time on the monotonic clock until which the lease is certainly held."""
    on_renewal: Callable[[float], None]
    """Called with each new `safe_until`, from the renewing thread."""

    def __init__(self, store: Store, claim: leases.Claim, asked_at: float) -> None:
        """`asked_at` is the monotonic time just before the claim was sent."""
        self._store = store
        self._claim = claim
        self._lease_seconds = claim.length / 1000
        self._episode_ended = threading.Event()
        self._status: Literal["held", "lost", "killed"] = "held"
        self.safe_until = self._deadline_from(asked_at)
        self.on_renewal = lambda safe_until: None

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._episode_ended.set()

    @property
    def lost(self) -> bool:
        """Whether the lease has ended, or may have."""
        return self._status == "lost" or monotonic() > self.safe_until

    @property
    def kill_requested(self) -> bool:
        """Whether `wakeline pause --kill` wants the episode stopped. The lease is still held meanwhile."""
        return self._status == "killed"

    def _keep_renewing(self) -> None:
        interval = self._lease_seconds / _RENEWALS_PER_LEASE
        while self._status != "lost" and not self._episode_ended.wait(interval):
            self._renew()

    def _renew(self) -> None:
        asked_at = monotonic()
        try:
            self._status = leases.renew(self._store, self._claim)
        except WakelineError:
            return  # the next try may still be in time
        # A reply that comes after the deadline does not move it: the watchdog has already killed the command.
        if not self.lost:
            self.safe_until = self._deadline_from(asked_at)
            self.on_renewal(self.safe_until)

    def _deadline_from(self, asked_at: float) -> float:
        # Count from the request and not from the reply, which may be slow: Redis cannot have begun any earlier.
        return asked_at + self._lease_seconds * _SAFE_SHARE
