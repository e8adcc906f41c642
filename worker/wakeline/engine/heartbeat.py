"""Calls an outside monitor while the worker is taking turns, so that its death is noticed."""

import threading
from time import monotonic

import structlog

log = structlog.get_logger()

_EVERY = 60


class Heartbeat:
    def __init__(self, url: str | None) -> None:
        self._url = url
        self._next = 0.0

    def beat(self) -> None:
        if self._url and monotonic() >= self._next:
            self._next = monotonic() + _EVERY
            threading.Thread(target=_call, args=(self._url,), daemon=True).start()


def _call(url: str) -> None:
    import httpx  # slow to import, and most workers never need it

    try:
        httpx.get(url, timeout=10).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        log.warning("heartbeat_url failed", error=type(error).__name__)  # its text would show the secret URL
