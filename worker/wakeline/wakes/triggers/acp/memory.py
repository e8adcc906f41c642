"""Which conversation an episode goes on with, and what a new one must be told."""

from wakeline.digests import recap
from wakeline.rules.records import Approval, HistoryEntry, Task
from wakeline.store import approvals, conversations, meta
from wakeline.store import tasks as task_store
from wakeline.store.conversations import Conversation
from wakeline.timestamps import ms
from wakeline.wakes.triggers.base import RunningEpisode

_MOST_TASKS = 20
_HISTORY_READ = 60
_USES_REMEMBERED = 100


class Memory:
    """Its methods block, and wait out an outage of Redis."""

    def __init__(self, episode: RunningEpisode) -> None:
        self._episode = episode
        self._store = episode.swarm.store
        self._given = episode.tasks_given
        self.conversation = episode.outwait(lambda: conversations.read(self._store, episode.agent))
        self.tasks_worked = self.tasks_in_hand()

    def session_to_resume(self) -> str:
        """Return its id, or nothing if the conversation is over."""
        episode, conversation = self._episode, self.conversation
        rested_for = episode.claim.started_at - conversation.woken_at
        if rested_for < ms(episode.swarm.settings.timing.keep_conversation) or self._has_unfinished_business():
            return conversation.session_id
        return ""

    def begin(self, session_id: str, *, is_resumed: bool) -> str:
        """Note the session at once, so that even a crash keeps it. Returns what a new one must be told first."""
        older_task_ids = [] if is_resumed else self._older_tasks()
        if not is_resumed:
            self.conversation = Conversation(session_id, approvals_used=self.conversation.approvals_used)
        self.conversation.task_ids = self._open_ids()
        in_digest = {ping.id for ping in self._episode.digest.pings}
        for approval in self._approvals():
            if approval.answer_id in in_digest:
                self._note_standing(approval)
        self.save()
        return self._episode.outwait(lambda: self._recap(older_task_ids))

    def note_used(self, approval: Approval) -> None:
        used = [*self.conversation.approvals_used, approval.request.id]
        self.conversation.approvals_used = used[-_USES_REMEMBERED:]
        self._note_standing(approval)

    def save(self) -> None:
        def write() -> None:
            self.conversation.woken_at = meta.now(self._store)
            conversations.write(self._store, self._episode.agent, self.conversation)

        if not self._episode.lease.lost:  # the conversation is a later episode's by now
            self._episode.outwait(write)

    def tasks_in_hand(self) -> list[str]:
        """Return the open tasks that the episode was woken for. If there are none, any of the agent's may be meant."""
        open_ids = self._open_ids()
        return [task_id for task_id in self._given if task_id in open_ids] or open_ids[:_MOST_TASKS]

    def _note_standing(self, approval: Approval) -> None:
        if approval.verdict == "allowed-again" and approval.request.fingerprint not in self.conversation.allowed:
            self.conversation.allowed.append(approval.request.fingerprint)

    def _has_unfinished_business(self) -> bool:
        is_answered = any(ping.kind == "approval" for ping in self._episode.digest.pings)
        return bool(self._older_tasks()) or is_answered or any(each.verdict is None for each in self._approvals())

    def _older_tasks(self) -> list[str]:
        """Return the agent's open tasks, without those that it is only now hearing of."""
        pings = self._episode.digest.pings
        new = {ping.task.id for ping in pings if ping.task and ping.kind == "assigned"} - {*self.conversation.task_ids}
        return [task_id for task_id in self._open_ids() if task_id not in new]

    def _recap(self, task_ids: list[str]) -> str:
        nearest = sorted(task_ids, key=lambda task_id: task_id not in self._given)[:_MOST_TASKS]
        found = filter(None, task_store.find(self._store, nearest))
        return recap.render([(task, self._history(task)) for task in found])

    def _history(self, task: Task) -> list[HistoryEntry]:
        indexes = (0, *range(max(task.entries - _HISTORY_READ, 1), task.entries))
        return list(filter(None, task_store.history(self._store, [(task.id, index) for index in indexes])))

    def _open_ids(self) -> list[str]:
        return self._episode.outwait(lambda: task_store.open_ids(self._store, self._episode.agent, 1_000))

    def _approvals(self) -> list[Approval]:
        return self._episode.outwait(lambda: approvals.of_agent(self._store, self._episode.agent))
