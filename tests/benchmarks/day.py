"""A seeded day in a swarm: episodes under Wakeline, and under a mailbox that wakes on every message.

Twelve agents follow a script. Both sides get the same messages at the same moments, an episode takes no time, and the
mailbox's extra wakes send nothing. Six more agents hold the three `conversations`, whose course depends on when they
are woken. Those are counted apart, since a loop that never ends would make the mailbox look as bad as one liked.
"""

import heapq
import random
from collections import Counter
from functools import partial
from itertools import count

from tests.benchmarks.conversations import CONVERSATIONS, TURN, episodes_under_a_mailbox
from tests.benchmarks.rig import Row, at_least
from wakeline.digests import select
from wakeline.store import Store, leases
from wakeline.testing import TestSwarm
from wakeline.wakes.record import episode_record
from wakeline.wakes.triggers.base import EpisodeResult

AGENTS = [f"@a{number}" for number in range(12)]
DAY = 86_400
_LULLS = (2.1, 10.1)  # just after the shortest and the longest wait for a burst of pings to settle
_LEASE = 3_600_000
_IDLE = ["I'm idle and ready for the next task.", "Nothing on my plate.", "[capacity] one slot open", "Standing by."]


def _task_life(rng, task_id, at):
    lead, hand = rng.sample(AGENTS, 2)

    def move(sender, state, body, **more):
        to = hand if sender == lead else lead
        return {"from": sender, "to": to, "body": body, "task": {"id": task_id, "state": state, **more}}

    yield at, "task", move(lead, "submitted", "Build the importer.")
    yield (at := at + rng.uniform(15, 60)), "task", move(hand, "working", "On it.")
    for step in range(rng.randrange(3)):
        yield (at := at + rng.uniform(120, 600)), "progress", move(hand, "working", f"Step {step} is merged.")
    if rng.random() < 0.3:
        blocker = {"summary": "The region is not stated.", "requestedInput": "Name the region."}
        yield (at := at + rng.uniform(60, 600)), "block", move(hand, "input-required", "", blocker=blocker)
        yield (at := at + rng.uniform(60, 1_800)), "task", move(lead, "working", "Use eu-west.")
    yield (at := at + rng.uniform(120, 900)), "task", move(hand, "completed", "The importer is merged.")
    yield at + 1, "idle broadcast", {"from": hand, "to": "AGENT:*", "subject": rng.choice(_IDLE)}
    if rng.random() < 0.5:
        yield at + rng.uniform(15, 60), "thanks", {"from": lead, "to": hand, "body": "Thanks!"}


def script(seed):
    """Return the day's messages, each with its second and its kind."""
    rng, events = random.Random(seed), []
    for number in range(120):
        events += _task_life(rng, f"t{number}", rng.uniform(0, DAY - 7_200))
    for _ in range(60):
        (sender, to), at = rng.sample(AGENTS, 2), rng.uniform(0, DAY - 60)
        for part in range(rng.randint(1, 4)):
            events.append((at + part * 0.5, "mail", {"from": sender, "to": to, "body": f"Review note {part} on #12."}))
    for _ in range(24):
        news = {"from": rng.choice(AGENTS), "to": "@all", "body": "The schema change is merged."}
        events.append((rng.uniform(0, DAY), "news broadcast", news))
    for agent in AGENTS[1:]:
        for at in range(rng.randrange(1, 3_600), DAY, 3_600):
            events.append((at, "heartbeat", {"from": agent, "to": AGENTS[0], "body": "HEARTBEAT_OK"}))
    return sorted(events, key=lambda event: event[0])


class Simulation:
    """Plays the trigger host on the swarm's clock. It starts an episode only with a ticket from the worker."""

    def __init__(self, swarm, events, conversations):
        self.episodes = Counter()
        self.spaced = Counter()  # the episodes that spacing made wait
        self.longest_wait = Counter()  # seconds from a waking message to its episode, in the conversations
        self.heard = set()  # the tasks whose block reached the operator
        self._swarm = swarm
        self._clock = 0.0
        self._agenda, self._order = [], count()
        self._replies = {agent: each.reply for each in conversations for agent in each.agents}
        self._waiting_since, self._seen_spaced = {}, set()
        for at, _, envelope in events:
            self._plan(at, partial(self._send, envelope))
        for conversation in conversations:
            self._plan(0, partial(self._send, conversation.opening))

    def run(self, seconds):
        for at in range(0, seconds, 60):
            self._plan(at)
        while self._agenda and self._agenda[0][0] < seconds:
            at, _, action = heapq.heappop(self._agenda)
            self._swarm.advance(seconds=at - self._clock)
            self._clock = at
            if action:
                action()
            for name in self._swarm.store.redis.hkeys(self._swarm.store.keys.tickets):
                if claim := leases.claim(self._swarm.store, name.decode(), _LEASE, "simulation"):
                    self._start(claim)
            for agent in self._waiting_since.keys() - self._seen_spaced:
                if self._swarm.operator_client().agents.explain(agent, episodes=1).standing == "spaced":
                    self._seen_spaced.add(agent)
        return self

    def _plan(self, at, action=None):
        """With no action, it is only a look for tickets."""
        heapq.heappush(self._agenda, (at, next(self._order), action))

    def _send(self, envelope):
        (receipt,) = self._swarm.client(envelope["from"]).send_many([envelope])
        for agent in self._replies.keys() & receipt.woken:
            self._waiting_since.setdefault(agent, self._clock)
        for lull in _LULLS:
            self._plan(self._clock + lull)

    def _start(self, claim):
        agent, digest = claim.agent, select.collect(self._swarm.store, claim.agent, claim.attempt)
        self.episodes[agent] += 1
        self.heard |= {ping.task.id for ping in digest.pings if ping.kind == "blocked" and agent == "@operator"}
        if agent not in self._replies:
            self._finish(claim, digest)
            return
        self.longest_wait[agent] = max(self.longest_wait[agent], self._clock - self._waiting_since.pop(agent))
        self.spaced[agent] += agent in self._seen_spaced
        self._seen_spaced.discard(agent)
        self._plan(self._clock + TURN, partial(self._reply_and_finish, claim, digest))

    def _reply_and_finish(self, claim, digest):
        for ping in digest.pings:
            if envelope := self._replies[claim.agent](claim.agent, ping.task and ping.task.id):
                self._send(envelope)
        self._finish(claim, digest)

    def _finish(self, claim, digest):
        record = episode_record(
            claim, digest, EpisodeResult("succeeded"), answers_for_tasks=claim.agent in self._replies
        )
        leases.finish(self._swarm.store, claim, record, [ping.id for ping in digest.pings])


def total(counts, agents):
    return sum(counts[agent] for agent in agents)


def day(server):
    events, seconds = script(seed=1), DAY + 3_600
    swarm = TestSwarm(Store.open(server.url, "default"))
    lived = Simulation(swarm, events, [make() for make in CONVERSATIONS]).run(seconds)
    yield from _scripted_rows(lived, events)
    for make in CONVERSATIONS:
        yield from _conversation_rows(lived, make(), seconds)


def _scripted_rows(lived, events):
    blocks = {envelope["task"]["id"] for _, kind, envelope in events if kind == "block"}
    mix = Counter(kind for _, kind, _ in events)
    direct = sum(amount for kind, amount in mix.items() if "broadcast" not in kind)
    mailbox = direct + (len(events) - direct) * (len(AGENTS) - 1)
    ours = total(lived.episodes, AGENTS)
    what = "Scripted agents' episodes in a simulated day"
    yield at_least(what, f"{ours:,}", f"a plain mailbox: {mailbox:,}", mailbox / ours, 5)
    yield Row("… if nobody broadcast", f"{ours:,}", f"a plain mailbox: {direct:,}", direct / ours)
    what = f"… blocks heard by the operator, who was notified {lived.episodes['@operator']} times in all"
    yield Row(what, f"{len(lived.heard)} of {len(blocks)}", target="all", met=lived.heard == blocks)
    yield Row("… their messages", ", ".join(f"{amount} {kind}" for kind, amount in mix.most_common()))


def _conversation_rows(lived, conversation, seconds):
    ours, spaced = total(lived.episodes, conversation.agents), total(lived.spaced, conversation.agents)
    mailbox = episodes_under_a_mailbox(conversation, seconds)
    yield Row(f"Episodes of the {conversation.name}", f"{ours:,}", f"a plain mailbox: {mailbox:,}", mailbox / ours)
    longest = max(lived.longest_wait[agent] for agent in conversation.agents)
    is_loop = conversation.name == "acknowledgement loop"
    yield Row(
        "… wakes delayed by spacing",
        f"{spaced} of {ours}; the longest wait was {longest:,.0f} s",
        target="some" if is_loop else "none",
        met=spaced > 0 if is_loop else (spaced, ours) == (0, mailbox),
    )
