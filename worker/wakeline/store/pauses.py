"""Pauses. They need no worker, so they hold even behind a backlog."""

from wakeline.store import Store, intake
from wakeline.timestamps import Milliseconds, Timestamp

FOR_EVER: Milliseconds = 100 * 365 * 86_400_000


def pause(store: Store, who: str, length: Milliseconds, *, kill: bool) -> Timestamp:
    """Pause an agent, or EVERYONE. Returns when the pause ends."""
    until: Timestamp = store.run("pause", who, length, int(kill))
    return until


def resume(store: Store, who: str) -> bool:
    """End a pause, and have the worker lift one agent's limits. Returns whether a pause of all still covers it."""
    return bool(store.run("resume", who, intake.control_for("resume", who)))


def paused(store: Store) -> list[str]:
    """Return the agents under a pause of their own, and EVERYONE if all are paused."""
    return sorted(who.decode() for who in store.run("paused"))
