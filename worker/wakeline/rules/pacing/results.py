"""Books how an episode went, in the pacing record that the limits read."""

from msgspec.structs import replace

from wakeline.rules.delivery import alerts
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import AgentFacts
from wakeline.rules.pacing import limits
from wakeline.rules.records import Episode, Pacing
from wakeline.rules.state import State
from wakeline.rules.tasks import silence
from wakeline.timestamps import ms


def book(state: State, effects: Effects, facts: AgentFacts, episode: Episode, pacing: Pacing) -> None:
    """Book an episode that has ended or lost its lease, and free the lease."""
    agent, timing = facts.agent, state.timing
    if not episode.ended_at:
        episode = replace(episode, ended_at=state.now, error=f"Its trigger on {episode.host} died or lost Redis.")
    effects.free_lease(agent, episode)
    if episode.ending == "empty":  # its pings were withdrawn just after the claim, and nothing ran
        return
    pacing.attempts = episode.attempt
    if episode.ending == "later":
        pacing.retry_at = episode.ended_at + ms(timing.try_later)
        return

    if not limits.episodes_today(pacing, episode.started_at):
        pacing.day_start, pacing.day_count = episode.started_at, 0
        alerts.retract(effects, pacing, "daily-limit")
    pacing.day_count += 1

    # A report from this very batch is not among the facts yet.
    made_progress = max(facts.progress_at, effects.progress.get(agent, 0)) >= episode.started_at
    if made_progress or episode.started_at - pacing.last_end >= ms(timing.rest):
        _end_spacing(effects, pacing)
    pacing.last_end = pacing.attended_at = episode.ended_at
    alerts.retract(effects, pacing, "unhandled")

    if episode.ending == "succeeded":
        pacing.attempts, pacing.failures, pacing.retry_at, pacing.error = 0, 0, 0, ""
        if not made_progress:
            pacing.fruitless += 1
        alerts.retract(effects, pacing, "failures", "cannot-start")
        silence.check_episode(state, effects, agent, episode)
    elif episode.ending != "stopped":
        _book_failure(state, effects, facts, episode, pacing)


def notice_progress(effects: Effects, facts: AgentFacts, pacing: Pacing) -> None:
    """Progress between episodes ends the spacing too."""
    if pacing.fruitless and facts.progress_at > pacing.last_end:
        _end_spacing(effects, pacing)


def _book_failure(state: State, effects: Effects, facts: AgentFacts, episode: Episode, pacing: Pacing) -> None:
    timing = state.timing
    pacing.failures += 1
    pacing.error = f"{episode.error}\n{episode.output}".strip()
    pacing.retry_at = episode.ended_at + ms(timing.retries[min(pacing.failures, len(timing.retries)) - 1])
    if facts.agent == state.operator:  # it is never held, and there is nobody else to tell
        return
    if hold := limits.failures(state.policy, facts, pacing):
        pacing.retry_at = episode.ended_at + ms(timing.held_retry)
        alerts.retract(effects, pacing, "cannot-start")
        alerts.limit_reached(state, effects, facts.agent, pacing, hold.topic, hold.cause)
    elif episode.ending == "cannot-start":  # waiting will not mend it
        alerts.cannot_start(state, effects, facts.agent, pacing, episode.error)


def _end_spacing(effects: Effects, pacing: Pacing) -> None:
    pacing.fruitless = 0
    alerts.retract(effects, pacing, "spacing")
