"""An episode of an A2A agent: each waking ping becomes one message, and is acknowledged once the agent has that.

A send is noted in Redis before it goes. The note is removed in the same write that stores the remote task and
acknowledges the ping. So a note that is still there at the next attempt means that nobody knows whether the message
arrived. It is sent again under the same id, and the operator is told.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from uuid import NAMESPACE_URL, uuid5

from msgspec.structs import replace

from wakeline import defaults
from wakeline.client import tasks
from wakeline.client.remote.events import Event
from wakeline.client.remote.reports import NO_TASK, Reporter
from wakeline.rules.inputs import RemoteNews
from wakeline.store import meta, queues, remote_tasks
from wakeline.store.remote_tasks import Change, Errand, RemoteTask, Send, hash_of
from wakeline.text import cite
from wakeline.timestamps import Milliseconds, ms
from wakeline.wakes.triggers.a2a import messages
from wakeline.wakes.triggers.a2a.connection import Connection
from wakeline.wakes.triggers.a2a.errors import RemoteError
from wakeline.wakes.triggers.a2a.follower import report_snapshot
from wakeline.wakes.triggers.a2a.messages import Parts
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode
from wakeline_contracts.digest import QueuedPing
from wakeline_contracts.states import TERMINAL, WAITING

_SENDS_AT_ONCE = 8
_STOP_CHECK = 0.1
_POLLS_TO_GO_ON = 4
_ERRORS_TOLD = 5
_ABOUT_ONE_MESSAGE = ("refused", "lost", "unknown")
_NOTE_KEPT = ms(defaults.DAY)  # after its ping has gone, in case the agent pushes the task that it made
_TOO_LATE = "Your answer to task {task} was not passed on: the task had already gone on without it."


class Sending:
    def __init__(self, episode: RunningEpisode, url: str, timeout: float) -> None:
        self._episode = episode
        self._store = episode.swarm.store
        self._agent = episode.outwait(lambda: episode.agent)
        self._connection = Connection(self._agent, url)
        self._reporter = Reporter(episode.swarm, self._agent, episode.swarm.settings.mask().text)
        self._timeout = timeout
        self._room = asyncio.Semaphore(_SENDS_AT_ONCE)
        self._asides = [ping for ping in episode.digest.pings if messages.purpose_of(ping) == "aside"]
        self._unconfirmed: dict[str, Send] = {}
        self._errors: list[RemoteError] = []
        self._refused: list[str] = []  # ping ids

    async def run(self) -> EpisodeResult:
        episode = self._episode
        async with self._connection:
            work = asyncio.create_task(self._send_all())
            while not (await asyncio.wait([work], timeout=_STOP_CHECK))[0]:
                has_no_time = time.monotonic() > episode.shutdown.kill_at
                if has_no_time or episode.lease.kill_requested or episode.lease.lost:
                    work.cancel()
            if work.cancelled():
                return EpisodeResult("stopped", episode.stop_request or "Its lease could not be renewed.")
            is_whole = work.result()
        if self._errors:
            return self._failure()
        if not is_whole:
            return EpisodeResult("stopped", episode.stop_request or "Its lease could not be renewed.")
        return EpisodeResult("succeeded", left_queued=[ping.id for ping in self._asides])

    async def _send_all(self) -> bool:
        """One task's pings go in order, and so does mail. Returns whether all were tried."""
        try:
            await self._connection.open()
        except RemoteError as error:
            self._errors.append(error)
            return False
        self._unconfirmed = self._episode.outwait(self._read_unconfirmed)
        lines: dict[str | None, list[QueuedPing]] = defaultdict(list)
        for ping in self._episode.digest.pings:
            if messages.purpose_of(ping) not in ("aside", "nothing"):
                lines[messages.errand_of(ping).task_id].append(ping)
        return all(await asyncio.gather(*map(self._send_in_order, lines.values())))

    async def _send_in_order(self, pings: list[QueuedPing]) -> bool:
        episode = self._episode
        async with self._room:
            for ping in pings:
                # An error about one message keeps back no other. Any other error would only be met again.
                is_down = any(error.kind not in _ABOUT_ONE_MESSAGE for error in self._errors)
                if is_down or episode.stop_request or episode.lease.in_doubt:
                    return False
                try:
                    if episode.outwait(partial(self._is_queued, ping)):
                        await self._deliver(ping)
                except RemoteError as error:
                    about = f"task {cite(ping.task.id)}" if ping.task else f"message {cite(ping.message_id)}"
                    error.words = f"{error.words}\n{_advice(error, about)}".strip()
                    self._errors.append(error)
                    if error.kind in ("refused", "lost"):
                        self._refused.append(ping.id)
                    episode.log.write("stderr", f"{self._reporter.mask(error.cause)}\n")
        return True

    async def _deliver(self, ping: QueuedPing) -> None:
        purpose = messages.purpose_of(ping)
        remote = self._episode.outwait(lambda: self._remote_task_of(ping))
        if purpose == "ending":
            self._episode.outwait(lambda: self._call_off(ping, remote))
            return
        if purpose == "answer" and remote:
            await self._answer(ping, remote.id)
            return
        fields: dict[str, object] = {}
        if purpose == "mail":
            parts = messages.for_mail(ping)
            # It names no task of the agent's, since that would answer the task's question or start its work again.
            replied = str(ping.extra.get("inReplyTo"))
            fields["contextId"] = self._episode.outwait(
                lambda: remote_tasks.context_of(self._store, self._agent, replied)
            )
            if remote:
                fields |= {"contextId": remote.context_id, "referenceTaskIds": [remote.id]}
        else:
            assert ping.task
            parts = messages.for_new_task(ping, self._episode.digest.briefs.get(ping.task.id))
        asides, self._asides = self._asides, []
        send, event = await self._send(ping, parts + messages.for_asides(asides), fields, asides)
        self._episode.outwait(lambda: self._confirm(send, event, reports_before=0))

    async def _answer(self, ping: QueuedPing, remote_id: str) -> None:
        """An answer is for the question that was read. The agent may have gone on since, or have it already."""
        remote = await self._look(remote_id)
        is_the_same_question = remote.reported_at <= ms(ping.at.timestamp()) and not remote.is_answered
        if remote.state not in WAITING or not is_the_same_question:
            self._episode.outwait(lambda: self._pass_over(ping, remote_id))
            return
        fields: dict[str, object] = {"taskId": remote.id, "contextId": remote.context_id}
        send, event = await self._send(ping, messages.for_answer(ping, to_a_form=remote.has_data), fields, [])
        if event.message:  # its task is as it was, so this is only a word for whoever answered
            send = replace(send, errand=Errand(None, ping.origin, ping.message_id))
            self._episode.outwait(lambda: self._amend(remote_id, _reopen))
        self._episode.outwait(lambda: self._confirm(send, event, reports_before=remote.reports))

    async def _look(self, remote_id: str) -> RemoteTask:
        while True:
            change = self._episode.outwait(lambda: self._reporter.change(remote_id))
            remote = change.found
            assert remote
            _follow(change, remote)
            event = await self._connection.get(remote_id)
            if remote.mode == "followed":
                report_snapshot(self._reporter, change, remote, event)
            if self._episode.outwait(partial(change.apply, remote)):
                return remote

    async def _send(
        self, ping: QueuedPing, parts: Parts, fields: dict[str, object], asides: list[QueuedPing]
    ) -> tuple[Send, Event]:
        episode, message_id = self._episode, self._message_id(ping)
        now, earlier = episode.outwait(lambda: meta.now(self._store)), self._unconfirmed.get(message_id)
        ping_ids = [each.id for each in (ping, *asides)]
        send = Send(message_id, messages.errand_of(ping), ping_ids, now, now + ms(self._timeout), earlier is not None)
        if earlier and not earlier.is_told:
            self._tell_unconfirmed(send, "Its trigger host stopped before the agent had replied.")
        self._note(send)
        episode.log.write("prompt", f"{messages.as_text(parts)}\n\n")

        origin = {"from": ping.origin, "taskId": ping.task.id if ping.task else None}
        message = {"messageId": message_id, "role": "ROLE_USER", "parts": parts, "metadata": {"wakeline": origin}}
        try:
            return send, await self._connection.send(message | fields, self._timeout)
        except RemoteError as error:
            if error.kind == "unknown" and not send.is_told:
                self._tell_unconfirmed(send, error.cause)
            if error.kind == "unknown" or earlier:
                self._note(replace(send, until=send.until if error.kind == "unknown" else now, is_told=True))
            else:
                episode.outwait(lambda: remote_tasks.forget_send(self._store, self._agent, message_id))
            raise

    def _confirm(self, send: Send, event: Event, reports_before: int) -> None:
        """Store the task that the reply names, and report its state unless someone has reported a later one."""
        remote_id = event.remote_id if event.remote_id and not event.message else NO_TASK + send.message_id
        while True:
            change = self._reporter.change(remote_id)
            remote = change.found
            is_another_errands = remote is not None and _has_ended(remote) and remote.errand != send.errand
            if remote is None or remote.mode == "held-back" or is_another_errands:
                if remote:
                    change.forget_artifacts(remote)
                name = remote.agent if remote else self._agent
                remote = RemoteTask(name, remote_id, "followed", replace(send.errand), send.began_at, event.context_id)
                remote.state = self._state_of(send.errand)
            if remote.reports == reports_before or (event.message and not remote.reports):
                remote.is_answered = remote.state in WAITING
                remote.ask_again_at = change.now + self._time_to_go_on(remote)
                report_snapshot(self._reporter, change, remote, event)
            remote.rings += 1
            change.confirm(self._agent, send)
            if change.apply(remote):
                break
        said = "replied" if event.message else f"has it as task {cite(remote_id)}, which is {remote.state}"
        self._episode.log.write("stdout", f"The agent {said}.\n")

    def _time_to_go_on(self, remote: RemoteTask) -> Milliseconds:
        """Return how long an answered task may show the same question. With no time on it, that may be a new asking."""
        timing = self._episode.swarm.settings.timing
        return ms(timing.silent_task / 2 if remote.stamp else timing.remote_poll * _POLLS_TO_GO_ON)

    def _call_off(self, ping: QueuedPing, remote: RemoteTask | None) -> None:
        """A task that is followed is canceled from there, so one that was only pushed must now be followed."""
        if remote:
            self._amend(remote.id, _follow_if_open)
        queues.acknowledge(self._store, self._agent, [ping.id])

    def _amend(self, remote_id: str, amend: Callable[[Change, RemoteTask], None]) -> None:
        while True:
            change = self._reporter.change(remote_id)
            assert change.found
            amend(change, change.found)
            if change.apply(change.found):
                return

    def _pass_over(self, ping: QueuedPing, remote_id: str) -> None:
        assert ping.task
        task_id, message_id = ping.task.id, self._message_id(ping)

        def confirm(change: Change, remote: RemoteTask) -> None:
            change.confirm(self._agent, Send(message_id, remote.errand, [ping.id], change.now, change.now))
            if message_id not in self._unconfirmed:  # or it is this very answer that moved the task on
                to_answerer = replace(remote, errand=Errand(task_id, ping.origin, ping.message_id))
                words = _TOO_LATE.format(task=cite(task_id))
                self._reporter.reply(change, to_answerer, f"a2a-{hash_of(message_id)}", words)

        self._amend(remote_id, confirm)

    def _remote_task_of(self, ping: QueuedPing) -> RemoteTask | None:
        if ping.task is None or ping.task.assignee != ping.to or ping.kind == "assigned":
            return None
        task = tasks.find(self._store, ping.task.id)
        if task and task.remote:
            change = self._reporter.change(task.remote.task_id)
            if change.found or not task.remote.task_id:
                return change.found
            # The record of a pushed task has expired, but the agent may have the task yet.
            errand = Errand(task.id, task.originator)
            remote = RemoteTask(self._agent, task.remote.task_id, "pushed", errand, change.now, task.remote.context_id)
            change.apply(remote)
            return remote
        # The worker may not have handled the first report yet.
        own = [each for each in remote_tasks.followed(self._store) if each.errand.task_id == ping.task.id]
        return next((each for each in reversed(own) if self._episode.swarm.spelling(each.agent) == self._agent), None)

    def _state_of(self, errand: Errand) -> str | None:
        task = tasks.find(self._store, errand.task_id) if errand.task_id else None
        return task.state if task else None

    def _read_unconfirmed(self) -> dict[str, Send]:
        sends, now = remote_tasks.sends(self._store, self._agent), meta.now(self._store)
        for send in sends.values():
            if send.until + _NOTE_KEPT < now and not queues.pings(self._store, self._agent, send.ping_ids[:1])[0]:
                remote_tasks.forget_send(self._store, self._agent, send.message_id)
        return sends

    def _is_queued(self, ping: QueuedPing) -> bool:
        """Its task may have been canceled while earlier pings were sent."""
        return bool(queues.pings(self._store, self._agent, [ping.id])[0])

    def _message_id(self, ping: QueuedPing) -> str:
        return str(uuid5(NAMESPACE_URL, f"wakeline:{self._episode.swarm.name}:{ping.id}:{ping.message_id}"))

    def _note(self, send: Send) -> None:
        lifetime = ms(self._episode.swarm.settings.timing.keep_tasks)
        self._episode.outwait(lambda: remote_tasks.note_send(self._store, self._agent, send, lifetime))

    def _tell_unconfirmed(self, send: Send, cause: str) -> None:
        news = RemoteNews("unconfirmed", send.errand.task_id, self._reporter.mask(cause))
        self._episode.outwait(lambda: remote_tasks.tell(self._store, self._agent, news))

    def _failure(self) -> EpisodeResult:
        """An error that concerns the whole agent decides."""
        error = min(self._errors, key=lambda error: (error.kind in _ABOUT_ONE_MESSAGE, error.kind == "unknown"))
        if error.kind == "unreachable":
            return EpisodeResult("cannot-start", error.sentence)
        if error.kind == "signed-out":
            return EpisodeResult("signed-out", error.sentence)
        if error.kind == "later":
            resets_at = meta.now(self._store) + ms(error.retry_after) if error.retry_after else None
            return EpisodeResult("later", error.sentence, limit_resets_at=resets_at)
        others = [each.cause for each in self._errors if each is not error]
        words = self._reporter.mask("\n".join([error.words, *sorted(others)[-_ERRORS_TOLD:]]))
        return EpisodeResult("failed", error.sentence, output=words, refused=self._refused)


def _follow(change: Change, remote: RemoteTask) -> None:
    if remote.mode == "pushed":
        remote.mode = "followed"
        change.forget_artifacts(remote)


def _follow_if_open(change: Change, remote: RemoteTask) -> None:
    if not _has_ended(remote):
        _follow(change, remote)


def _reopen(change: Change, remote: RemoteTask) -> None:
    """Have the next look report the question again, unless the task has gone on."""
    remote.is_answered, remote.ask_again_at = remote.state in WAITING, change.now
    remote.rings += 1


def _has_ended(remote: RemoteTask) -> bool:
    return remote.mode == "ended" or remote.state in TERMINAL


def _advice(error: RemoteError, about: str) -> str:
    if error.kind == "lost":
        return f"That is {about}. To start it afresh, `wakeline cancel` it and then `wakeline retry` it."
    return f"That was for {about}."
