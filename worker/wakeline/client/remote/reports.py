"""Turns the states of a remote task into its agent's reports."""

from collections.abc import Callable
from typing import Any

import msgspec
from pydantic.alias_generators import to_camel

from wakeline.client import tasks
from wakeline.client.swarm import Swarm
from wakeline.rules.inputs import Control, RemoteNews
from wakeline.rules.parse.a2a import WITHOUT_A_WORD
from wakeline.rules.parse.labels import labelled_values
from wakeline.rules.records import RemoteIds
from wakeline.store.remote_tasks import Change, RemoteTask, Status, hash_of
from wakeline.text import clip
from wakeline.timestamps import ms
from wakeline_contracts.addresses import canonical
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES, MAX_OPTION_CHARS
from wakeline_contracts.states import ACTIVE, DISTRESS, TERMINAL, WAITING

NO_TASK = "message:"
"""Starts the id of the record for a reply that came as a message."""

LARGEST_RESULT = MAX_ENVELOPE_BYTES * 7 // 8  # as JSON
_LARGEST_QUESTION = MAX_ENVELOPE_BYTES // 32
_LARGEST_METADATA = MAX_ENVELOPE_BYTES // 64
_STATUSES_REMEMBERED = 16
_SIGNS_PER_SILENCE = 4
_LONGEST_NAME = 100
_CUT = "\n\n[The rest is over Wakeline's size limit. The agent has all of it.]"


class Reporter:
    """Speaks for one A2A agent."""

    def __init__(self, swarm: Swarm, agent: str, mask: Callable[[str], str] = str, reply: str | None = None) -> None:
        """With `reply`, the worker hands the receipts over under that token."""
        self.swarm = swarm
        self.agent = agent
        self.mask = mask
        self._reply = reply

    def change(self, remote_id: str) -> Change:
        policy = self.swarm.policy
        former = [canonical(alias) for alias, agent in policy.roster.aliases.items() if agent == self.agent]
        names = [self.agent, *filter(None, former)]
        return Change(self.swarm.store, names, remote_id, ms(policy.timing.keep_tasks))

    def report(
        self, change: Change, remote: RemoteTask, status: Status, result: str, *, was_asked_for: bool = False
    ) -> str | None:
        """Add a status to the change, if it is news, and return the report's message id. `result` is the artifacts."""
        if was_asked_for and remote.is_answered and remote.ask_again_at <= change.now:
            remote.seen = []
        if not is_news(remote, status, was_asked_for=was_asked_for):
            return None
        state = status.state
        if state == "submitted" and remote.state in ("working", *WAITING):  # some servers start each turn so
            state = "working"
        _remember(remote, status, state, change.now)
        errand = remote.errand
        if errand.task_id is None and state in DISTRESS:  # no block is silent, even on the way to a reply
            errand.task_id = self.own_task_id(remote.id)
        if errand.task_id is None and state in ACTIVE:
            return None

        message_id = f"a2a-{hash_of(remote.agent, remote.id, remote.began_at, remote.reports)}"
        if errand.task_id is None:
            words = _joined(status.text, result)
            if state != "completed":
                words, errand.answers_task = f"[{state}] {words}", None  # a refusal answers no question
            self.reply(change, remote, message_id, words)
        else:
            self._send(change, self._move(remote, status, state, result) | {"messageId": message_id}, remote)
        if state in TERMINAL and remote.mode == "followed":
            remote.mode = "ended"
        return message_id

    def reply(self, change: Change, remote: RemoteTask, message_id: str, words: str) -> None:
        """Add mail for whoever waits on the remote task, or else for the operator."""
        errand = remote.errand
        envelope: dict[str, Any] = {
            "messageId": message_id,
            "to": self._asker(remote) or self.swarm.operator,
            "body": self._fitted(words.strip(), LARGEST_RESULT) or "It replied with no words.",
            "inReplyTo": errand.mail_id,
            "wakeSuppressed": errand.is_quiet,
        }
        if errand.answers_task and words.strip():
            envelope["task"] = {"id": errand.answers_task, "state": "working"}
        elif errand.task_id:
            envelope["task"] = {"id": errand.task_id}
        self._send(change, envelope, remote, is_its_state=False)
        if remote.context_id and errand.mail_id:
            change.keep_context(self.agent, message_id, remote.context_id)

    def note(self, change: Change, remote: RemoteTask, message_id: str, words: str) -> None:
        """Add words to the history of an open task, in the state that it is in."""
        task = {"id": remote.errand.task_id, "state": remote.state}
        self._send(change, {"messageId": message_id, "task": task, "body": self._fitted(words, LARGEST_RESULT)}, remote)

    def note_life(self, change: Change, remote: RemoteTask) -> None:
        """Say now and then that an active task is not silent, although there is nothing new to report."""
        period = ms(self.swarm.policy.timing.silent_task) // _SIGNS_PER_SILENCE
        is_due = remote.is_lost or change.now - max(remote.alive_at, remote.reported_at) > period
        if is_due and remote.reports and remote.state in ACTIVE and remote.errand.task_id:
            remote.alive_at = change.now
            change.tell(self.agent, RemoteNews("alive", remote.errand.task_id))

    def own_task_id(self, remote_id: str) -> str:
        """Name a task that the agent began. Its own id serves, unless another agent's task has that."""
        task = tasks.find(self.swarm.store, remote_id)
        if task is None or self.agent in (task.assignee, *task.former_assignees):
            return remote_id
        return f"{self.agent}/{remote_id}"

    def _move(self, remote: RemoteTask, status: Status, state: str, result: str) -> dict[str, Any]:
        task: dict[str, Any] = {"id": remote.errand.task_id, "state": state}
        if (
            remote.mode == "pushed"
            and status.metadata
            and len(msgspec.json.encode(status.metadata)) <= _LARGEST_METADATA
        ):
            task["metadata"] = status.metadata
        if state in ACTIVE:
            return {"task": task, "body": self._fitted(status.text, _LARGEST_QUESTION)}

        words = _joined(status.text, result)
        if state in DISTRESS:
            question = self._fitted(status.text, _LARGEST_QUESTION) or WITHOUT_A_WORD[state]
            labelled = labelled_values(question)
            task["blocker"] = {"summary": question, "requestedInput": question if state in WAITING else None}
            task["blocker"] |= {to_camel(key): text for key, text in labelled.items() if key in Blocker.model_fields}
            task["blocker"]["options"] = [self.mask(option)[:MAX_OPTION_CHARS] for option in status.options]
            if not (labelled or question.endswith(_CUT)):
                words = result
        # Trouble with a quiet reply is for the operator alone, or two agents that fail would wake each other for ever.
        to = None if remote.errand.is_quiet else self._asker(remote)
        return {"task": task, "body": self._fitted(words, LARGEST_RESULT), "to": to}

    def _asker(self, remote: RemoteTask) -> str | None:
        """An asker that has left the swarm, or a slip in a push's URL, must not cost the report."""
        if remote.errand.asker is None:
            return None
        return self.swarm.policy.roster.agent(remote.errand.asker) or self.swarm.operator

    def _send(self, change: Change, envelope: dict[str, Any], remote: RemoteTask, *, is_its_state: bool = True) -> None:
        ids = RemoteIds("" if remote.id.startswith(NO_TASK) else remote.id, remote.context_id)
        asker = remote.errand.asker
        if asker and envelope.get("to") and not self.swarm.policy.roster.agent(asker):
            envelope["meantFor"] = clip(asker, _LONGEST_NAME)
        control = Control(self._reply, self.agent, remote=ids if is_its_state else None)
        change.report(msgspec.json.encode({"from": self.agent} | envelope), control)

    def _fitted(self, text: str, most_bytes: int) -> str:
        kept = whole = self.mask(text[: most_bytes + 1])
        while (size := len(msgspec.json.encode(kept))) > most_bytes:
            kept = kept[: len(kept) * most_bytes // size]
        return kept if kept is whole else kept + _CUT


def is_news(remote: RemoteTask, status: Status, *, was_asked_for: bool = False) -> bool:
    """A status has no id. One that is said again is a repeat, unless the task has gone on or stopped in between."""
    if _hash(status) in remote.seen or _is_its_question_put_away(remote, status):
        return False
    is_older = status.stamp is not None and remote.stamp is not None and status.stamp < remote.stamp
    # A push may be late. What was asked for is not, and only seems so if the agent's replicas have different clocks.
    return not is_older or (was_asked_for and status.state not in ACTIVE)


def _is_its_question_put_away(remote: RemoteTask, status: Status) -> bool:
    """On an answer, the Python SDK moves the question into the history and leaves the state as it is."""
    is_unchanged = (status.state, status.stamp) == (remote.state, remote.stamp) and bool(remote.seen)
    return is_unchanged and status.state in WAITING and not (status.text or status.message_id)


def _remember(remote: RemoteTask, status: Status, state: str, now: int) -> None:
    if (state in WAITING) != (remote.state in WAITING):
        remote.seen = []
    remote.seen = [*remote.seen, _hash(status)][-_STATUSES_REMEMBERED:]
    remote.state, remote.stamp, remote.has_data = state, status.stamp or remote.stamp, status.has_data
    remote.reported_at, remote.reports, remote.is_answered = now, remote.reports + 1, False


def _hash(status: Status) -> str:
    if status.state in ACTIVE:  # only new words are news there
        return hash_of(status.state, status.text)
    return hash_of(status.state, status.text, status.stamp, status.message_id)


def _joined(text: str, result: str) -> str:
    """Many agents say their result twice."""
    return text if result in text else result if text in result else f"{text}\n\n{result}"
