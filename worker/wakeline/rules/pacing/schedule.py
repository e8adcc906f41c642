"""When an agent's episode may start: retries, holding, spacing out and the daily limit."""

from msgspec.structs import replace

from wakeline.rules.delivery.pings import notice
from wakeline.rules.inputs import EVERYONE, AgentFacts
from wakeline.rules.policy import DAY, EPISODES_PER_DAY, Policy, Timing
from wakeline.rules.records import Episode, Limit, Pacing
from wakeline.rules.state import Ledger
from wakeline.rules.tasks.history import save
from wakeline.text import cite
from wakeline.timestamps import ms, span
from wakeline_contracts.states import ACTIVE

# A job that is lost after its doorbell rang is replaced within these bounds.
_SOONEST_LOOK, _LATEST_LOOK = 3_000, 20_000
_UNHANDLED = "unhandled"


def consider(ledger: Ledger, survey: AgentFacts, horizon: int) -> None:
    """Decide whether a due agent may start, and when to look again. Intake is handled up to `horizon`."""
    agent, lease, now = survey.agent, survey.lease, ledger.now
    ledger.tickets[agent] = None
    stored = ledger.pacing[agent] or Pacing()
    pacing = replace(stored, reported=dict(stored.reported))
    if lease:
        episode = lease.episode
        if not episode.ended_at and now < lease.until:
            ledger.next_looks[agent] = lease.until
            return
        if episode.ended_at >= horizon:  # what it sent may still be in intake
            ledger.next_looks[agent] = now + 1
            return
        if not episode.ended_at:
            episode = replace(episode, ended_at=now, error=f"Its trigger on {episode.host} died or lost Redis.")
        ledger.ended.append((agent, episode))
        # A report from this batch is not among the surveyed facts yet.
        progress_at = max(survey.progress_at, ledger.progress.get(agent, 0))
        _account(ledger, agent, pacing, episode, fruitful=progress_at >= episode.started_at)
    elif pacing.fruitless and survey.progress_at > pacing.last_end:
        _end_spacing(ledger, pacing)
    ledger.next_looks[agent] = _schedule(ledger, survey, pacing)
    if pacing != stored:
        ledger.pacing.put(agent, pacing)


def limit_on(policy: Policy, agent: str, pacing: Pacing, now: int) -> tuple[Limit, int] | None:
    """Return the limit that applies to an agent's wakes now, and when it lifts."""
    timing = policy.timing
    if agent == policy.roster.operator:
        return None
    if pacing.failures >= timing.hold_after and now < pacing.retry_at:
        return "failures", pacing.retry_at
    day_end = pacing.day_start + ms(DAY)
    if pacing.day_count >= policy.episodes_per_day.get(agent, EPISODES_PER_DAY) and now < day_end:
        return "daily-limit", day_end
    if pacing.fruitless >= timing.space_after and now < (spaced_until := pacing.last_end + _gap(timing, pacing)):
        return "spacing", spaced_until
    return None


def resume(ledger: Ledger, who: str) -> None:
    for agent in ledger.source.agents() if who == EVERYONE else [who]:
        pacing = ledger.pacing[agent] or Pacing()
        ledger.withdraw(list(pacing.reported.values()))
        ledger.pacing.put(agent, Pacing(attempts=pacing.attempts, attended_at=ledger.now))
        ledger.next_looks[agent] = ledger.now


def _schedule(ledger: Ledger, survey: AgentFacts, pacing: Pacing) -> int | None:
    agent, now = survey.agent, ledger.now
    if survey.waking_since is None:
        _retract(ledger, pacing, _UNHANDLED)
        return None
    if now < survey.paused_until:
        pacing.attended_at = min(survey.paused_until, now + ms(DAY))
        return pacing.attended_at
    limit = limit_on(ledger.policy, agent, pacing, now)
    if limit and (limit[0] == "failures" or not survey.operator_mail):
        _report_limit(ledger, agent, pacing, limit[0])
        pacing.attended_at = limit[1]
        return min(limit[1], now + _LATEST_LOOK)

    waited = now - max(survey.waking_since, pacing.attended_at)
    patience = ms(ledger.timing.unhandled_ping) - waited
    if patience <= 0 and agent != ledger.operator:
        subject = f"{agent} has had a waking ping for {span(waited)}, and no episode is running"
        _report(ledger, agent, pacing, _UNHANDLED, subject, f"`wakeline explain {agent}` says why.")
    if now < pacing.retry_at:
        look = pacing.retry_at
    else:
        ledger.tickets[agent] = pacing.attempts + 1
        look = now + min(max(waited // 4, _SOONEST_LOOK), _LATEST_LOOK)
    return min(look, now + patience) if patience > 0 else look


def _account(ledger: Ledger, agent: str, pacing: Pacing, episode: Episode, *, fruitful: bool) -> None:
    timing, ending = ledger.timing, episode.ending
    if ending == "empty":
        return
    pacing.attempts = episode.attempt
    if ending == "later":
        pacing.retry_at = episode.ended_at + ms(timing.try_later)
        return
    if episode.started_at >= pacing.day_start + ms(DAY):
        pacing.day_start, pacing.day_count = episode.started_at, 0
        _retract(ledger, pacing, "daily-limit")
    pacing.day_count += 1
    if fruitful or episode.started_at - pacing.last_end >= ms(timing.rest):
        _end_spacing(ledger, pacing)
    pacing.last_end = pacing.attended_at = episode.ended_at
    _retract(ledger, pacing, _UNHANDLED)
    if ending == "succeeded":
        pacing.attempts, pacing.failures, pacing.retry_at, pacing.error = 0, 0, 0, ""
        pacing.fruitless += not fruitful
        _retract(ledger, pacing, "failures", "cannot-start")
        _report_silent_tasks(ledger, agent, episode)
    elif ending != "stopped":
        _account_failure(ledger, agent, pacing, episode)


def _account_failure(ledger: Ledger, agent: str, pacing: Pacing, episode: Episode) -> None:
    timing = ledger.timing
    pacing.failures += 1
    pacing.error = f"{episode.error}\n{episode.output}".strip()
    delay = timing.retries[min(pacing.failures, len(timing.retries)) - 1]
    if agent != ledger.operator and pacing.failures >= timing.hold_after:
        delay = timing.held_retry
        _retract(ledger, pacing, "cannot-start")
        _report_limit(ledger, agent, pacing, "failures")
    elif agent != ledger.operator and episode.ending == "cannot-start":  # waiting will not mend it
        _report(ledger, agent, pacing, "cannot-start", f"The trigger of {agent} cannot start", episode.error)
    pacing.retry_at = episode.ended_at + ms(delay)


def _report_silent_tasks(ledger: Ledger, agent: str, episode: Episode) -> None:
    for task in filter(None, (ledger.tasks[task_id] for task_id in episode.tasks_given)):
        if task.assignee == agent and task.state in ACTIVE and task.heard_at < episode.started_at:
            subject = f"{agent} ended its episode with no word on task {cite(task.id)}"
            ledger.withdraw(task.stall_pings)
            for reader, wake in ({task.originator: False} | {ledger.operator: True}).items():
                if reader != agent:
                    ping = notice(ledger, reader, "stalled", subject, episode.output, wake=wake, task=task)
                    task.stall_pings.append(ping)
            save(ledger, task)


def _report_limit(ledger: Ledger, agent: str, pacing: Pacing, limit: Limit) -> None:
    subject = {
        "failures": f"{agent} is held after {pacing.failures} failed episodes in a row",
        "daily-limit": f"{agent} is held at its limit of {pacing.day_count} episodes a day",
        "spacing": f"{agent} is being slowed down: {pacing.fruitless} episodes in a row moved no task on",
    }[limit]
    error = f"{pacing.error}\n\n" if limit == "failures" else ""
    _report(ledger, agent, pacing, limit, subject, f"{error}Its pings are kept. `wakeline resume {agent}` lifts this.")


def _report(ledger: Ledger, agent: str, pacing: Pacing, topic: str, subject: str, body: str) -> None:
    """Wake the operator, once for as long as the matter lasts."""
    if topic not in pacing.reported:
        extra = {"agent": agent, "topic": topic}
        pacing.reported[topic] = notice(ledger, ledger.operator, "stalled", subject, body, extra=extra)


def _retract(ledger: Ledger, pacing: Pacing, *topics: str) -> None:
    ledger.withdraw([pacing.reported.pop(topic) for topic in topics if topic in pacing.reported])


def _end_spacing(ledger: Ledger, pacing: Pacing) -> None:
    pacing.fruitless = 0
    _retract(ledger, pacing, "spacing")


def _gap(timing: Timing, pacing: Pacing) -> int:
    doublings = min(pacing.fruitless - timing.space_after, 32)
    return ms(min(timing.spacing_min * 2**doublings, timing.spacing_max, timing.rest))
