"""Renews an episode's lease, and knows until when the episode is safe to run.

The lease ends by Redis's clock, which a host that is cut off cannot ask. So the host keeps an earlier deadline of its
own, `safe_until`. Past it the lease is *in doubt*: another host may have started the agent, or the machine may only
have slept. The command is suspended until a renewal says which. If a later episode was claimed, the lease is *lost*
and the command is killed. If not, the lease is held again and the command goes on.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from wakeline.clock import uptime
from wakeline.errors import WakelineError
from wakeline.store import Store, leases

_RENEWALS_PER_LEASE = 10
_SAFE_SHARE = 0.8  # the rest of the lease is the margin in which the command is suspended
_TICK = 0.1  # a timed wait does not count the machine's sleep, so none is long


class LeaseRenewer:
    """Renews a lease from a thread of its own, for the length of a `with` block."""

    on_renewal: Callable[[float], None]
    """Called with each new `safe_until`, from the renewing thread."""

    def __init__(self, store: Store, claim: leases.Claim, asked_at: float) -> None:
        """`asked_at` is the `uptime` just before the claim was sent."""
        self._store = store
        self._claim = claim
        self._lease_seconds = claim.length / 1000
        self._episode_ended = threading.Event()
        self._status: leases.Renewal = "held"
        self._renewed_at = asked_at
        self.on_renewal = lambda safe_until: None

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_renewing, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._episode_ended.set()

    @property
    def safe_until(self) -> float:
        """The `uptime` until which the lease is certainly held."""
        return self._renewed_at + self._lease_seconds * _SAFE_SHARE

    @property
    def in_doubt(self) -> bool:
        """Whether the lease may have run out."""
        return uptime() > self.safe_until

    @property
    def lost(self) -> bool:
        """Whether a later episode has claimed the lease."""
        return self._status == "lost"

    @property
    def kill_requested(self) -> bool:
        """Whether `wakeline pause --kill` wants the episode stopped. The lease is still held meanwhile."""
        return self._status == "killed"

    def _keep_renewing(self) -> None:
        while not (self.lost or self._episode_ended.wait(_TICK)):
            if uptime() - self._renewed_at >= self._lease_seconds / _RENEWALS_PER_LEASE:
                with suppress(WakelineError):  # it is tried again at the next tick
                    self._renew()

    def _renew(self) -> None:
        # Count from the request and not from the reply, which may be slow: Redis cannot have begun any earlier.
        asked_at = uptime()
        self._status = leases.renew(self._store, self._claim)
        if not self.lost:
            self._renewed_at = asked_at
            self.on_renewal(self.safe_until)
