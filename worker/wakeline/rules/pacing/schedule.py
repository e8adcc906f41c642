"""Step 4 of a message's path: when a waking ping starts an episode.

The ping came from `rules/tasks/move.py`, and the commit that wrote it made its agent *due*: at once for a block or an
answer, otherwise after a short lull, so that a burst costs one episode. Each turn of the loop calls `consider` for
every agent that is due, which does not yet mean that it may start. If it may, the agent gets a *ticket*, and
`wakes/episode.py` takes over.

The wake queue is the truth. `consider` never asks what has happened, only how things stand: is there a waking ping, a
running episode, a pause, a limit? And while a waking ping is pending, it sets a time to look again. So a lost
job or a dead trigger host delays a wake, and cannot lose it. The exception is an agent whose ticket nobody has used for
`unhandled_ping`. Looking at it for ever would be a write each time, so it is *parked*, and `store/lua/parked.lua` makes
it due again once anything about it changes.

`verdict` is the one answer to "why is this agent being woken, or not?". The worker acts on it, and `wakeline explain`
prints it.
"""

from typing import Literal, NamedTuple

from wakeline.rules.delivery import alerts
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import AgentFacts, Lease
from wakeline.rules.pacing import floods, limits, results
from wakeline.rules.pacing.limits import DAY, Restraint
from wakeline.rules.policy import Policy
from wakeline.rules.records import Pacing
from wakeline.rules.state import State
from wakeline.rules.tasks import approvals
from wakeline.timestamps import Timestamp, ms, span

Standing = Literal[
    "running",
    "paused",  # by hand; pausing everyone leaves the operator out
    "held",  # by a limit on failures, episodes or spending; no limit applies to the operator
    "spaced",  # slowed down, because its episodes get nowhere; the operator only for a moment, in a flood
    "quiet",  # it has no waking ping
    "retrying",
    "due",  # nothing holds it back
]

# A ticket that no host has used is granted again within these bounds, which replaces a lost job.
_SOONEST_LOOK, _LATEST_LOOK = 3_000, 20_000
_FLOOD = 10_000  # pings on one queue
_BEHIND = 200  # a worker whose intake is this many milliseconds old has a backlog
_UNREACHABLE_AFTER = 3  # episodes in a row
_LATE = 250  # a worker that sees a lease run out this long after it did was away itself
_FOR_GOOD = 50 * 365 * DAY  # a longer pause has no end worth naming


class Verdict(NamedTuple):
    standing: Standing
    why: str  # for people
    until: Timestamp = 0  # when this ends by itself, if it does
    restraint: Restraint | None = None


def verdict(policy: Policy, facts: AgentFacts, pacing: Pacing, now: Timestamp) -> Verdict:
    """Say how an agent stands. The first that applies decides, and only `due` lets an episode start."""
    if facts.lease and facts.lease.is_running(now):
        episode = facts.lease.episode
        why = f"An episode has run on {episode.host} for {span(now - episode.started_at)}."
        return Verdict("running", why, facts.lease.until)
    if facts.lease and _is_in_grace(facts.lease, pacing, now):
        why = f"Its episode on {facts.lease.episode.host} has not been heard from, and is given a moment more."
        return Verdict("running", why, pacing.grace_until)

    if now < facts.paused_until:
        left = facts.paused_until - now
        why = f"It is paused for {span(left)} more." if left < _FOR_GOOD else "It is paused."
        return Verdict("paused", why, facts.paused_until)

    if restraint := limits.restraint_on(policy, facts, pacing, now):
        lasts = f"That lasts {span(restraint.until - now)} more. `wakeline resume {facts.agent}` lifts this."
        return Verdict(restraint.standing, f"It {restraint.cause}. {lasts}", restraint.until, restraint)

    if facts.waking_since is None:
        return Verdict("quiet", "Only quiet pings are pending." if facts.depth else "Nothing is pending.")

    skips_the_delay = limits.earns_a_try(facts, pacing, now) or floods.has_new_distress(policy, facts, pacing, now)
    if now < pacing.retry_at and not skips_the_delay:
        cause = f"failed ({pacing.failures} in a row)" if not pacing.postponements else "asked to be tried later"
        if "usage-limit" in pacing.alerts and pacing.postponements:
            cause = "met a usage limit"
        why = f"Its last episode {cause}; the next try is in {span(pacing.retry_at - now)}."
        return Verdict("retrying", why, pacing.retry_at)

    if now < (gathers_until := floods.gathers_until(policy, facts, pacing, now)):
        why = f"Its pings come in a flood, and are gathered for {span(gathers_until - now)} more."
        return Verdict("spaced", why, gathers_until)

    if facts.has_ticket:
        why = (
            f"Its wake is queued, but no trigger has taken it: none runs for {facts.agent}, or all its slots are busy."
        )
        return Verdict("due", why)
    # Only `explain` can get here during the lull, since the loop does not consider the agent before its end.
    return Verdict("due", "A waking ping is pending; the wake starts once its pings settle.")


def cannot_reach_operator(policy: Policy, facts: AgentFacts, pacing: Pacing, now: Timestamp) -> bool:
    """Whether the operator's trigger keeps failing, or nothing runs it. Only an outside monitor can tell them that."""
    if pacing.failures + pacing.postponements >= _UNREACHABLE_AFTER:
        return True
    if not (policy.operators_trigger and facts.waking_since) or verdict(policy, facts, pacing, now).standing != "due":
        return False
    return now - max(facts.waking_since, pacing.attended_at) > ms(policy.timing.unhandled_ping)


def consider(state: State, effects: Effects, facts: AgentFacts, horizon: Timestamp) -> None:
    """Decide whether a due agent may start, and when to look at it again. Intake is handled up to `horizon`."""
    agent, lease = facts.agent, facts.lease
    pacing = state.pacing.get(agent) or Pacing()
    effects.revoke_ticket(agent)  # it is granted again below, if it is still deserved

    is_behind = state.now - horizon > _BEHIND
    # The episode has ended, or its host has died and left `ended_at` at 0.
    is_over = lease and not (lease.is_running(state.now) or _earns_grace(state, lease, pacing))
    if lease and is_over and lease.episode.ended_at >= horizon and not is_behind:
        # Its last reports may still be in intake. They are worth a moment's wait, since the limits depend on them, but
        # not the wait for a backlog.
        effects.look_again(agent, state.now + 1)
        return
    if lease and lease.was_given_up:
        results.take_back(effects, agent, lease.episode, pacing)
    if lease and is_over:
        # Booking frees the lease. The next ticket is in the same commit, so no episode slips past a limit.
        results.book(state, effects, facts, lease.episode, pacing)
    results.judge(state, effects, facts, pacing, horizon)
    if pacing.attempts and limits.starts_afresh(facts, pacing, state.now):
        pacing.attempts = 0

    if facts.depth >= _FLOOD and facts.waking_since:
        alerts.flooded(state, effects, agent, pacing, facts.depth)
    elif facts.depth < _FLOOD // 2:
        alerts.retract(effects, pacing, "flooded")

    found = verdict(state.policy, facts, pacing, state.now)
    next_look = _act_on(state, effects, found, facts, pacing)
    if pacing.unjudged or (is_behind and found.standing == "running"):
        next_look = state.now + 1  # in a backlog that means each time wakes are considered, and otherwise only once
    if pacing.remind_at is not None and pacing.remind_at <= state.now:
        approvals.remind(state, effects, agent, pacing)
    effects.look_again(agent, min(filter(None, (next_look, pacing.remind_at)), default=None))
    limited_until = limits.limited_until(state.policy, agent, pacing, state.now)
    if limited_until > state.now or agent in state.maybe_held:
        effects.note_limited(agent, limited_until)
    if pacing != Pacing():
        state.pacing.put(agent, pacing)


def _earns_grace(state: State, lease: Lease, pacing: Pacing) -> bool:
    """Whatever kept the worker away, such as sleep or an outage, may have kept the host from renewing too."""
    if not lease.episode.ended_at and state.now - lease.until > _LATE and pacing.grace_until < lease.until:
        pacing.grace_until = state.now + ms(state.timing.lease) // 3
    return _is_in_grace(lease, pacing, state.now)


def _is_in_grace(lease: Lease, pacing: Pacing, now: Timestamp) -> bool:
    return not lease.episode.ended_at and now < pacing.grace_until


def _act_on(state: State, effects: Effects, found: Verdict, facts: AgentFacts, pacing: Pacing) -> Timestamp | None:
    """Return when to look at the agent again."""
    agent, now = facts.agent, state.now
    if found.standing == "running":  # pings that come meanwhile earn one more episode, after this one
        return found.until
    if facts.waking_since is None:  # its waking pings were handled or withdrawn
        alerts.retract(effects, pacing, "unhandled")
        return None
    # Time under a pause or a limit does not count toward the alert further down; `attended_at` is when that time ends.
    if found.standing == "paused":
        pacing.attended_at = min(found.until, now + DAY)
        return pacing.attended_at
    if found.restraint:
        alerts.limit_reached(state, effects, agent, pacing, found.restraint.topic, found.restraint.cause)
        pacing.attended_at = found.until
        return min(found.until, now + _LATEST_LOOK)

    # Nothing holds it back on purpose. If its ping lies there all the same, something is broken.
    waited = now - max(facts.waking_since, pacing.attended_at)
    patience = ms(state.timing.unhandled_ping) - waited
    if patience <= 0 and agent != state.operator:
        alerts.unhandled_ping(state, effects, facts, pacing, waited)

    if found.standing == "due":
        effects.grant_ticket(agent, attempt=pacing.attempts + 1)
        if patience <= 0:
            return None  # it is parked
        next_look = now + min(max(waited // 4, _SOONEST_LOOK), _LATEST_LOOK)
    else:
        next_look = found.until
    if patience > 0:
        return min(next_look, now + patience)
    return next_look
