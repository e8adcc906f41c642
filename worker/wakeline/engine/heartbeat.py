"""Tells an outside monitor that all is well, so that it can raise the alarm when Wakeline itself cannot."""

import threading
from time import monotonic

import structlog

from wakeline.errors import WakelineError
from wakeline.rules.pacing.schedule import cannot_reach_operator
from wakeline.rules.policy import Policy
from wakeline.store import Store, agents

log = structlog.get_logger()

_EVERY = 60


class Heartbeat:
    """It beats only while the worker takes turns and the operator's trigger works."""

    def __init__(self, store: Store, url: str | None) -> None:
        self._store = store
        self._url = url
        self._next = 0.0

    def beat(self, policy: Policy) -> None:
        if self._url and monotonic() >= self._next:
            self._next = monotonic() + _EVERY
            threading.Thread(target=call_if_well, args=(self._store, policy, self._url), daemon=True).start()


def call_if_well(store: Store, policy: Policy, url: str) -> None:
    import httpx  # slow to import, and most workers never need it

    try:
        (operator,) = agents.states(store, [policy.roster.operator])
        if cannot_reach_operator(policy, *operator):
            log.warning("heartbeat_url is not called, since the operator cannot be reached")
        else:
            httpx.get(url, timeout=10).raise_for_status()
    except (WakelineError, httpx.HTTPError, httpx.InvalidURL) as error:
        log.warning("heartbeat_url failed", error=type(error).__name__)  # its text would show the secret URL
