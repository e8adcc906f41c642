"""The three promises, on generated conversations."""

import json
from secrets import token_hex

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.talk import BLOCKER, add, dead, pings, queues
from wakeline.engine.worker import Worker
from wakeline.store import Store
from wakeline.store import tasks as task_store
from wakeline.testing import TestSwarm, fake_store
from wakeline_contracts.states import DISTRESS, STATES, WAITING

AGENTS = ["@a", "@b", "@c", "@operator"]
TASKS = ["1", "2"]
LIKELY_STATES = [*STATES, "working", "working", "blocked", "submitted", "stuck"]
BLOCKERS = st.sampled_from(
    [BLOCKER, BLOCKER, BLOCKER | {"summary": "Other."}, BLOCKER | {"waitingOn": TASKS}, {"summary": "?"}]
)
REPORTS = st.fixed_dictionaries(
    {"id": st.sampled_from(TASKS), "state": st.sampled_from(LIKELY_STATES), "blocker": BLOCKERS},
    optional={"assignee": st.sampled_from(AGENTS)},
)
ENVELOPES = st.fixed_dictionaries(
    {
        "from": st.sampled_from(AGENTS),
        "to": st.sampled_from([*AGENTS, *AGENTS, None, "@all", "no one"]),
        "body": st.sampled_from(["Look at #3.", "Look at #3.", "Thanks", "Standing by.", "HEARTBEAT_OK"]),
        "task": st.one_of(REPORTS, REPORTS, REPORTS, st.none()),
    },
    optional={"priority": st.sampled_from(["low", "high"]), "inReplyTo": st.sampled_from(["m0", "m1", "m2"])},
)


def outcome(swarm):
    """All that users can see, less ids and times."""

    def timeless(ping):
        worker_made = {"messageId": None, "extra": None} if ping["from"] == "@wakeline" else {}
        return ping | {"at": None} | worker_made

    tasks = [
        task and (task.state, task.assignee, task.asked, task.entries) for task in task_store.find(swarm.store, TASKS)
    ]
    letters = [(letter["reason"], letter["envelope"]) for letter in dead(swarm)]
    return {agent: [timeless(ping) for ping in pings(swarm, agent)] for agent in queues(swarm)}, tasks, letters


class Conversation(RuleBasedStateMachine):
    def __init__(self, new_store):
        super().__init__()
        self.new_store = new_store
        self.swarm = TestSwarm(new_store())
        self.sent = []

    def stored_tasks(self):
        redis, keys = self.swarm.store.redis, self.swarm.store.keys
        return redis.hgetall(keys.table("tasks")), redis.hgetall(keys.table("history"))

    def send(self, envelope):
        self.sent.append(envelope)
        return self.swarm.client(envelope["from"]).send_many([json.dumps(envelope).encode()])[0]

    @rule(envelope=ENVELOPES)
    def speak(self, envelope):
        message_id, sender, before = f"m{len(self.sent)}", envelope["from"], self.stored_tasks()
        receipt = self.send(envelope | {"messageId": message_id})
        caused = {
            agent: found
            for agent in AGENTS
            if (
                found := [
                    p for p in pings(self.swarm, agent) if p["messageId"] == message_id and p["kind"] != "unblocked"
                ]
            )
        }

        assert all(len(found) == 1 for found in caused.values()), "no wake is wasted: one ping an agent"
        assert sorted(caused) == receipt.pinged
        assert receipt.outcome == "dead-lettered" or sender not in receipt.woken, "nobody wakes themselves"
        if receipt.outcome == "dead-lettered":
            assert self.stored_tasks() == before, "a refusal changes no task"
            assert json.loads(dead(self.swarm)[-1]["envelope"]) == self.sent[-1], "no message vanishes"
            if envelope["task"] and envelope["task"]["state"] in (*DISTRESS, "stuck"):
                assert "@operator" in receipt.woken, "no block is silent, even a bad one"
        elif receipt.outcome == "delivered" and envelope["task"]:
            assert self.swarm.client("@operator").task(receipt.task_id).history[-1].message_id == message_id
        else:
            assert receipt.pinged or envelope["body"] == "HEARTBEAT_OK", "no message vanishes"

    @rule(which=st.integers(0, 100))
    def send_again(self, which):
        envelope = self.sent[which % len(self.sent)] if self.sent else None
        if envelope and self.swarm.operator_client().messages.explain(envelope["messageId"])[-1].outcome == "delivered":
            before = outcome(self.swarm)
            assert self.send(envelope).outcome == "duplicate"
            assert outcome(self.swarm) == before

    @invariant()
    def the_operator_holds_a_wake_for_exactly_the_open_blocks(self):
        waiting = {task.id: task for task in task_store.find(self.swarm.store, TASKS) if task and task.state in WAITING}
        for agent in AGENTS:
            assert {p["task"]["id"] for p in pings(self.swarm, agent) if p["kind"] == "blocked"} <= set(waiting)
        woken_for = {p["task"]["id"] for p in pings(self.swarm, "@operator") if p["kind"] == "blocked" and p["wake"]}
        for task in waiting.values():
            (raised,) = task_store.history(self.swarm.store, [(task.id, task.block.entry)])
            assert task.id in woken_for or raised.sender == "@operator"
        assert {task.id for task in self.swarm.operator_client().tasks.blocked().tasks} == set(waiting)

    @invariant()
    def every_message_is_counted(self):
        assert sum(self.swarm.operator_client().stats.status().outcomes.values()) == len(self.sent)

    def teardown(self):
        for batch_size in (2, 5, 512):
            other = TestSwarm(self.new_store())
            add(other, *self.sent)
            Worker(other.store, other.settings.policy(), batch_size=batch_size, quiet=True).drain()
            assert outcome(other) == outcome(self.swarm), "any split into batches gives the same result"
            other.store.close()
        self.swarm.store.close()


@pytest.mark.parametrize(("backend", "examples"), [("fakeredis", 4), ("redis", 25)])
def test_the_promises_hold_in_any_conversation(server, backend, examples):
    new_store = fake_store if backend == "fakeredis" else lambda: Store.open(server.url, token_hex(6))
    run_state_machine_as_test(
        lambda: Conversation(new_store), settings=settings(max_examples=examples, stateful_step_count=25)
    )
