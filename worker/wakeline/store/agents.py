"""What is known of each agent: whether it has spoken, how it stands, and when its wake is due."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from wakeline.rules.decision import Decision
from wakeline.rules.inputs import AgentFacts
from wakeline.rules.records import Pacing
from wakeline.rules.state import DECODERS
from wakeline.store import Store, leases
from wakeline.store.redis.link import Link
from wakeline.store.redis.scripts import Command
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Timestamp, entry_time, ms

_AT_ONCE = 256
WOKEN, GIVEN_DISTRESS = "any:", "distress:"
"""Before an agent's name, these make further fields of the `work` hash."""


class AgentState(NamedTuple):
    """All that the wake verdict needs."""

    facts: AgentFacts
    pacing: Pacing
    now: Timestamp


def pinged(store: Store) -> list[str]:
    return _members(store, store.keys.agents)


def troubled(store: Store) -> list[str]:
    return _members(store, store.keys.troubled)


def senders(store: Store) -> list[str]:
    return _members(store, store.keys.heard)


def maybe_held(store: Store) -> set[str]:
    return {name.decode() for name in store.run("held")}


def states(store: Store, agents: Sequence[str]) -> list[AgentState]:
    found: list[AgentState] = []
    while len(found) < len(agents):  # one script gets only so far into long queues
        now, rows, sure = store.run("agents", *agents[len(found) : len(found) + _AT_ONCE])
        for facts, pacing in facts_and_pacing(rows)[:sure]:
            found.append(AgentState(facts, DECODERS["pacing"](pacing) if pacing else Pacing(), now))
    return found


def read_facts(link: Link, agents: Sequence[str]) -> list[Command]:
    starts = range(0, len(agents), _AT_ONCE)
    return [link.scripts.command("agents", *agents[start : start + _AT_ONCE]) for start in starts]


def all_facts(replies: list[Any]) -> list[AgentFacts]:
    """Read the replies to `read_facts`. A waking ping far down a long queue may be overlooked."""
    return [facts for _, rows, _ in replies for facts, _ in facts_and_pacing(rows)]


def facts_and_pacing(rows_and_notes: list[Any]) -> list[tuple[AgentFacts, bytes | None]]:
    """Read what `agent_row` and `notes_on` in prelude.lua return: each agent's facts, and its pacing record."""
    rows, notes = rows_and_notes
    return [(_as_facts(row, others), pacing) for row, pacing, *others in zip(rows, *notes, strict=True)]


def _as_facts(row: list[Any], notes: list[Any]) -> AgentFacts:
    name, depth, waking_id, mail_id, paused_until, lease = row
    ticket, progress_at, words, woke_at, told_at, work_at, distress_at, woken_at = notes  # as in `notes_on`
    return AgentFacts(
        agent=name.decode(),
        depth=depth,
        waking_since=entry_time(waking_id.decode()) if waking_id else None,
        operator_mail_at=entry_time(mail_id.decode()) if mail_id else 0,
        progress_at=int(progress_at or 0),
        paused_until=paused_until,
        lease=leases.as_lease(lease),
        has_ticket=ticket is not None,
        work_at=int(work_at or 0),
        last_words=(words or b"").decode(),
        woke_others_at=int(woke_at or 0),
        told_operator_at=int(told_at or 0),
        distress_at=int(distress_at or 0),
        woken_at=int(woken_at or 0),
    )


def look_again_at_all(store: Store) -> None:
    """Make every agent due that is waiting for something."""
    writes = Writes(store)
    writes.scores(store.keys.wake_by, dict.fromkeys(pinged(store), 0), "XX")
    with_tickets = [name.decode() for name in store.one("HKEYS", store.keys.tickets)]  # some may be parked
    writes.scores(store.keys.wake_by, dict.fromkeys(with_tickets, 0))
    writes.apply()


def write(writes: Writes, decision: Decision) -> None:
    keys, effects, now, timing = writes.keys, decision.effects, decision.now, decision.timing
    writes.spread("SADD", keys.heard, list(effects.senders - {""}))
    writes.notes(keys.progress, effects.progress)
    woken = [WOKEN + agent for agent in effects.wake_now | effects.wake_after_lull]
    distressed = [GIVEN_DISTRESS + agent for agent in effects.given_distress]
    writes.spread("note_all", keys.work, [*effects.given_work, *distressed, *woken], str(now))
    writes.notes(keys.words, effects.words)
    writes.notes(keys.woke_others, effects.woke_others)
    writes.notes(keys.told_operator, effects.told_operator)
    if effects.limited:
        writes.scores(keys.limited, effects.limited)
        writes.call("ZREMRANGEBYSCORE", keys.limited, "-inf", now)
    for agent, raw in decision.records["pacing"].items():
        pacing = DECODERS["pacing"](raw) if raw else Pacing()
        writes.call("SADD" if pacing.alerts or pacing.failures else "SREM", keys.troubled, agent)

    # The order matters. The next looks were decided without this batch's pings, which can only bring one forward.
    writes.scores(keys.wake_by, effects.next_looks)
    writes.spread("ZREM", keys.settled_at, list(effects.next_looks))
    writes.notes(keys.tickets, effects.tickets)
    writes.spread("make_due", str(now), list(effects.wake_now), "")
    lull_ends, deadline = now + ms(timing.settle), now + ms(timing.settle_limit)
    writes.spread("make_due", str(deadline), list(effects.wake_after_lull - effects.wake_now), str(lull_ends))


def _members(store: Store, key: str) -> list[str]:
    return sorted(name.decode() for name in store.one("SMEMBERS", key))
