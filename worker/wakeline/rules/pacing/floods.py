"""When the operator's next episode may start, if episodes come thick and fast or keep failing.

An outage blocks many agents within seconds, and each block would be a push of its own. So after a few episodes in
quick succession the next waits a moment, and takes all that has come by then.
"""

from wakeline.rules.inputs import AgentFacts
from wakeline.rules.policy import Policy
from wakeline.rules.records import Episode, Pacing
from wakeline.timestamps import Timestamp, ms

_AT_ONCE = 3  # episodes in a burst that do not wait
_CALM = 3  # a rest of this many gaps ends a burst


def count_episode(policy: Policy, facts: AgentFacts, episode: Episode, pacing: Pacing) -> None:
    """Call this before the episode is booked, while `pacing` still describes the one before it."""
    if facts.agent != policy.roster.operator:
        return
    if episode.started_at - pacing.last_end >= _CALM * ms(policy.timing.flood_gap):
        pacing.burst = pacing.burst_of_distress = 0
    pacing.burst += 1
    if episode.has_distress:
        pacing.burst_of_distress += 1


def gathers_until(policy: Policy, facts: AgentFacts, pacing: Pacing, now: Timestamp) -> Timestamp:
    """Return the time before which no episode should start, or 0."""
    is_pushed = policy.operators_trigger in ("notify", "webhook")
    if not (is_pushed or pacing.attempts):  # a program that keeps up loses nothing by a flood
        return 0
    # Mail does not use up the first blocks' turns.
    burst = pacing.burst_of_distress if has_new_distress(policy, facts, pacing, now) else pacing.burst
    if facts.agent != policy.roster.operator or burst < _AT_ONCE:
        return 0
    return pacing.last_end + ms(policy.timing.flood_gap)


def has_new_distress(policy: Policy, facts: AgentFacts, pacing: Pacing, now: Timestamp) -> bool:
    """Whether distress has come for the operator since its last episode began. That never waits for a retry."""
    return facts.agent == policy.roster.operator and pacing.last_start < facts.distress_at <= now
