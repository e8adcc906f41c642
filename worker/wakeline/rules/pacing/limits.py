"""The brakes on an agent that fails, runs too often or gets nowhere, and what gets past each."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from wakeline import defaults
from wakeline.rules.delivery.alerts import AgentTopic
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import AgentFacts
from wakeline.rules.policy import Policy
from wakeline.rules.records import Pacing
from wakeline.rules.state import State
from wakeline.timestamps import Timestamp, ms

DAY = ms(defaults.DAY)
_HOUR = ms(defaults.HOUR)
_PASSES_AN_HOUR = 10
ROOM_FOR_NEW_WORDS = 10  # this many episodes with something new in them weigh as much as one with nothing new


class Restraint(NamedTuple):
    """A limit that has been reached."""

    topic: AgentTopic
    standing: Literal["held", "spaced"]
    cause: str  # follows the agent's name
    until: Timestamp


class Limit(NamedTuple):
    reached: Callable[[Policy, str, Pacing], Restraint | None]
    is_passed: Callable[[AgentFacts, Pacing, Timestamp], bool]


def failures(policy: Policy, agent: str, pacing: Pacing) -> Restraint | None:
    if pacing.failures < policy.timing.hold_after or pacing.refused:  # one message must not hold up the rest
        return None
    return Restraint("failures", "held", f"is held after {pacing.failures} failed episodes in a row", pacing.retry_at)


def sign_in(policy: Policy, agent: str, pacing: Pacing) -> Restraint | None:
    if not pacing.is_signed_out:
        return None
    return Restraint("sign-in", "held", "is held, since its key or sign-in was refused", pacing.retry_at)


def budget(policy: Policy, agent: str, pacing: Pacing) -> Restraint | None:
    used, allowed = pacing.budget_used, policy.budgets.get(agent)
    if used is None or allowed is None:
        return None
    until = max(pacing.spent_by_day) + DAY
    if allowed.tokens and used.tokens >= allowed.tokens:
        return Restraint("budget", "held", f"is held at {used.tokens:,} of {allowed.tokens:,} tokens a day", until)
    for currency, amount in used.money.items():
        if allowed.cost and amount >= allowed.cost:
            return Restraint("budget", "held", f"is held at {amount:.2f} of {allowed.cost:g} {currency} a day", until)
    return None


def daily_limit(policy: Policy, agent: str, pacing: Pacing) -> Restraint | None:
    counted = pacing.day_count - pacing.day_forgiven
    if counted < policy.episodes_per_day.get(agent, defaults.EPISODES_PER_DAY):
        return None
    cause = f"is held at its limit of {counted} episodes a day"
    return Restraint("daily-limit", "held", cause, pacing.day_start + DAY)


def spacing(policy: Policy, agent: str, pacing: Pacing) -> Restraint | None:
    timing = policy.timing
    if pacing.fruitless < timing.space_after:
        return None
    doublings = min(pacing.fruitless - timing.space_after, 32)
    gap = min(timing.spacing_min * 2**doublings, timing.spacing_max, timing.rest)
    episodes = pacing.fruitless + pacing.talkative - pacing.talkative // ROOM_FOR_NEW_WORDS
    cause = f"is being slowed down: {episodes} episodes in a row moved no task on"
    return Restraint("spacing", "spaced", cause, pacing.last_end + ms(gap))


def has_operators_mail(facts: AgentFacts, pacing: Pacing, now: Timestamp) -> bool:
    """Whether a person has written since the last episode. That is worth one try, whatever the limit."""
    return _is_unseen(facts.operator_mail_at, pacing, now) and not _is_too_quick(pacing, now)


def earns_a_try(facts: AgentFacts, pacing: Pacing, now: Timestamp) -> bool:
    """Whether the cause of a failure may be gone: the operator has written since, or the pings that failed are."""
    if has_operators_mail(facts, pacing, now) or (pacing.refused and _is_unseen(facts.woken_at, pacing, now)):
        return True
    return not pacing.postponements and starts_afresh(facts, pacing, now) and not _is_too_quick(pacing, now)


def has_work(facts: AgentFacts, pacing: Pacing, now: Timestamp) -> bool:
    """Spacing is for talk. It never delays an assignment, an answer, a block or a result."""
    return facts.work_at > pacing.served_at or has_operators_mail(facts, pacing, now)


LIMITS = [
    Limit(sign_in, is_passed=has_operators_mail),
    Limit(failures, is_passed=earns_a_try),
    Limit(daily_limit, is_passed=has_operators_mail),
    Limit(budget, is_passed=lambda *_: False),  # the operator gives out most work, so it would never hold
    Limit(spacing, is_passed=has_work),
]


def restraint_on(policy: Policy, facts: AgentFacts, pacing: Pacing, now: Timestamp) -> Restraint | None:
    """Return the first limit that holds an agent back now. None ever holds the operator, or a block could be silent."""
    if facts.agent == policy.roster.operator:
        return None
    for limit in LIMITS:
        restraint = limit.reached(policy, facts.agent, pacing)
        if restraint and now < restraint.until and not limit.is_passed(facts, pacing, now):
            return restraint
    return None


def count_episode(pacing: Pacing, started_at: Timestamp) -> None:
    """Count an episode toward the daily limit."""
    if not episodes_today(pacing, started_at):
        pacing.day_start, pacing.day_count, pacing.day_forgiven = started_at, 0, 0
    pacing.day_count += 1
    pacing.last_start = started_at


def counting_episode(pacing: Pacing, started_at: Timestamp) -> Pacing:
    """Return the record as the daily limit will see it once one more episode is booked."""
    foreseen = replace(pacing)
    count_episode(foreseen, started_at)
    return foreseen


def limited_until(policy: Policy, agent: str, pacing: Pacing, now: Timestamp) -> Timestamp:
    """Return the time after which neither a limit nor a retry's delay can withhold a wake, even after one more."""
    restraints = [limit.reached(policy, agent, pacing) for limit in LIMITS]
    restraints.append(daily_limit(policy, agent, counting_episode(pacing, now)))
    return max([pacing.retry_at, *(restraint.until for restraint in restraints if restraint)])


def starts_afresh(facts: AgentFacts, pacing: Pacing, now: Timestamp) -> bool:
    """Whether none of the waking pings was in the last episode, so that the next is a first attempt."""
    return facts.waking_since is not None and _is_unseen(facts.waking_since, pacing, now)


def count_pass(policy: Policy, agent: str, pacing: Pacing, started_at: Timestamp) -> None:
    """Note an episode that started although its agent was held."""
    holds = [limit(policy, agent, pacing) for limit in (sign_in, failures, daily_limit)]
    if any(hold and started_at < hold.until for hold in holds):
        pacing.passes = [*pacing.passes, started_at][-_PASSES_AN_HOUR:]


def episodes_today(pacing: Pacing, now: Timestamp) -> int:
    """An agent's day starts with its first episode, and lasts 24 hours."""
    return pacing.day_count if now < pacing.day_start + DAY else 0


def lift(state: State, effects: Effects, agent: str) -> None:
    """Lift every limit on an agent. What it has run and spent stays on record."""
    old = state.pacing.get(agent) or Pacing()
    effects.withdraw(old.alerts.values())
    kept = Pacing(attempts=old.attempts, attended_at=state.now, last_start=old.last_start, unjudged=old.unjudged)
    kept.remind_at, kept.spent, kept.spent_by_day = old.remind_at, old.spent, old.spent_by_day
    kept.day_start, kept.day_count, kept.day_forgiven = old.day_start, old.day_count, old.day_count
    state.pacing.put(agent, kept)
    effects.look_again(agent, state.now)


def _is_too_quick(pacing: Pacing, now: Timestamp) -> bool:
    """A program that speaks as the operator gives itself away by its pace."""
    return len(pacing.passes) >= _PASSES_AN_HOUR and now - pacing.passes[0] < _HOUR


def _is_unseen(written_at: Timestamp, pacing: Pacing, now: Timestamp) -> bool:
    # An entry that someone else wrote may claim a time in the future, and would be unseen for ever.
    return (pacing.last_start or pacing.last_end) < written_at <= now
