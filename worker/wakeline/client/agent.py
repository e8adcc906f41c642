"""The client for agents."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from wakeline import defaults, settings
from wakeline.client import tasks
from wakeline.client.envelopes import prepare, read_task_id
from wakeline.client.swarm import Swarm
from wakeline.client.views import Result, TaskView, as_result
from wakeline.digests import select
from wakeline.errors import NotFound, Refused, Unreachable, UsageError
from wakeline.rules.inputs import Control
from wakeline.rules.records import Distress
from wakeline.store import agents as agent_store
from wakeline.store import queues
from wakeline.text import cite
from wakeline_contracts.addresses import canonical
from wakeline_contracts.digest import Digest
from wakeline_contracts.receipt import Receipt
from wakeline_contracts.states import TERMINAL

TaskId = str | int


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
        (result,) = self.send_many([envelope])
        if isinstance(result, Receipt) and result.outcome == "dead-lettered":
            raise Refused(result)
        return result

    def send_many(self, envelopes: Iterable[Mapping[str, Any] | bytes]) -> list[Result]:
        """Send envelopes in order, in one round trip.

        Returns:
            A `Receipt` or `Queued` for each. A refusal is among the receipts, and is not raised.

        Raises:
            Unreachable: Redis did not answer for `patience` seconds.
            UsageError: JSON cannot hold one of them. None was sent.
        """
        prepared = [prepare(envelope, self.agent) for envelope in envelopes]
        control = Control(sender=self._vouched)
        try:
            replies = self.swarm.post([(each.raw, control) for each in prepared], self.wait, self.patience)
        except Unreachable as error:
            if len(prepared) == 1:
                error.message_id = prepared[0].message_id
            raise
        return [as_result(reply, each.message_id) for reply, each in zip(replies, prepared, strict=True)]

    # --- Moves

    def assign(
        self, /, task_id: TaskId, to: str, body: str = "", *, expires_at: datetime | str | None = None, **keys: Any
    ) -> Result:
        """Give an agent a new task, or hand an open one over.

        Args:
            task_id: The task's id, which you choose.
            to: The assignee.
            body: The brief: all that the assignee needs to know.
            expires_at: A deadline; UTC if it has no offset.
        """
        task = {"state": "submitted", "assignee": to, "expiresAt": expires_at}
        return self._move(task_id, task, body, to=to, **keys)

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
            state: `input-required`, `auth-required` or `blocked`.
            retry: When to retry or give up.
            artifact_link: Where to look.
            waiting_on: Tasks that must end first. You are woken when all have.
            body: Anything more.
        """
        blocker = {
            "summary": summary,
            "requestedInput": requested_input,
            "retry": retry,
            "artifactLink": artifact_link,
            "waitingOn": waiting_on,
        }
        return self._move(task_id, {"state": state, "blocker": blocker}, body, **keys)

    def answer(self, /, task_id: TaskId, body: str, *, block_id: str | None = None, **keys: Any) -> Result:
        """Answer a block, which wakes the blocked agent. For refused distress, write to its sender.

        Args:
            task_id: The task's id, or the dead letter's id of refused distress.
            body: The answer.
            block_id: The message id of the block that you read, so that a newer one stays open. Default: the present.

        Raises:
            NotFound: There is no such block, and no such distress.
            UsageError: The answer is empty, or the distress has no one known sender.
        """
        if not body.strip():
            raise UsageError("The answer is empty; say what the blocked agent should do.")
        task = tasks.find(self.swarm.store, task_id)
        if task is None:
            return self._answer_distress(task_id, body, "does not exist", keys)
        present = task.block.message_ids if task.block else []
        if not block_id and not present:
            return self._answer_distress(task_id, body, f"is {task.state}", keys)
        if block_id and block_id not in (*present, *task.earlier_blocks):
            raise NotFound(f"Task {cite(task.id)} is {task.state} and has no block {cite(block_id)}.")
        return self._move(task.id, {"state": "working"}, body, inReplyTo=block_id or present[0], **keys)

    def done(self, /, task_id: TaskId, body: str = "", **keys: Any) -> Result:
        """Complete a task, with its result in `body`. It wakes whoever assigned it."""
        return self._move(task_id, {"state": "completed"}, body, **keys)

    def fail(self, /, task_id: TaskId, summary: str, *, body: str = "", **keys: Any) -> Result:
        """Give up on a task, with what went wrong in `summary`. It wakes the operator and whoever assigned it."""
        return self._move(task_id, {"state": "failed", "blocker": {"summary": summary}}, body, **keys)

    def cancel(self, /, task_id: TaskId, body: str = "", **keys: Any) -> Result:
        """Call off a task that you assigned."""
        return self._move(task_id, {"state": "canceled"}, body, **keys)

    def retry(self, /, task_id: TaskId, *, to: str | None = None, new_id: TaskId | None = None, **keys: Any) -> Result:
        """Assign a new task with a finished one's brief.

        Args:
            task_id: The finished task.
            to: The assignee. Default: the same as before.
            new_id: The new task's id. Default: the first free one of `ID-retry`, `ID-retry2` and so on.

        Raises:
            NotFound: There is no such task.
            UsageError: It has not finished, or `new_id` is taken.
        """
        store = self.swarm.store
        task = tasks.get(store, task_id)
        if task.state not in TERMINAL:
            raise UsageError(f"Task {cite(task.id)} is still {task.state}; cancel it first, or hand it over.")
        if not new_id:
            new_id = tasks.free_retry_id(store, task)
        elif tasks.find(store, new_id):
            raise UsageError(f"Task {cite(str(new_id))} already exists; choose another id.")
        brief = tasks.brief(store, task)
        keys = {"subject": brief.subject, "retryOf": task.id} | keys
        return self.assign(new_id, to or task.assignee, brief.body, **keys)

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
        agent = self._require_agent()
        try:
            return self.swarm.address(agent)
        except NotFound:  # an agent that is no longer listed may have left pings behind
            address = canonical(agent)
            if address and address in agent_store.pinged(self.swarm.store):
                return address
            raise

    def _move(self, task_id: TaskId, task: dict[str, Any], body: str, **keys: Any) -> Result:
        self._require_agent()
        if not read_task_id(task_id):
            raise UsageError("The task id is empty.")
        task = {"id": task_id} | task | keys.pop("task", {})
        return self.send({"body": body, "task": task}, **keys)

    def _answer_distress(self, name: TaskId, body: str, task_fact: str, keys: dict[str, Any]) -> Result:
        found = tasks.refused_distress_about(self.swarm.store, name)
        if not found:
            raise NotFound(f"Task {cite(str(name))} {task_fact}, so there is no block to answer.")
        latest = found[-1]
        if not latest.sender or any(distress.sender != latest.sender for distress in found):
            raise UsageError("That distress has no one known sender; see `wakeline blocked`, and use `wakeline send`.")
        return self.send(_reply_to(latest, body), **keys)


def _reply_to(distress: Distress, body: str) -> dict[str, Any]:
    return {
        "to": distress.sender,
        "subject": f"Answer to your refused message about task {cite(distress.task_id or distress.message_id)}",
        "body": body,
        "priority": "high",
        "inReplyTo": distress.message_id,
        "youWrote": distress.text,
    }
