"""The three promises, on generated conversations. `PROMISE_EXAMPLES=2000` makes a long run, with a new seed.

Time passes in whole minutes, as all the periods that matter do, so the real seconds of a run change nothing.
"""

import json
import os
import sys
from collections import defaultdict
from contextlib import suppress
from datetime import timedelta
from itertools import count
from secrets import token_hex
from typing import NamedTuple

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.engine import promises, sayings
from tests.engine.promises import Scene, Step
from tests.engine.sayings import AGENTS, OPERATOR, TASKS, agents, message_ids, questions, recipients, tasks
from tests.talk import add, dead, pings, queues
from wakeline.digests import select
from wakeline.engine.worker import Worker
from wakeline.errors import NotFound, Refused, UsageError
from wakeline.store import Store, leases
from wakeline.store import tasks as task_store
from wakeline.testing import TestSwarm, fake_store
from wakeline.wakes.record import episode_record
from wakeline.wakes.triggers.base import EpisodeResult
from wakeline_contracts.states import WAITING

DAY = 24 * 60
REPEAT_WINDOW, RECEIPTS_KEPT, LEASE = 15, 7 * DAY, 30
WAYS_TO_ANSWER = ["call", "call with the block's id", "expectedBlock", "inReplyTo", "inReplyTo alone"]

picks = st.integers(0, 7)
answerers = st.sampled_from([OPERATOR, OPERATOR, "@a", "@a", "@b", "@c"])
ways_to_answer = st.sampled_from(WAYS_TO_ANSWER)
replies = st.sampled_from([("Yes", None), ("Use eu-west.", None), ("", 2), ("With care.", 3)])
endings = st.sampled_from(
    ["succeeded", "succeeded", "succeeded", "failed", "failed", "later", "stopped", "cannot-start"]
)


class Call(NamedTuple):
    """A call of the client whose envelope depends on how things stand."""

    agent: str
    method: str
    arguments: tuple
    keys: dict

    def make(self, swarm):
        """Return the receipt, or None if the client sent nothing."""
        with suppress(NotFound, UsageError):
            try:
                return getattr(swarm.client(self.agent), self.method)(*self.arguments, **self.keys)
            except Refused as refusal:
                return refusal.receipt


class Answer(NamedTuple):
    task_id: str
    named: promises.Question | None  # None: whichever is open when it is sent
    body: str
    option: int | None


def recent(items, pick):
    return items[-1 - pick % len(items)]


def outcome(swarm):
    """All that users can see, less ids and times: the tasks and the dead letters, and then the queues."""

    def timeless(ping):
        if ping["from"] == "@wakeline":
            return ping | {"at": None, "messageId": None, "extra": None}
        return ping | {"at": None, "extra": ping["extra"] | {"answersDistress": None}}

    def queue(agent):
        # Timers that fall due together fire in any order, and an alert about an agent follows the worker's looks.
        found = pings(swarm, agent)
        timed = [ping for ping in found if ping["kind"] in ("reminder", "stalled") or expiry(ping)]
        alerts = sorted((ping["kind"], ping["task"]["id"]) for ping in timed if ping["task"] and ping["task"]["id"])
        return [timeless(ping) for ping in found if ping not in timed], alerts

    def expiry(ping):
        return ping["kind"] == "closed" and ping["from"] == "@wakeline"

    found = task_store.find(swarm.store, TASKS)
    states = [task and (task.state, task.assignee, task.asked, task.entries, task.questions) for task in found]
    letters = [(letter["reason"], json.loads(letter["envelope"])) for letter in dead(swarm)]
    letters = [(reason, sayings.words_of(envelope), envelope["messageId"]) for reason, envelope in letters]
    return (states, letters), {agent: queue(agent) for agent in {*AGENTS, *queues(swarm)}}


def replay(store, log, batch_size):
    """Return the outcome when all that was sent between two calls or lapses of time waits in intake together."""
    swarm = TestSwarm(store)
    worker = Worker(store, swarm.settings.policy(), batch_size=batch_size, quiet=True)
    for event in log:
        if isinstance(event, dict):
            add(swarm, event)
            continue
        worker.drain()
        if isinstance(event, Call):
            event.make(swarm)
        else:
            swarm.advance(minutes=event)
    worker.drain()
    found = outcome(swarm)
    store.close()
    return found


class Conversation(RuleBasedStateMachine):
    def __init__(self, new_store):
        super().__init__()
        self.new_store = new_store
        self.swarm = TestSwarm(new_store())
        self.scene = Scene(self.swarm)
        self.minute = 0
        self.fresh_ids = (f"m{number}" for number in count())
        self.log = []  # envelopes, calls and minutes that passed
        self.sent = []  # each envelope or call, with the Answer that it is, if any
        self.counted = 0
        self.delivered = defaultdict(list)  # by message id: the minute, and the envelope or call
        self.heard = {}  # the minute at which some words last woke the operator
        self.questions = []
        self.known_to_operator = []  # the questions that it raised, or was given in an episode that succeeded
        self.running = []
        self.handled = set()  # the ids of pings that an episode has acted on
        self.episodes = 0

    def look(self):
        self.scene = Scene(self.swarm)
        self.questions += [asked for asked in self.scene.questions.values() if asked not in self.questions]
        # Once a task is forgotten, its id and its blocks' ids are free.
        self.questions = [asked for asked in self.questions if asked.task_id in self.scene.tasks]

    def messages_counted(self):
        return sum(self.swarm.operator_client().stats.status().outcomes.values())

    def say(self, envelope, message_id=None, answer=None):
        return self.send(envelope | {"messageId": message_id or next(self.fresh_ids)}, answer)

    def call(self, agent, method, *arguments, message_id, answer=None, **keys):
        return self.send(
            Call(agent, method, arguments, keys | {"messageId": message_id or next(self.fresh_ids)}), answer
        )

    def send(self, message, answer):
        """Send an envelope or make a call, and hold what follows to every promise."""
        before, is_call = self.scene, isinstance(message, Call)
        message_id = (message.keys if is_call else message)["messageId"]
        earlier = [each for minute, each in self.delivered[message_id] if self.minute - minute < RECEIPTS_KEPT]
        if is_call:
            receipt = message.make(self.swarm)
        else:
            (receipt,) = self.swarm.client(message.get("from")).send_many([json.dumps(message).encode()])
        self.log.append(message)
        self.sent.append((message, answer))
        self.look()
        step = Step(before, receipt, self.scene)

        if answer:
            named = answer.named or before.questions.get(answer.task_id)
            promises.check_answer(step, named, body=answer.body, option=answer.option)
        if message in earlier:
            assert receipt, "a resend is a duplicate"
            assert receipt.outcome == "duplicate", "a resend is a duplicate"
        if receipt is None:
            assert (self.scene.pings, self.scene.stored_tasks) == (before.pings, before.stored_tasks)
            return step

        promises.check_receipt(step)
        if not is_call:
            self.check_envelope(message, step, earlier)
        self.counted += not (is_call and receipt.outcome == "duplicate")  # the client knows such a one by itself
        if receipt.outcome == "delivered":
            self.delivered[message_id].append((self.minute, message))
        if receipt.sender == OPERATOR:
            self.known_to_operator += [q for q in self.scene.questions.values() if q not in before.questions.values()]
        return step

    def check_envelope(self, envelope, step, earlier):
        promises.check_nothing_vanishes(self.swarm, envelope, step)
        promises.check_distress_is_heard(
            self.swarm,
            envelope,
            step,
            heard_lately={words for words, minute in self.heard.items() if self.minute - minute < REPEAT_WINDOW},
            delivered_before={sayings.words_of(each) for each in earlier if isinstance(each, dict)},
        )
        if step.woke_the_operator:
            self.heard[sayings.words_of(envelope)] = self.minute

    # What agents say

    @initialize(first=questions, message_id=message_ids)
    def begin_with_work_and_a_question(self, first, message_id):
        self.assign(TASKS[0], "@a", "@b", None)
        self.assign(TASKS[1], "@a", "@c", None)
        self.block(TASKS[0], first, "input-required", "@a", message_id)

    @rule(envelope=sayings.envelopes, message_id=message_ids)
    def speak(self, envelope, message_id):
        self.say(envelope, message_id)

    @rule(envelopes=st.lists(sayings.misshapen_envelopes(), min_size=1, max_size=3), message_id=message_ids)
    def speak_badly(self, envelopes, message_id):
        for envelope in envelopes:
            self.say(envelope, message_id)

    @rule(task_id=tasks, sender=agents, to=agents, message_id=message_ids)
    def assign(self, task_id, sender, to, message_id):
        """The originator of a task that exists hands it over."""
        task = self.scene.tasks.get(task_id)
        report = {"id": task_id, "state": "submitted", "assignee": to}
        self.say(
            {"from": task.originator if task else sender, "to": to, "body": "Ship it.", "task": report}, message_id
        )

    @rule(task_id=tasks, to=agents, message_id=message_ids)
    def assign_with_a_deadline(self, task_id, to, message_id):
        self.call("@a", "assign", task_id, to, "Ship it soon.", expires_at=timedelta(hours=2), message_id=message_id)

    @rule(task_id=tasks, question=questions, state=st.sampled_from(WAITING), to=recipients, message_id=message_ids)
    def block(self, task_id, question, state, to, message_id):
        task = self.scene.tasks.get(task_id)
        report = {"id": task_id, "state": state, "blocker": question}
        self.say({"from": task.assignee if task else "@c", "to": to, "task": report}, message_id)

    @rule(task_id=tasks, state=st.sampled_from(["completed", "failed", "canceled"]), blocker=questions)
    def end_a_task(self, task_id, state, blocker):
        if task := self.scene.tasks.get(task_id):
            report = {"id": task_id, "state": state} | ({"blocker": blocker} if state == "failed" else {})
            self.say({"from": task.originator if state == "canceled" else task.assignee, "task": report})

    @rule(pick=picks, sender=answerers, way=ways_to_answer, reply=replies, message_id=message_ids)
    def answer(self, pick, sender, way, reply, message_id):
        """Answer a question that was open at some time, and may still be."""
        if self.questions:
            self.answer_question(recent(self.questions, pick), sender, way, reply, message_id)

    @rule(
        task_ids=st.tuples(tasks, tasks),
        asked=st.tuples(questions, questions),
        block_id=message_ids,
        sender=answerers,
        ways=st.tuples(ways_to_answer, ways_to_answer),
        reply=replies,
        minutes=st.sampled_from([0, 0, 60, 8 * DAY]),
    )
    def answer_again_after_the_next_question(self, task_ids, asked, block_id, sender, ways, reply, minutes):
        """First as a resend, and then as someone who is late. The two blocks may share their id, or their task."""
        self.block(task_ids[0], asked[0], "input-required", sender, block_id)
        if first := self.scene.questions.get(task_ids[0]):
            self.answer_question(first, sender, ways[0], reply, None)
            answer = self.sent[-1]
            self.wait(minutes)
            self.block(task_ids[1], asked[1], "input-required", sender, block_id)
            self.send(*answer)
            self.answer_question(first, OPERATOR, ways[1], reply, None)

    def answer_question(self, asked, sender, way, reply, message_id):
        body, option = reply
        answer = Answer(asked.task_id, None if way == "call" else asked, body, option)
        if way.startswith("call"):
            keys = {"option": option, "block_id": answer.named and asked.block_id}
            step = self.call(sender, "answer", asked.task_id, body, **keys, message_id=message_id, answer=answer)
        else:
            report = {"id": None if way == "inReplyTo alone" else asked.task_id, "state": "working", "option": option}
            envelope = {"from": sender, "body": body, "task": report}
            if way == "expectedBlock":
                report["expectedBlock"] = asked.block_id
            else:
                envelope["inReplyTo"] = asked.block_id
            step = self.say(envelope, message_id, answer)

        is_plain = sender == OPERATOR and not (option or message_id) and way != "inReplyTo alone"
        if is_plain and asked in step.before.questions.values():
            assert step.resumed == [asked], "the operator's answer to the open question resumes it"

    @rule(pick=picks, only_answers=st.booleans())
    def send_again(self, pick, only_answers):
        if sent := [(message, answer) for message, answer in self.sent if answer or not only_answers]:
            self.send(*recent(sent, pick))

    @rule(pick=picks, minutes=st.sampled_from([0, 0, REPEAT_WINDOW]))
    def complain_again_under_a_new_id(self, pick, minutes):
        if sent := [each for each, _ in self.sent if isinstance(each, dict) and sayings.distress_in(each)]:
            self.wait(minutes)
            self.say(recent(sent, pick))

    # Time and episodes

    @rule(minutes=st.sampled_from([1, 5, 15, 60, 60, DAY, 8 * DAY]))
    def wait(self, minutes):
        if minutes:
            self.minute += minutes
            self.log.append(minutes)
            self.swarm.advance(minutes=minutes)
            self.look()

    @rule(
        minutes=st.sampled_from([0, 1, 1]),
        report=st.sampled_from([None, "working", "completed", "input-required"]),
        question=questions,
        ending=st.none() | endings,
    )
    def run_episodes(self, minutes, report, question, ending):
        """Start all that may start. Each reports on the work that it was given, and ends now or stays running."""
        self.wait(minutes)
        for agent in AGENTS:
            if not (episode := self.start_episode(agent)):
                continue
            for ping in episode[1].pings:
                if report and ping.kind in ("assigned", "resumed") and ping.task.assignee == agent:
                    blocker = {"blocker": question} if report in WAITING else {}
                    self.say({"from": agent, "task": {"id": ping.task.id, "state": report} | blocker})
            if ending:
                self.end_episode(0, ending)

    @rule(task_id=tasks, to=agents, then=st.sampled_from(["completed", "failed", "canceled", "@b", "@c"]))
    def take_work_back_before_its_episode(self, task_id, to, then):
        """The queues are emptied first, so that nothing else is worth a wake. The ticket is already granted."""
        self.run_episodes(1, "working", None, "succeeded")
        self.assign(task_id, "@a", to, None)
        self.wait(1)
        if then in AGENTS:
            self.assign(task_id, "@a", then, None)
        else:
            self.end_a_task(task_id, then, sayings.QUESTIONS[0])
        self.run_episodes(0, None, None, "succeeded")

    def start_episode(self, agent):
        claim = leases.claim(self.swarm.store, agent, LEASE * 60_000, "test")
        if claim is None:
            return None
        digest = select.collect(self.swarm.store, agent, claim.attempt)
        live = [p for p in digest.pings if p.wake and p.id not in self.handled and not promises.is_stale(p, self.scene)]
        assert live, "no episode starts for only stale pings"
        shown = [self.scene.questions.get(ping.task.id) for ping in digest.pings if ping.kind == "blocked"]
        self.episodes += 1
        self.running.append((claim, digest, shown if agent == OPERATOR else []))
        return self.running[-1]

    @rule(pick=picks, ending=endings)
    def end_episode(self, pick, ending):
        """Its lease may have run out long ago."""
        if not self.running:
            return
        claim, digest, shown = episode = recent(self.running, pick)
        self.running.remove(episode)
        handled = [ping.id for ping in digest.pings] if ending == "succeeded" else []
        record = episode_record(claim, digest, EpisodeResult(ending), answers_for_tasks=claim.agent != OPERATOR)
        leases.finish(self.swarm.store, claim, record, handled)
        self.handled.update(handled)
        self.known_to_operator += shown if handled else []
        self.wait(1)

    # What always holds

    @invariant()
    def the_operator_has_had_or_holds_a_wake_for_exactly_the_open_blocks(self):
        blocked = [ping for ping in self.scene.pings.values() if ping.kind == "blocked" and ping.task.id in TASKS]
        assert not any(promises.is_stale(ping, self.scene) for ping in blocked)
        woken_for = {ping.task.id for ping in blocked if ping.to == OPERATOR and ping.wake}
        for asked in self.scene.questions.values():
            assert asked.task_id in woken_for or asked in self.known_to_operator
        listed = {task.id for task in self.swarm.operator_client().tasks.blocked(size=1_000).tasks}
        assert listed.intersection(TASKS) == self.scene.questions.keys()

    @invariant()
    def every_message_is_counted(self):
        assert self.messages_counted() == self.counted

    def teardown(self):
        try:
            if not sys.exception():
                self.check_batches()
        finally:
            self.swarm.store.close()

    def check_batches(self):
        """Replays have no episodes. Those take pings off queues, and must change no task and no refusal."""
        records, queued = outcome(self.swarm)
        if self.episodes:
            one_by_one, queued = replay(self.new_store(), self.log, 1)
            assert one_by_one == records, "episodes change no task"
        for batch_size in (3, 512):
            assert replay(self.new_store(), self.log, batch_size) == (records, queued), (
                "any split gives the same result"
            )


@pytest.mark.timeout(0 if "PROMISE_EXAMPLES" in os.environ else 300)
@pytest.mark.parametrize(("backend", "examples"), [("fakeredis", 3), ("redis", 30)])
def test_the_promises_hold_in_any_conversation(server, backend, examples):
    new_store = fake_store if backend == "fakeredis" else lambda: Store.open(server.url, token_hex(6))
    wanted = os.environ.get("PROMISE_EXAMPLES")
    chosen = settings(max_examples=int(wanted or examples), stateful_step_count=25, derandomize=not wanted)
    if not wanted:  # shrinking a failure takes longer than a test may
        chosen = settings(chosen, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Conversation(new_store), settings=chosen)


# A short run meets only some of the shapes and of the ways to answer, so these go through each of them.


@pytest.fixture
def conversation(server):
    started = Conversation(lambda: Store.open(server.url, token_hex(6)))
    yield started
    started.swarm.store.close()


@pytest.mark.parametrize("shape", sayings.shapes(TASKS[0], "status", "blocked", sayings.QUESTIONS[2]))
def test_a_block_of_any_shape_is_heard_and_so_is_its_late_repeat(conversation, shape):
    assert conversation.say({"from": "@b", "to": "@a"} | shape).woke_the_operator
    conversation.say({"from": "@b", "to": "@a"} | shape)
    conversation.complain_again_under_a_new_id(0, REPEAT_WINDOW)


@pytest.mark.parametrize("minutes", [0, 8 * DAY])
@pytest.mark.parametrize("next_task", TASKS[:2])
@pytest.mark.parametrize("way", WAYS_TO_ANSWER)
def test_an_old_answer_never_resumes_the_next_question_with_the_same_id(conversation, way, next_task, minutes):
    asked = sayings.QUESTIONS[0], sayings.QUESTIONS[2]
    conversation.answer_again_after_the_next_question(
        (TASKS[0], next_task), asked, "1", OPERATOR, (way, way), ("Yes", None), minutes
    )


def test_a_late_answer_to_a_renamed_block_resumes_no_other_task(conversation):
    for task_id in TASKS[:2]:
        for question in sayings.QUESTIONS[1:3]:
            conversation.block(task_id, question, "input-required", None, "1")
    asked = conversation.scene.questions[TASKS[0]]
    conversation.answer_question(asked, OPERATOR, "call", ("Yes", None), None)
    conversation.answer_question(asked, OPERATOR, "inReplyTo alone", ("Yes", None), None)
