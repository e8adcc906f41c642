"""A seeded day in a swarm of 12 agents: episodes under Wakeline, and under a mailbox that wakes on every message.

Both get the same messages at the same moments. An episode takes no time, and the mailbox's extra wakes send nothing.
"""

import heapq
import random
from collections import Counter

from tests.benchmarks.rig import Row, at_least
from wakeline.digests import select
from wakeline.rules.records import Episode
from wakeline.store import Store, leases
from wakeline.testing import TestSwarm

AGENTS = [f"@a{number}" for number in range(12)]
DAY = 86_400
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


def live_through(swarm, events):
    """Return the episodes of each agent, and the tasks whose block reached the operator."""
    episodes, heard, clock = Counter(), set(), 0.0
    looks = [(at + delay, None, None) for at, _, _ in events for delay in (2.1, 10.1)]
    looks = sorted([*looks, *((at, None, None) for at in range(0, DAY + 3_600, 60))], key=lambda look: look[0])
    for at, _, envelope in heapq.merge(events, looks, key=lambda event: event[0]):
        swarm.advance(seconds=at - clock)
        clock = at
        if envelope:
            swarm.client(envelope["from"]).send_many([envelope])
        for name in swarm.store.redis.hkeys(swarm.store.keys.tickets):
            if claim := leases.claim(swarm.store, name.decode(), 15_000, "simulation"):
                pings = select.collect(swarm.store, claim.agent).pings
                episodes[claim.agent] += 1
                heard |= {ping.task.id for ping in pings if ping.kind == "blocked" and ping.to == "@operator"}
                episode = Episode(claim.started_at, claim.attempt, "simulation", "succeeded")
                leases.finish(swarm.store, claim, episode, [ping.id for ping in pings])
    return episodes, heard


def day(server):
    events = script(seed=1)
    episodes, heard = live_through(TestSwarm(Store.open(server.url, "default")), events)
    blocks = {envelope["task"]["id"] for _, kind, envelope in events if kind == "block"}
    mix = Counter(kind for _, kind, _ in events)
    direct = sum(amount for kind, amount in mix.items() if "broadcast" not in kind)
    mailbox = direct + (len(events) - direct) * (len(AGENTS) - 1)
    notified = episodes.pop("@operator")
    ours = episodes.total()
    yield at_least(
        "Agents' episodes in a simulated day", f"{ours:,}", f"a plain mailbox: {mailbox:,}", mailbox / ours, 5
    )
    yield Row("… if nobody broadcast", f"{ours:,}", f"a plain mailbox: {direct:,}", direct / ours)
    what = f"… blocks heard by the operator, who was notified {notified} times"
    yield Row(what, f"{len(heard)} of {len(blocks)}", target="all", met=heard == blocks)
    yield Row("… its messages", ", ".join(f"{amount} {kind}" for kind, amount in mix.most_common()))
