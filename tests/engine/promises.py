"""The promises, as checks on what a user can see before and after one message."""

import json
from typing import NamedTuple

from tests.engine.sayings import AGENTS, OPERATOR, TASKS, distress_in, question_in, words_of
from tests.talk import dead
from wakeline.client import tasks as task_views
from wakeline.store import tasks as task_store
from wakeline_contracts.ping import Ping
from wakeline_contracts.states import ACTIVE, TERMINAL

_FROM_THE_WORKER = ("unblocked", "reminder", "deadlock", "stalled")


class Question(NamedTuple):
    """One block, as someone read it."""

    task_id: str
    block_id: str
    since: object
    blocker: object


class Scene:
    """The queues and the tasks at one moment."""

    def __init__(self, swarm):
        store = swarm.store
        pipeline = store.redis.pipeline(transaction=False)
        pipeline.hgetall(store.keys.table("tasks")).hgetall(store.keys.table("history"))
        for agent in AGENTS:
            pipeline.xrange(store.keys.wake(agent))
        records, history, *queues = pipeline.execute()
        self.stored_tasks = records, history
        self.pings = {
            ping_id.decode(): Ping.model_validate_json(fields[b"ping"], extra="forbid")
            for queue in queues
            for ping_id, fields in queue
        }
        found = [task for task in task_store.find(store, TASKS) if task]
        self.tasks = {task.id: task for task in task_views.views(store, found)}
        self.questions = {
            task.id: Question(task.id, task.block_id, task.since, task.blocker)
            for task in self.tasks.values()
            if task.block_id
        }


class Step(NamedTuple):
    """One message and what came of it."""

    before: Scene
    receipt: object  # None if the client sent nothing
    after: Scene

    @property
    def pings(self):
        """Those that carry the message."""
        new = (ping for ping_id, ping in self.after.pings.items() if ping_id not in self.before.pings)
        return [ping for ping in new if ping.kind not in _FROM_THE_WORKER]

    @property
    def resumed(self):
        """The questions whose task went back to work."""
        return [asked for asked in self.before.questions.values() if self.after.tasks[asked.task_id].state == "working"]

    @property
    def woke_the_operator(self):
        return any(ping.to == OPERATOR and ping.wake for ping in self.pings)


def check_receipt(step):
    receipt = step.receipt
    assert sorted(ping.to for ping in step.pings) == receipt.pinged, "the receipt names each ping"
    assert sorted(ping.to for ping in step.pings if ping.wake) == receipt.woken, "the receipt names each wake"
    assert len(set(receipt.pinged)) == len(receipt.pinged), "no wake is wasted: one ping an agent"
    assert receipt.outcome == "dead-lettered" or receipt.sender not in receipt.woken, "nobody wakes themselves"
    if receipt.outcome != "delivered":
        assert step.after.stored_tasks == step.before.stored_tasks, "only a delivered message changes a task"
    if receipt.outcome == "duplicate":
        assert step.after.pings == step.before.pings, "a duplicate changes no queue"


def check_nothing_vanishes(swarm, envelope, step):
    receipt = step.receipt
    if receipt.outcome == "dead-lettered":
        assert json.loads(dead(swarm)[-1]["envelope"]) == envelope
    elif receipt.outcome == "dropped":
        text = json.dumps(envelope).lower()
        assert "heartbeat" in text or "idle_notification" in text, "only a signal is dropped"
    elif receipt.outcome == "delivered" and step.after.stored_tasks[1] != step.before.stored_tasks[1]:
        last = swarm.client(OPERATOR).task(receipt.task_id).history[-1]
        assert last.message_id.partition("~")[0] == receipt.message_id, "a report is kept in its task's history"
    elif receipt.outcome == "delivered":
        assert receipt.pinged or receipt.sender == OPERATOR, "mail reaches someone"


def check_distress_is_heard(swarm, envelope, step, *, heard_lately, delivered_before):
    """Distress wakes the operator with what it says, unless it is the operator's own or one of four repeats.

    Args:
        heard_lately: The `words_of` all that woke the operator in the last 15 minutes.
        delivered_before: The `words_of` all that was delivered under this message id while receipts are kept.
    """
    if not distress_in(envelope) or envelope.get("from") == OPERATOR:
        return
    if step.woke_the_operator:
        (told,) = (ping.model_dump_json() for ping in step.pings if ping.to == OPERATOR)
        assert all(text in told for text in question_in(envelope)), "the operator is told what is wrong"
    elif step.receipt.outcome == "duplicate":
        assert words_of(envelope) in delivered_before, "no block is silent: this is no duplicate"
    elif step.receipt.outcome == "dead-lettered":
        assert _is_listed(swarm, envelope), "no block is silent, even a bad one"
    else:
        assert words_of(envelope) in heard_lately or _repeats_open_block(envelope, step), "no block is silent"


def _is_listed(swarm, envelope):
    """Whether the same envelope, but for its id, is among the refused distress that the operator is shown."""
    listed = {row.dead_letter_id for row in swarm.operator_client().tasks.blocked(size=1_000).distress}
    letters = (json.loads(letter["envelope"]) for letter in dead(swarm) if letter["id"].decode() in listed)
    return any(letter | {"messageId": None} == envelope | {"messageId": None} for letter in letters)


def _repeats_open_block(envelope, step):
    task_id = step.receipt.task_id
    asked = step.before.questions.get(task_id)
    if asked is None or asked != step.after.questions.get(task_id):
        return False
    task = step.before.tasks[task_id]
    still_open = [asked.blocker, *(each.blocker for each in task.earlier)]
    return distress_in(envelope) == {task.state} and any(
        question_in(envelope) <= {blocker.summary, blocker.requested_input} for blocker in still_open
    )


def check_answer(step, named, *, body, option):
    """It resumes the question that it names or nothing, makes no task, and never fails in silence."""
    assert step.resumed in ([], [named]), "an answer resumes only the question that it names"
    assert step.after.stored_tasks[0].keys() == step.before.stored_tasks[0].keys(), "an answer makes no task"
    receipt = step.receipt
    if not step.resumed:
        assert step.after.questions == step.before.questions
        if receipt and receipt.outcome == "delivered" and named:
            task = step.before.tasks.get(receipt.task_id)
            assert receipt.warning or (task and task.assignee == receipt.sender), "its sender is told why not"
        return

    task, options = step.before.tasks[named.task_id], named.blocker.options
    if receipt.sender != task.assignee:
        (ping,) = (ping for ping in step.pings if ping.to == task.assignee)
        assert (ping.kind, ping.wake, ping.blocker) == ("resumed", True, named.blocker)
        assert [each.blocker for each in ping.earlier] == [each.blocker for each in task.earlier]
        assert ping.choice == (options[option - 1] if option else body if body in options else None)


def is_stale(ping, scene):
    """Whether what a ping asks of its reader is over. Mail and the news of an ending never are."""
    if ping.task is None or ping.task.id not in TASKS:
        return False
    task = scene.tasks.get(ping.task.id)
    if ping.kind in ("assigned", "resumed", "progress") and ping.to == ping.task.assignee:
        return task is None or task.state in TERMINAL or task.assignee != ping.to
    if ping.kind in ("blocked", "reminder", "deadlock", "unblocked"):
        return task is None or task.blocker != ping.blocker
    if ping.kind == "stalled":
        return task is None or task.state not in ACTIVE or task.assignee != ping.task.assignee
    return False
