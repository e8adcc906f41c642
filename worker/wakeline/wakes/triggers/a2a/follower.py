"""Follows one remote task until it ends.

The agent's own record of the task is the truth, and its stream only a doorbell. So a stream that breaks, an event that
is missed and a restart all cost only time, and an agent that cannot stream needs nothing different.
"""

import asyncio
from contextlib import suppress

from wakeline.client import tasks
from wakeline.client.remote.events import Event
from wakeline.client.remote.reports import Reporter
from wakeline.errors import WakelineError
from wakeline.logs import log_bug
from wakeline.rules.inputs import RemoteNews
from wakeline.rules.parse import a2a
from wakeline.store.remote_tasks import Change, Errand, RemoteTask
from wakeline.text import cite
from wakeline.timestamps import ms
from wakeline.wakes.triggers.a2a.connection import Connection
from wakeline.wakes.triggers.a2a.errors import RemoteError, TooLarge
from wakeline_contracts.states import ACTIVE, TERMINAL

_FIRST_GAP = 0.1
_GROWTH = 1.3
_FAILURES_WORTH_TELLING = 6  # in a row, which takes about 6 s
_MISSES_WORTH_TELLING = 4  # in a row
_LOOKS_PER_SILENCE = 8


class Follower:
    trouble: str | None = None
    """Why the task cannot be followed at present."""
    has_reached_it = False

    def __init__(self, reporter: Reporter, connection: Connection, streams: asyncio.Semaphore, remote_id: str) -> None:
        """It streams only if it gets one of `streams`."""
        self._reporter = reporter
        self._connection = connection
        self._streams = streams
        self._remote_id = remote_id
        self._bell = asyncio.Event()
        self._stream: asyncio.Task[None] | None = None
        self._stream_error = ""
        self._state: str | None = None
        self._gap = _FIRST_GAP
        self._failures = 0
        self._misses = 0

    def ring(self) -> None:
        self._gap = _FIRST_GAP
        self._bell.set()

    async def run(self, *, is_called_off: bool) -> None:
        """Follow the task, or cancel it, for as long as that takes."""
        try:
            while not await self._try(is_called_off):
                timing = self._reporter.swarm.settings.timing
                longest = min(timing.remote_poll, timing.silent_task / _LOOKS_PER_SILENCE)
                is_streaming = self._stream is not None and not self._stream.done() and not self._failures
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._bell.wait(), longest if is_streaming else min(self._gap, longest))
                self._gap = min(self._gap * _GROWTH, longest)
        finally:
            if self._stream:
                self._stream.cancel()

    async def _try(self, is_called_off: bool) -> bool:
        """Return whether there is nothing left to follow."""
        self._bell.clear()
        try:
            change = await asyncio.to_thread(self._reporter.change, self._remote_id)
            remote = change.found
            if remote is None or remote.mode != "followed":
                return True
            await (self._cancel if is_called_off else self._look)(change, remote)
            self._failures, self.trouble, self.has_reached_it = 0, None, True
            if not await asyncio.to_thread(change.apply, remote):  # what was seen may be older than what was reported
                self.ring()
                return False
            return remote.mode != "followed"
        except RemoteError as error:
            self._note_failure(error)
        except WakelineError:  # the other parts say that Redis is away
            pass
        except Exception as error:
            log_bug(self._reporter.agent, error)
            self._note_failure(RemoteError("unknown", f"Wakeline met an internal error: {type(error).__name__}."))
        return False

    async def _look(self, change: Change, remote: RemoteTask) -> None:
        try:
            event = await self._connection.get(remote.id)
        except TooLarge as error:  # it would only be fetched again at every look
            cause = f"{error.sentence} The agent has it as task {cite(remote.id)}."
            change.tell(self._reporter.agent, RemoteNews("too-large", remote.errand.task_id, cause))
            remote.mode = "ended"
            return
        except RemoteError as error:
            if error.kind != "lost":
                raise
            self._note_loss(change, remote, error)
            return
        if event.status and event.status.state == "failed" and not event.status.text:
            event.status.text = self._stream_error  # the SDK tells only its streams why an executor raised
        await asyncio.to_thread(report_snapshot, self._reporter, change, remote, event)
        if event.status and event.status.state in ACTIVE:
            self._reporter.note_life(change, remote)
        self._state, self._misses, remote.is_lost = remote.state, 0, False

        has_stream = self._stream is not None and not self._stream.done()
        may_stream = self._connection.can_stream and not (has_stream or self._streams.locked())
        if may_stream and (remote.state in ACTIVE or remote.is_answered):
            self._stream = asyncio.create_task(self._listen())

    def _note_loss(self, change: Change, remote: RemoteTask, error: RemoteError) -> None:
        """It is still looked for, since one replica of several may not know it."""
        self._misses += 1
        if self._misses < _MISSES_WORTH_TELLING:
            self._gap = _FIRST_GAP
            return
        if remote.is_lost or change.now - remote.lost_at < ms(self._reporter.swarm.settings.timing.silent_task):
            return
        change.tell(self._reporter.agent, RemoteNews("lost", remote.errand.task_id, error.cause))
        remote.is_lost, remote.lost_at = True, change.now
        if remote.errand.task_id is None:  # nobody could call it off
            remote.mode = "ended"

    async def _cancel(self, change: Change, remote: RemoteTask) -> None:
        remote.mode = "ended"
        try:
            await self._connection.cancel(remote.id)
            return
        except RemoteError as error:
            if error.kind == "lost":
                return
            if error.kind != "refused":
                raise
            refusal = error
        with suppress(RemoteError):
            event = await self._connection.get(remote.id)
            if event.status and event.status.state in TERMINAL:
                if event.status.state == "completed":
                    await asyncio.to_thread(self._keep_late_result, change, remote, event)
                return
        news = RemoteNews("not-canceled", remote.errand.task_id, self._reporter.mask(refusal.cause))
        change.tell(self._reporter.agent, news)

    def _keep_late_result(self, change: Change, remote: RemoteTask, event: Event) -> None:
        """The task's history keeps it. But if the agent has the task anew, it must not end that work."""
        task = tasks.find(self._reporter.swarm.store, remote.errand.task_id or "")
        if task and task.state not in TERMINAL and task.assignee == self._reporter.agent:
            remote.errand = Errand(None, remote.errand.asker, is_quiet=True)
        report_snapshot(self._reporter, change, remote, event)

    async def _listen(self) -> None:
        has_heard = False
        async with self._streams:
            try:
                async for state in self._connection.states(self._remote_id):
                    has_heard = True
                    if state != self._state:
                        self._bell.set()
            except RemoteError as error:
                if error.kind == "refused" and has_heard:
                    self._stream_error = error.words
        await asyncio.sleep(
            0 if self._bell.is_set() else self._gap
        )  # a stream that always breaks is no quicker than polling
        self._bell.set()

    def _note_failure(self, error: RemoteError) -> None:
        self._connection.forget_card()
        self._failures += 1
        self._gap = max(_FIRST_GAP * 2 ** min(self._failures, 16), error.retry_after or 0)
        if error.kind == "signed-out" or self._failures >= _FAILURES_WORTH_TELLING:
            self.trouble = self._reporter.mask(error.cause)


def report_snapshot(reporter: Reporter, change: Change, remote: RemoteTask, event: Event) -> None:
    """Report a whole task as the agent has just given it, or the message that it gave in place of one."""
    if status := event.status or event.message:
        result = a2a.result_text([(artifact.name, artifact.text) for artifact in event.artifacts])
        reporter.report(change, remote, status, result, was_asked_for=True)
