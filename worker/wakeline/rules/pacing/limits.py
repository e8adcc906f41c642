"""The brakes on an agent that fails, runs too often or gets nowhere."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from wakeline import defaults
from wakeline.rules.delivery.alerts import AgentTopic
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import EVERYONE, AgentFacts
from wakeline.rules.policy import Policy
from wakeline.rules.records import Pacing
from wakeline.rules.state import WHOLE_LIST, State
from wakeline.timestamps import Timestamp, ms

DAY = ms(defaults.DAY)


class Restraint(NamedTuple):
    """A limit that has been reached."""

    topic: AgentTopic
    standing: Literal["held", "spaced"]
    cause: str  # follows the agent's name
    until: Timestamp


Limit = Callable[[Policy, AgentFacts, Pacing], Restraint | None]


def failures(policy: Policy, facts: AgentFacts, pacing: Pacing) -> Restraint | None:
    if pacing.failures < policy.timing.hold_after:
        return None
    return Restraint("failures", "held", f"is held after {pacing.failures} failed episodes in a row", pacing.retry_at)


def daily_limit(policy: Policy, facts: AgentFacts, pacing: Pacing) -> Restraint | None:
    if facts.operator_mail or pacing.day_count < policy.episodes_per_day.get(facts.agent, defaults.EPISODES_PER_DAY):
        return None
    cause = f"is held at its limit of {pacing.day_count} episodes a day"
    return Restraint("daily-limit", "held", cause, pacing.day_start + DAY)


def spacing(policy: Policy, facts: AgentFacts, pacing: Pacing) -> Restraint | None:
    timing = policy.timing
    if facts.operator_mail or pacing.fruitless < timing.space_after:
        return None
    doublings = min(pacing.fruitless - timing.space_after, 32)
    gap = min(timing.spacing_min * 2**doublings, timing.spacing_max, timing.rest)
    cause = f"is being slowed down: {pacing.fruitless} episodes in a row moved no task on"
    return Restraint("spacing", "spaced", cause, pacing.last_end + ms(gap))


LIMITS: list[Limit] = [failures, daily_limit, spacing]


def restraint_on(policy: Policy, facts: AgentFacts, pacing: Pacing, now: Timestamp) -> Restraint | None:
    """Return the first limit that holds an agent back now. None ever holds the operator, or a block could be silent."""
    if facts.agent == policy.roster.operator:
        return None
    for limit in LIMITS:
        restraint = limit(policy, facts, pacing)
        if restraint and now < restraint.until:
            return restraint
    return None


def episodes_today(pacing: Pacing, now: Timestamp) -> int:
    """An agent's day starts with its first episode, and lasts 24 hours."""
    return pacing.day_count if now < pacing.day_start + DAY else 0


def lift(state: State, effects: Effects, who: str) -> None:
    """Lift every limit on one agent, or on EVERYONE."""
    agents = state.pinged_agents.get(WHOLE_LIST) if who == EVERYONE else [who]
    for agent in agents:
        pacing = state.pacing.get(agent) or Pacing()
        effects.withdraw(pacing.alerts.values())
        state.pacing.put(agent, Pacing(attempts=pacing.attempts, attended_at=state.now))
        effects.look_again(agent, state.now)
