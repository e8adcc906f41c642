"""Books how an episode went, in the pacing record that the limits read.

It takes two steps. How the episode *ended* is known at once, and `book` frees its lease. What it *achieved* is known
only when all that it sent has been handled, so `judge` waits for that, and in a backlog the next episode need not.
"""

from msgspec.structs import replace

from wakeline.rules.delivery import alerts
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import AgentFacts
from wakeline.rules.pacing import floods, limits, spending
from wakeline.rules.records import Episode, Pacing
from wakeline.rules.state import State
from wakeline.rules.tasks import last_words, work
from wakeline.timestamps import Timestamp, ms

_TOLD_BEFORE_A_HOLD: tuple[alerts.AgentTopic, ...] = ("cannot-start", "agent-error", "slow-failure", "postponed")
_MOST_UNJUDGED = 50
_WORDS_REMEMBERED = 64
_LONGEST_LIMIT = 32 * limits.DAY
_RESET_MARGIN = 2_000  # the provider's clock is not ours


def book(state: State, effects: Effects, facts: AgentFacts, episode: Episode, pacing: Pacing) -> None:
    """Book an episode that has ended or lost its lease, and free the lease."""
    if episode.ended_at:
        effects.free_lease(facts.agent, episode)
    else:
        episode = replace(episode, ended_at=state.now, error=f"Its trigger on {episode.host} died or lost Redis.")
        effects.give_up_lease(facts.agent, episode)
    if episode.ending == "empty":  # its pings were withdrawn just after the claim, and nothing ran
        return

    floods.count_episode(state.policy, facts, episode, pacing)
    limits.count_pass(state.policy, facts.agent, pacing, episode.started_at)
    daily_limit = limits.daily_limit(state.policy, facts.agent, pacing)
    if not (daily_limit and episode.started_at < daily_limit.until):  # the day is over, or the limit was raised
        alerts.retract(effects, pacing, "daily-limit")
    limits.count_episode(pacing, episode.started_at)
    spending.book(state, episode, pacing)
    if not limits.budget(state.policy, facts.agent, pacing):
        alerts.retract(effects, pacing, "budget")
    pacing.is_signed_out = episode.ending == "signed-out"
    if set(episode.refused) - set(pacing.refused):  # the operator has not been told of that one
        alerts.retract(effects, pacing, "agent-error")
    pacing.refused = episode.refused
    if episode.started_at - pacing.last_end >= ms(state.timing.rest):
        _end_spacing(effects, pacing)
    pacing.attempts = episode.attempt
    pacing.last_end = pacing.attended_at = episode.ended_at
    pacing.unjudged = [*pacing.unjudged, episode][-_MOST_UNJUDGED:]
    alerts.retract(effects, pacing, "unhandled")

    if episode.ending == "succeeded":
        pacing.attempts = pacing.failures = pacing.postponements = pacing.retry_at = 0
        pacing.error, pacing.served_at = "", episode.started_at
        alerts.retract(effects, pacing, "failures", *_TOLD_BEFORE_A_HOLD, "usage-limit", "sign-in")
    elif episode.ending in ("later", "limited"):
        _book_postponement(state, effects, facts.agent, episode, pacing)
    elif episode.ending == "signed-out":  # only a person can mend that, so no quick retry is worth its wait
        pacing.error, pacing.retry_at = episode.error, episode.ended_at + ms(state.timing.held_retry)
        alerts.signed_out(state, effects, facts.agent, pacing)
    elif episode.ending != "stopped":
        _book_failure(state, effects, facts.agent, episode, pacing)


def take_back(effects: Effects, agent: str, episode: Episode, pacing: Pacing) -> None:
    """Undo the booking of an episode that was given up, since its host is back and nothing has taken its place."""
    effects.revive_lease(agent)
    pacing.failures = max(pacing.failures - 1, 0)
    pacing.day_count = max(pacing.day_count - 1, 0)
    pacing.retry_at, pacing.error = 0, ""
    pacing.passes = [started_at for started_at in pacing.passes if started_at != episode.started_at]
    pacing.unjudged = [other for other in pacing.unjudged if other.started_at != episode.started_at]
    alerts.retract(effects, pacing, "failures", "slow-failure", "unhandled")


def judge(state: State, effects: Effects, facts: AgentFacts, pacing: Pacing, horizon: Timestamp) -> None:
    """Weigh the booked episodes whose reports have all been handled."""
    # A report from this very batch is not among the facts yet.
    progress_at = max(facts.progress_at, effects.progress.get(facts.agent, 0))
    while pacing.unjudged and pacing.unjudged[0].ended_at < horizon:
        episode = pacing.unjudged.pop(0)
        if progress_at >= episode.started_at:
            _end_spacing(effects, pacing)
        elif episode.ending == "succeeded":
            _count_fruitless(pacing, [*episode.words_read, effects.words.get(facts.agent, facts.last_words)])
        if episode.ending == "succeeded":
            last_words.hear(state, effects, facts, episode)
        else:
            work.withdraw_if_blocked(state, effects, facts.agent, episode)
    if progress_at > pacing.last_end:  # progress between episodes counts too
        _end_spacing(effects, pacing)


def _count_fruitless(pacing: Pacing, words: list[str]) -> None:
    """A review moves no task on for many rounds, but it differs from a loop in that each round says something new."""
    new_words = [each for each in words if each and each not in pacing.recent_words]
    pacing.recent_words = (pacing.recent_words + new_words)[-_WORDS_REMEMBERED:]
    if new_words:
        pacing.talkative += 1
    if not new_words or pacing.talkative % limits.ROOM_FOR_NEW_WORDS == 0:
        pacing.fruitless += 1


def _book_postponement(state: State, effects: Effects, agent: str, episode: Episode, pacing: Pacing) -> None:
    timing = state.timing
    pacing.postponements += 1
    delay = timing.try_later
    if agent != state.operator:  # a longer wait there would keep blocks silent
        delay = min(delay * 2 ** min(pacing.postponements - 1, 32), max(timing.held_retry, delay))
        if pacing.postponements >= timing.hold_after and episode.ending == "later":
            alerts.keeps_postponing(state, effects, agent, pacing, episode)
    retry_at = episode.ended_at + ms(delay)
    if episode.limit_resets_at and episode.limit_resets_at > episode.ended_at:
        retry_at = min(episode.limit_resets_at, episode.ended_at + _LONGEST_LIMIT) + _RESET_MARGIN
        is_long = retry_at - episode.ended_at > ms(timing.unhandled_ping)
        if is_long and episode.ending == "later" and agent != state.operator:
            alerts.postponed_for_long(state, effects, agent, pacing, episode, retry_at)
    pacing.retry_at = pacing.attended_at = retry_at
    if episode.ending == "limited":
        alerts.usage_limit(state, effects, agent, pacing, episode)


def _book_failure(state: State, effects: Effects, agent: str, episode: Episode, pacing: Pacing) -> None:
    timing = state.timing
    pacing.failures += 1
    pacing.postponements = 0
    pacing.error = f"{episode.error}\n{episode.output}".strip()
    pacing.retry_at = episode.ended_at + ms(timing.retries[min(pacing.failures, len(timing.retries)) - 1])
    if agent == state.operator:  # it is never held, and there is nobody else to tell
        return
    if hold := limits.failures(state.policy, agent, pacing):
        pacing.retry_at = episode.ended_at + ms(timing.held_retry)
        alerts.retract(effects, pacing, *_TOLD_BEFORE_A_HOLD)
        alerts.limit_reached(state, effects, agent, pacing, hold.topic, hold.cause)
    elif episode.ending == "cannot-start":  # waiting will not mend it
        alerts.cannot_start(state, effects, agent, pacing, episode.error)
    elif episode.refused:
        if pacing.failures >= timing.hold_after:
            pacing.retry_at = pacing.attended_at = episode.ended_at + ms(timing.held_retry)
        alerts.refused_with_an_error(state, effects, agent, pacing)
    elif episode.timed_out or episode.ended_at - episode.started_at >= ms(timing.unhandled_ping):
        alerts.slow_failure(state, effects, agent, pacing, episode)  # several more like it would be hours of silence


def _end_spacing(effects: Effects, pacing: Pacing) -> None:
    pacing.fruitless = pacing.talkative = 0
    alerts.retract(effects, pacing, "spacing")
