"""The client for agents."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any, Self

from wakeline import defaults, settings
from wakeline.client import answers, known_agents, tasks
from wakeline.client.envelopes import intent_fingerprint, prepare, read_task_id, respelled
from wakeline.client.swarm import Swarm
from wakeline.client.views import Queued, Result, TaskView, as_receipt, as_result
from wakeline.digests import select
from wakeline.errors import Refused, Unreachable, UsageError
from wakeline.rules.delivery.receipts import duplicate_of
from wakeline.rules.inputs import Control
from wakeline.rules.parse.task import id_text
from wakeline.store import queues
from wakeline.store import receipts as receipt_store
from wakeline.text import cite
from wakeline.timestamps import ms
from wakeline_contracts.digest import Digest
from wakeline_contracts.receipt import Receipt
from wakeline_contracts.states import TERMINAL

TaskId = str | int
Deadline = datetime | timedelta | str | None


class Client:
    """Speaks for one agent. Threads may share it, and `with` closes it.

    Every move (`assign`, `block`, `done` and the rest) returns and raises as `send` does. Its further keywords become
    keys of the envelope, as in `priority="high"` or `messageId="b-17"`.

    Args:
        agent: Who speaks. Default: `WAKELINE_AGENT`.
        redis_url: The server. Default: the configured one, or else the private Redis of `wakeline up`.
        swarm: The swarm's name, or an open `Swarm` whose connections to share. Default: the configured one.
        wait: Seconds that a send waits for its receipt; 0 does not wait.
        patience: Seconds that a send keeps trying while Redis cannot be reached.
        vouch: Make `agent` the sender whatever an envelope's `from` says, and hide other agents' tasks.

    Raises:
        UsageError: A setting is wrong. Redis is not contacted until the first call.
    """

    def __init__(
        self,
        agent: str | None = None,
        *,
        redis_url: str | None = None,
        swarm: str | Swarm | None = None,
        wait: float = defaults.RECEIPT_WAIT,
        patience: float = defaults.PATIENCE,
        vouch: bool = False,
    ) -> None:
        self._owns_swarm = not isinstance(swarm, Swarm)
        if not isinstance(swarm, Swarm):
            swarm = Swarm.open(settings.load(redis_url=redis_url, swarm=swarm))
        self.swarm = swarm
        self.agent = agent or swarm.settings.agent
        self.wait = wait
        self.patience = patience
        self._vouched = self._require_agent() if vouch else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections, unless they belong to a `Swarm` that was passed in."""
        if self._owns_swarm:
            self.swarm.store.close()

    # --- Sending

    def send(self, envelope: Mapping[str, Any] | bytes | None = None, /, **keys: Any) -> Result:
        """Send one envelope, adding `from` and `messageId` if it has none.

        Args:
            envelope: A mapping, or JSON as bytes.
            **keys: Keys of the envelope, which override the mapping's.

        Returns:
            The `Receipt`, or `Queued` if Redis has the message but no worker answered within `wait` seconds.

        Raises:
            Refused: The message was dead-lettered.
            Unreachable: Redis did not answer for `patience` seconds. Send again with the error's `message_id`.
            UsageError: JSON cannot hold the envelope, or bytes came with further keys.
        """
        if not isinstance(envelope, bytes):
            envelope = {**(envelope or {}), **keys}
        elif keys:
            raise UsageError("An envelope given as bytes takes no further keys.")
        return self._send_one(envelope)

    def send_many(self, envelopes: Iterable[Mapping[str, Any] | bytes]) -> list[Result]:
        """Send envelopes in order, in one round trip.

        Returns:
            A `Receipt` or `Queued` for each. A refusal is among the receipts, and is not raised.

        Raises:
            Unreachable: Redis did not answer for `patience` seconds.
            UsageError: JSON cannot hold one of them. None was sent.
        """
        return self._post(envelopes)

    # --- Moves

    def assign(
        self,
        /,
        task_id: TaskId | None,
        to: str,
        body: str = "",
        *,
        expires_at: Deadline = None,
        **keys: Any,
    ) -> Result:
        """Give an agent a new task, or hand an open one over.

        Args:
            task_id: The task's id, which you choose. None makes up a short one, which is the result's `task_id`.
            to: The assignee.
            body: The brief: all that the assignee needs to know.
            expires_at: A deadline, as a time or a length of time from now. A time with no offset is UTC.
        """
        if task_id is None:
            return self._assign_new(to, body, expires_at, keys)
        if not isinstance(expires_at, timedelta):
            return self._send_one(self._assignment(task_id, to, body, expires_at, keys))
        intent = ("assign", read_task_id(task_id), to, body, expires_at)
        return self._send_derived(intent, keys, lambda: self._assignment(task_id, to, body, expires_at, keys))

    def start(self, /, task_id: TaskId, body: str = "", **keys: Any) -> Result:
        """Say that you are working on a task."""
        return self._move(task_id, {"state": "working"}, body, **keys)

    def block(
        self,
        /,
        task_id: TaskId,
        summary: str,
        requested_input: str,
        *,
        options: Sequence[str] = (),
        state: str = "input-required",
        retry: str | None = None,
        artifact_link: str | None = None,
        waiting_on: Sequence[TaskId] = (),
        body: str = "",
        **keys: Any,
    ) -> Result:
        """Say that you are stuck. It wakes the operator, and the agent in `to=` if you give one.

        Args:
            task_id: The task. It is created if it does not exist.
            summary: What is wrong.
            requested_input: Exactly what would unblock it.
            options: Up to 10 short answers to choose from. Whoever answers may still use their own words.
            state: `input-required`, `auth-required` or `blocked`.
            retry: When to retry or give up.
            artifact_link: Where to look.
            waiting_on: Tasks that must end first. You are woken when all have.
            body: Anything more.
        """
        blocker = {
            "summary": summary,
            "requestedInput": requested_input,
            "options": options or None,
            "retry": retry,
            "artifactLink": artifact_link,
            "waitingOn": waiting_on,
        }
        return self._move(task_id, {"state": state, "blocker": blocker}, body, **keys)

    def answer(
        self, /, task_id: TaskId, body: str = "", *, option: int | None = None, block_id: str | None = None, **keys: Any
    ) -> Result:
        """Answer a block, which wakes the blocked agent. For refused distress, write to its sender.

        Args:
            task_id: The task's id, or the dead letter's id of refused distress.
            body: The answer. If it equals one of the question's options, it chooses that.
            option: Which option to choose, from 1. `body` is then a remark.
            block_id: The id of the block that you read. Default: the one that is open at this moment.

        Raises:
            Settled: That question is no longer the open one, and nothing was sent. It says who settled it.
            NotFound: There is no such block, and no such distress.
            UsageError: The answer is empty, there is no such option, or the distress has no one known sender.
        """
        self._require_agent()
        if option is None and not body.strip():
            raise UsageError("The answer is empty; say what the blocked agent should do, or choose an option.")
        store, block_id = self.swarm.store, block_id or None

        sent: dict[str, Any] = {}

        def build() -> dict[str, Any]:
            sent.update(answers.envelope(store, task_id, body, block_id, option))
            return _with_keys(sent, keys)

        try:
            return self._send_derived(("answer", read_task_id(task_id), body, option, block_id), keys, build)
        except Refused as refusal:
            raise answers.lost_race(store, sent, refusal) or refusal from None

    def done(self, /, task_id: TaskId, body: str = "", **keys: Any) -> Result:
        """Complete a task, with its result in `body`. It wakes whoever assigned it."""
        return self._move(task_id, {"state": "completed"}, body, **keys)

    def fail(self, /, task_id: TaskId, summary: str, *, body: str = "", **keys: Any) -> Result:
        """Give up on a task, with what went wrong in `summary`. It wakes the operator and whoever assigned it."""
        return self._move(task_id, {"state": "failed", "blocker": {"summary": summary}}, body, **keys)

    def cancel(self, /, task_id: TaskId, body: str = "", **keys: Any) -> Result:
        """Call off a task that you assigned."""
        return self._move(task_id, {"state": "canceled"}, body, **keys)

    def retry(
        self, /, task_id: TaskId, reason: str = "", *, to: str | None = None, new_id: TaskId | None = None, **keys: Any
    ) -> Result:
        """Assign a new task with a finished one's brief.

        Args:
            task_id: The finished task.
            reason: Why it is tried again, or what to do differently. It stands above the brief.
            to: The assignee. Default: the same as before.
            new_id: The new task's id. Default: the first free one of `ID-retry`, `ID-retry2` and so on.

        Raises:
            NotFound: There is no such task.
            UsageError: It has not finished, or `new_id` is taken.
        """
        store = self.swarm.store

        def build() -> dict[str, Any]:
            task = tasks.get(store, task_id)
            if task.state not in TERMINAL:
                raise UsageError(f"Task {cite(task.id)} is still {task.state}; cancel it first, or hand it over.")
            if new_id and tasks.find(store, new_id):
                raise UsageError(f"Task {cite(str(new_id))} already exists; choose another id.")
            brief = tasks.brief(store, task)
            if reason.strip():
                brief = tasks.with_reason(task, brief, reason)
            own_keys = {"subject": brief.subject, "retryOf": task.id} | keys
            name = new_id or tasks.free_retry_id(store, task)
            return self._assignment(name, to or task.assignee, brief.body, None, own_keys)

        intent: tuple[Any, ...] = ("retry", read_task_id(task_id), to, new_id)
        if reason:  # only then, or a retry without one would not match the fingerprints that are stored
            intent += (reason,)
        return self._send_derived(intent, keys, build)

    # --- Reading

    def inbox(self, wait: float = 0, *, stopped: Callable[[], bool] = lambda: False) -> Digest:
        """Return the pending pings, most pressing first. They stay on the queue until `ack`.

        Args:
            wait: Seconds to wait first for a waking ping.
            stopped: Asked now and then during that wait, which ends once it returns true.

        Raises:
            NotFound: The agent is not listed, and has no queue.
        """
        agent = self._own_queue()
        if wait > 0:
            select.wait_for_waking_ping(self.swarm.store, agent, wait, stopped)
        return select.collect(self.swarm.store, agent)

    def ack(self, pings: Digest | Iterable[str]) -> int:
        """Acknowledge a digest's pings, or pings by id, which removes them.

        Returns:
            How many were still queued.

        Raises:
            UsageError: An id is not a ping's id.
        """
        if isinstance(pings, Digest):
            pings = [ping.id for ping in pings.pings]
        return queues.acknowledge(self.swarm.store, self._own_queue(), list(pings))

    def task(self, task_id: TaskId, *, history: int = defaults.HISTORY_SHOWN) -> TaskView:
        """Return a task with its history.

        Args:
            task_id: The task.
            history: The most entries to return: the brief, and then the latest.

        Raises:
            NotFound: There is no such task, or the client vouches for an agent that is no party to it.
        """
        task = tasks.get(self.swarm.store, task_id)
        parties = (task.originator, task.assignee, *task.asked, self.swarm.operator)
        if self._vouched and self.swarm.address(self._vouched) not in parties:
            raise tasks.missing(task_id)  # the same words, so that a stranger cannot tell which ids exist
        return tasks.with_history(self.swarm.store, task, history)

    def _require_agent(self) -> str:
        if not self.agent:
            raise UsageError("No agent is named; set WAKELINE_AGENT, or name one.")
        return self.agent

    def _own_queue(self) -> str:
        return known_agents.present_or_former(self.swarm, self._require_agent())

    def _move(self, task_id: TaskId, task: dict[str, Any], body: str, /, **keys: Any) -> Result:
        return self._send_one(self._report(task_id, task, body, keys))

    def _assign_new(self, to: str, body: str, expires_at: Deadline, keys: dict[str, Any]) -> Result:
        """Assign a task under an id that is made up."""
        keys = respelled(keys)
        # The message's id is fixed here, so that sending again with that of an `Unreachable` makes no second task.
        keys["messageId"] = id_text(keys.get("messageId")) or token_hex(8)
        intent = ("assign new", to, body, expires_at)
        seed = intent_fingerprint(self.swarm.spelling(self._require_agent()), intent, keys)
        # Before the look for a duplicate: if an earlier send has taken the id by now, that look finds its receipt.
        task_id = tasks.free_short_id(self.swarm.store, seed)
        result = self._send_derived(intent, keys, lambda: self._assignment(task_id, to, body, expires_at, keys))
        if isinstance(result, Queued):
            return Queued(message_id=result.message_id, task_id=task_id)
        return result

    def _assignment(
        self, task_id: TaskId, to: str, body: str, expires_at: Deadline, keys: dict[str, Any]
    ) -> dict[str, Any]:
        if isinstance(expires_at, timedelta):
            expires_at = self.swarm.now + expires_at
        task = {"state": "submitted", "assignee": to, "expiresAt": expires_at}
        return self._report(task_id, task, body, {"to": to} | keys)

    def _report(self, task_id: TaskId, task: dict[str, Any], body: str, keys: dict[str, Any]) -> dict[str, Any]:
        self._require_agent()
        if not read_task_id(task_id):
            raise UsageError("The task id is empty.")
        return _with_keys({"body": body, "task": {"id": task_id} | task}, keys)

    def _send_derived(
        self, intent: tuple[Any, ...], keys: dict[str, Any], build: Callable[[], dict[str, Any]]
    ) -> Result:
        """Send an envelope that depends on how things stand, such as which question is open.

        The same call gives another envelope later, so what makes it a duplicate is the call and not the envelope.
        """
        keys = respelled(keys)
        message_id = id_text(keys.get("messageId"))
        if message_id is None:
            return self._send_one(build())
        fingerprint = intent_fingerprint(self.swarm.spelling(self._require_agent()), intent, keys)
        if original := receipt_store.delivered(self.swarm.store, message_id, fingerprint):
            return as_receipt(message_id, duplicate_of(original, ms(self.swarm.now.timestamp())))
        return self._send_one(build(), fingerprint)

    def _send_one(self, envelope: Mapping[str, Any] | bytes, fingerprint: str | None = None) -> Result:
        (result,) = self._post([envelope], fingerprint)
        if isinstance(result, Receipt) and result.outcome == "dead-lettered":
            raise Refused(result)
        return result

    def _post(self, envelopes: Iterable[Mapping[str, Any] | bytes], fingerprint: str | None = None) -> list[Result]:
        prepared = [prepare(envelope, self.agent) for envelope in envelopes]
        control = Control(sender=self._vouched, fingerprint=fingerprint)
        try:
            replies = self.swarm.post([(each.raw, control) for each in prepared], self.wait, self.patience)
        except Unreachable as error:
            if len(prepared) == 1:
                error.message_id = prepared[0].message_id
            raise
        return [as_result(reply, each.message_id) for reply, each in zip(replies, prepared, strict=True)]


def _with_keys(envelope: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
    """Add a caller's further keywords to an envelope. Those under `task` join the task's own."""
    merged = envelope | keys
    if "task" in envelope and "task" in keys:
        merged["task"] = envelope["task"] | keys["task"]
    return merged
