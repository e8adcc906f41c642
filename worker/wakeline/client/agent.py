"""The client for agents."""

import codecs
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from secrets import token_hex
from typing import Any, Self

import msgspec

from wakeline import settings
from wakeline.client import tasks
from wakeline.client.swarm import PATIENCE, Swarm
from wakeline.client.views import Queued, TaskView, as_receipt
from wakeline.digests import select
from wakeline.errors import NotFound, Refused, Unreachable, UsageError
from wakeline.rules.inputs import Control
from wakeline.rules.parse.task import id_text, task_id_text
from wakeline.store import lookups, queues
from wakeline.text import cite
from wakeline_contracts.addresses import canonical
from wakeline_contracts.digest import Digest
from wakeline_contracts.receipt import Receipt
from wakeline_contracts.states import TERMINAL

Result = Receipt | Queued
TaskId = str | int

RECEIPT_WAIT = 5.0


class Client:
    """Speaks for one agent. Safe to share between threads.

    Every method that sends waits for the receipt and returns it, or returns `Queued` if no worker answered within
    `wait` seconds. It raises `Refused` for a dead letter, and `Unreachable` after `patience` seconds without Redis.
    Further keywords become keys of the envelope, as in `priority="high"` or `messageId="b-17"`.
    """

    def __init__(
        self,
        agent: str | None = None,
        *,
        redis_url: str | None = None,
        swarm: str | Swarm | None = None,
        wait: float = RECEIPT_WAIT,
        patience: float = PATIENCE,
        vouch: bool = False,
    ) -> None:
        """What is not given comes from the environment and wakeline.toml. With `vouch`, `from` is always `agent`."""
        self._owns_swarm = not isinstance(swarm, Swarm)
        self.swarm = swarm if isinstance(swarm, Swarm) else Swarm.open(settings.load(redis_url=redis_url, swarm=swarm))
        self.agent = agent or self.swarm.settings.agent
        self.wait = wait
        self.patience = patience
        self._control = Control(sender=self._me() if vouch else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_swarm:
            self.swarm.store.close()

    def send(self, envelope: Mapping[str, Any] | bytes | None = None, /, **keys: Any) -> Result:
        """Send an envelope. `from` and `messageId` are added if it has none."""
        if isinstance(envelope, bytes) and keys:
            raise UsageError("An envelope given as bytes takes no further keys.")
        (result,) = self.send_many([envelope if isinstance(envelope, bytes) else {**(envelope or {}), **keys}])
        if isinstance(result, Receipt) and result.outcome == "dead-lettered":
            raise Refused(result)
        return result

    def send_many(self, envelopes: Iterable[Mapping[str, Any] | bytes]) -> list[Result]:
        """Send envelopes in order, in one round trip. A refusal is returned among the receipts, not raised."""
        prepared = [self._prepared(envelope) for envelope in envelopes]
        try:
            replies = self.swarm.post([(raw, self._control) for raw, _ in prepared], self.wait, self.patience)
        except Unreachable as error:
            error.message_id = prepared[0][1] if len(prepared) == 1 else None
            raise
        return [
            as_receipt(*reply) if reply else Queued(message_id=message_id)
            for reply, (_, message_id) in zip(replies, prepared, strict=True)
        ]

    def assign(
        self, /, task_id: TaskId, to: str, body: str = "", *, expires_at: datetime | str | None = None, **keys: Any
    ) -> Result:
        """Give a new task to `to`, or hand an open one over."""
        return self._move(task_id, {"state": "submitted", "assignee": to, "expiresAt": expires_at}, body, to=to, **keys)

    def start(self, /, task_id: TaskId, body: str = "", **keys: Any) -> Result:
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
        """Say what is wrong and exactly what would unblock it. The operator is woken, and `to` if given."""
        blocker = {
            "summary": summary,
            "requestedInput": requested_input,
            "retry": retry,
            "artifactLink": artifact_link,
            "waitingOn": waiting_on,
        }
        return self._move(task_id, {"state": state, "blocker": blocker}, body, **keys)

    def answer(self, /, task_id: TaskId, body: str, *, block_id: str | None = None, **keys: Any) -> Result:
        """Answer a task's block; `block_id` says which one was read. On refused distress, write to its sender."""
        if not body.strip():
            raise UsageError("The answer is empty; say what the blocked agent should do.")
        task = tasks.find(self.swarm.store, task_id)
        present = task.block.message_ids if task and task.block else []
        if task and block_id and block_id not in (*present, *task.earlier_blocks):
            raise NotFound(f"Task {cite(task.id)} is {task.state} and has no block {cite(block_id)}.")
        if task and (block_id or present):
            return self._move(task.id, {"state": "working"}, body, inReplyTo=block_id or present[0], **keys)
        return self._answer_distress(task_id, body, f"is {task.state}" if task else "does not exist", keys)

    def done(self, /, task_id: TaskId, body: str = "", **keys: Any) -> Result:
        return self._move(task_id, {"state": "completed"}, body, **keys)

    def fail(self, /, task_id: TaskId, summary: str, *, body: str = "", **keys: Any) -> Result:
        return self._move(task_id, {"state": "failed", "blocker": {"summary": summary}}, body, **keys)

    def cancel(self, /, task_id: TaskId, body: str = "", **keys: Any) -> Result:
        return self._move(task_id, {"state": "canceled"}, body, **keys)

    def retry(self, /, task_id: TaskId, *, to: str | None = None, new_id: TaskId | None = None, **keys: Any) -> Result:
        """Assign a new task with a finished one's brief."""
        store = self.swarm.store
        task = tasks.get(store, task_id)
        if task.state not in TERMINAL:
            raise UsageError(f"Task {cite(task.id)} is still {task.state}; cancel it first, or hand it over.")
        if new_id and tasks.find(store, new_id):
            raise UsageError(f"Task {cite(str(new_id))} already exists; choose another id.")
        names = (f"{task.id}-retry{number if number > 1 else ''}" for number in count(1))
        (brief,) = lookups.history(store, [(task.id, 0)])
        keys = {"subject": brief.subject if brief else task.subject, "retryOf": task.id} | keys
        new_id = new_id or next(name for name in names if not tasks.find(store, name))
        return self.assign(new_id, to or task.assignee, brief.body if brief else "", **keys)

    def inbox(self, wait: float = 0, *, stopped: Callable[[], bool] = lambda: False) -> Digest:
        """Return the pending pings, first waiting up to `wait` seconds for a waking one. Nothing is acknowledged."""
        agent = self._own_queue()
        if wait > 0:
            select.wait_for_waking_ping(self.swarm.store, agent, wait, stopped)
        return select.collect(self.swarm.store, agent)

    def ack(self, pings: Digest | Iterable[str]) -> int:
        """Acknowledge a digest's pings, or pings by id. Returns how many were still queued."""
        ids = [ping.id for ping in pings.pings] if isinstance(pings, Digest) else list(pings)
        return queues.acknowledge(self.swarm.store, self._own_queue(), ids)

    def task(self, task_id: TaskId, *, history: int = tasks.HISTORY_SHOWN) -> TaskView:
        """Return a task with its history. A client that vouches sees only the tasks that it is a party to."""
        task = tasks.get(self.swarm.store, task_id)
        parties = (task.originator, task.assignee, *task.asked, self.swarm.operator)
        if self._control.sender and self.swarm.address(self._control.sender) not in parties:
            raise tasks.missing(task_id)
        return tasks.story(self.swarm.store, task, history)

    def _me(self) -> str:
        if not self.agent:
            raise UsageError("No agent is named; set WAKELINE_AGENT, or name one.")
        return self.agent

    def _own_queue(self) -> str:
        try:
            return self.swarm.address(self._me())
        except NotFound:  # an agent that is no longer listed may have left pings behind
            if (address := canonical(self._me())) and address in lookups.pinged_agents(self.swarm.store):
                return address
            raise

    def _move(self, task_id: TaskId, task: dict[str, Any], body: str, **keys: Any) -> Result:
        self._me()
        if not task_id_text(task_id):
            raise UsageError("The task id is empty.")
        return self.send({"body": body, "task": {"id": task_id} | task | keys.pop("task", {})}, **keys)

    def _answer_distress(self, name: TaskId, body: str, task_fact: str, keys: dict[str, Any]) -> Result:
        wanted = task_id_text(name)
        found = [d for letter_id, d in tasks.refused_distress(self.swarm.store) if wanted in (letter_id, d.task_id)]
        senders = {distress.sender for distress in found}
        if not found:
            raise NotFound(f"Task {cite(str(name))} {task_fact}, so there is no block to answer.")
        if len(senders) > 1 or not found[-1].sender:
            raise UsageError("That distress has no one known sender; see `wakeline blocked`, and use `wakeline send`.")
        subject = f"Answer to your refused message about task {cite(found[-1].task_id or found[-1].message_id)}"
        reply = {"to": found[-1].sender, "subject": subject, "body": body, "priority": "high"}
        return self.send(reply | {"inReplyTo": found[-1].message_id, "youWrote": found[-1].text}, **keys)

    def _prepared(self, envelope: Mapping[str, Any] | bytes) -> tuple[bytes, str | None]:
        """Return the bytes to send, and their message id. Bad bytes go as they are, for the worker to refuse."""
        document: Any = envelope
        if isinstance(envelope, bytes):
            with suppress(ValueError, RecursionError):
                document = msgspec.json.decode(envelope.removeprefix(codecs.BOM_UTF8), type=dict[str, Any])
            if document is envelope:
                return envelope, None
        added = {} if document.get("messageId") not in (None, "") else {"messageId": token_hex(8)}
        if self.agent and document.get("from") is None:
            added["from"] = self.agent
        message_id = id_text(added.get("messageId") or document["messageId"])
        if isinstance(envelope, bytes) and not added:
            return envelope, message_id
        try:
            # `from` and `messageId` go first, where they can be read even if the rest is too large.
            return msgspec.json.encode({**added, **document, **added}), message_id
        except (TypeError, ValueError, RecursionError) as error:
            raise UsageError(f"The envelope cannot be written as JSON in UTF-8: {error}.") from None
