"""Decides when a running program must be stopped, and gives it time to save."""

from time import monotonic, sleep
from typing import Self

from wakeline.timestamps import ms, span
from wakeline.wakes.calling_off import CallingOff
from wakeline.wakes.processes.watched import WatchedCommand
from wakeline.wakes.shutdown import SHORT_GRACE
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode

_LONGEST_CHECK = 1.0  # a longer one means that this process was frozen


class Supervisor:
    """Use it in a `with` block, and ask it for an `interruption` several times a second."""

    def __init__(self, episode: RunningEpisode, command: WatchedCommand, timeout: float) -> None:
        self._episode = episode
        self._command = command
        self._timeout = timeout
        self._calling_off = CallingOff(episode.swarm, episode.claim, episode.digest)
        self._has_run = 0.0
        self._checked_at = monotonic()
        self._asked_to_stop_at: float | None = None

    def __enter__(self) -> Self:
        self._calling_off.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._calling_off.__exit__()

    def interruption(self, *, is_waiting: bool = False) -> EpisodeResult | None:
        """Return the result that says why it must be stopped, if it must. Time that it `is_waiting` does not count."""
        episode = self._episode
        if not (is_waiting or episode.lease.in_doubt):  # in doubt, it is suspended
            self._has_run += min(monotonic() - self._checked_at, _LONGEST_CHECK)
        self._checked_at = monotonic()

        if episode.lease.lost:
            return EpisodeResult("failed", "Its lease ran out, and a later episode has started.")
        if not self._command.is_watched:  # nothing would suspend it, or let it go on
            return EpisodeResult("failed", "Its watchdog process died.")
        if request := episode.stop_request or self._calling_off.reason:
            return EpisodeResult("stopped", request)
        if self._has_run > self._timeout:
            return EpisodeResult("failed", f"It ran past {span(ms(self._timeout))}, its timeout.", timed_out=True)
        return None

    def has_grace(self) -> bool:
        """Whether a program that was asked to stop may still run. Its time begins with the first call."""
        shutdown = self._episode.shutdown
        self._asked_to_stop_at = self._asked_to_stop_at or monotonic()
        kill_at = shutdown.kill_at if shutdown.is_stopping else self._asked_to_stop_at + SHORT_GRACE
        return not self._episode.lease.lost and monotonic() < kill_at

    def let_it_save(self) -> bool:
        """Send SIGTERM, and return whether the whole tree exits in time: the program may be only a wrapper."""
        tree, self._asked_to_stop_at = self._command.tree, None
        if self.has_grace():
            tree.ask_to_exit()
        pause = 0.005
        while tree.members():
            if not self.has_grace():
                return False
            self._episode.folder.outbox.watch()
            sleep(pause)
            pause = min(pause * 1.5, 0.1)
        return True
