"""Every way in which the worker, unasked, wakes the operator.

Each ping is kept, in a record or by the caller, in order to withdraw it once the matter is over.
"""

from collections import Counter
from typing import Any, Literal

from wakeline import defaults
from wakeline.rules.delivery.pings import add_earlier, notice
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import AgentFacts, RemoteNews
from wakeline.rules.outgoing import Outgoing
from wakeline.rules.records import Block, Episode, Fault, Pacing, PingRef, StoredBlocker, Storm, Strangers, Task
from wakeline.rules.state import WHOLE_LIST, State
from wakeline.text import cite, clip
from wakeline.timestamps import Milliseconds, Timestamp, ms, span
from wakeline_contracts.ping import EarlierQuestion
from wakeline_contracts.states import OPEN

AgentTopic = Literal[
    "unhandled", "cannot-start", "slow-failure", "postponed", "usage-limit", "sign-in", "failures", "daily-limit",
    "budget", "spacing", "cannot-follow", "agent-error", "flooded",
]  # fmt: skip
Topic = AgentTopic | Literal["silent-task", "silent-episode", "remote-task", "dead-letters", "write-failed"]
"""The cause of a `stalled` ping, which it carries as `extra.topic`."""

_STORM_ID = "dead-letters"
_STRANGERS_A_DAY = 3
_DAY = ms(defaults.DAY)


# About tasks


def still_blocked(
    state: State,
    effects: Effects,
    task: Task,
    block: Block,
    blocker: StoredBlocker | None,
    earlier: list[EarlierQuestion],
) -> PingRef:
    subject = f"{task.assignee} has been waiting on task {cite(task.id)} for {span(state.now - task.since)}"
    # It has the block's own message id, so that a reply to the reminder answers the block.
    reminder = notice(state.at, "reminder", subject, message_id=block.message_ids[0], task=task, blocker=blocker)
    add_earlier(reminder, earlier)
    return _wake_operator(state, effects, reminder)


def deadlock(
    state: State,
    effects: Effects,
    task: Task,
    blocker: StoredBlocker | None,
    earlier: list[EarlierQuestion],
    cycle: list[str],
) -> PingRef:
    subject = f"Deadlock: {clip(' → '.join([*cycle, task.id]), 300)}"
    body = "Each of these tasks waits on the next. Answer or cancel one of them."
    extra = {"cycle": cycle}
    alert = notice(state.at, "deadlock", subject, body, priority="high", task=task, blocker=blocker, extra=extra)
    add_earlier(alert, earlier)
    ping = _wake_operator(state, effects, alert)
    state.deadlocks.put(ping.id, cycle)
    return ping


def silent_task(state: State, effects: Effects, task: Task) -> None:
    silence = span(ms(state.timing.silent_task))
    subject = f"Task {cite(task.id)} is {task.state}, with no word from {task.assignee} for {silence}"
    ping = _wake_operator(state, effects, _stalled(state, "silent-task", subject, task=task))
    _note_stall(state, effects, task, subject, [*task.stall_pings, ping])


def silent_episode(state: State, effects: Effects, task: Task, output: str) -> None:
    """The task's originator hears of it too, quietly."""
    subject = f"{task.assignee} ended its episode with no word on task {cite(task.id)}"
    alert = _stalled(state, "silent-episode", subject, output, task=task)
    recipients = {task.originator: False, state.operator: True}
    recipients.pop(task.assignee, None)
    _note_stall(state, effects, task, subject, [effects.ping(to, alert, wake=wake) for to, wake in recipients.items()])


def remote_trouble(state: State, effects: Effects, agent: str, news: RemoteNews, task: Task | None) -> None:
    what = f"task {cite(news.task_id)}" if news.task_id else "a message"
    if news.about == "lost":
        subject = f"{agent} has lost {what}"
        fix = "To start it afresh, `wakeline cancel` it and then `wakeline retry` it." if task else "Send it again."
    elif news.about == "too-large":
        subject = f"What {agent} has for {what} is too large to read, so it is no longer followed"
        fix = "Fetch it from the agent yourself, and end the task with `wakeline done` or `wakeline cancel`."
    elif news.about == "not-canceled":
        subject, fix = f"{agent} would not cancel {what}", "It may still be at work."
    else:
        subject = f"It is not known whether {agent} got what was sent for {what}"
        fix = "It is sent again under the same message id. An agent that does not check ids may do the work twice."
    alert = _stalled(state, "remote-task", subject, f"{news.cause}\n\n{fix}".strip(), task=task, agent=agent)
    ping = _wake_operator(state, effects, alert)
    if news.about in ("lost", "too-large") and task and task.state in OPEN:
        _note_stall(state, effects, task, f"{subject}. {fix}", [ping])
        task.silent_at = None


def _note_stall(state: State, effects: Effects, task: Task, told: str, pings: list[PingRef]) -> None:
    """They take the place of earlier pings, until the task's next move or sign of life."""
    effects.withdraw(ping for ping in task.stall_pings if ping not in pings)
    task.stall, task.stall_pings = told, pings
    effects.list_setback(task.id, state.at)


# About agents. Each topic is raised once, and stays in the agent's pacing record until it is retracted.


def unhandled_ping(state: State, effects: Effects, facts: AgentFacts, pacing: Pacing, waited: Milliseconds) -> None:
    agent = facts.agent
    if "unhandled" in pacing.alerts:
        return
    subject = f"{agent} has had a waking ping for {span(waited)}, and no episode is running"
    alert = _stalled(state, "unhandled", subject, f"`wakeline explain {agent}` says why.", agent=agent)
    if agent in state.policy.roster.agents or pacing.last_end or facts.progress_at:
        pacing.alerts["unhandled"] = _wake_operator(state, effects, alert)
    else:
        pacing.alerts["unhandled"] = _tell_of_stranger(state, effects, agent, alert)


def _tell_of_stranger(state: State, effects: Effects, agent: str, alert: Outgoing) -> PingRef:
    """A sender can make up any number of names that never run. Past a few in a day, one notice stands for them all."""
    strangers = state.strangers.get(WHOLE_LIST)
    if strangers is None or state.at - strangers.since >= _DAY:
        strangers = Strangers(state.at)
        state.strangers.put(WHOLE_LIST, strangers)
    if not strangers.has_one_notice:
        told = {name: state.pacing.get(name) or Pacing() for name in strangers.names}
        standing = {name: pacing.alerts["unhandled"] for name, pacing in told.items() if "unhandled" in pacing.alerts}
        strangers.names = [*standing, agent]
        if len(standing) < _STRANGERS_A_DAY:
            return _wake_operator(state, effects, alert)
        strangers.has_one_notice = True
        effects.withdraw(standing.values())
        subject = f"Nobody reads the pings of {', '.join(strangers.names)} and maybe more"
        body = "None is listed or has done any work. `wakeline agents` shows them all, and those that follow today."
        _wake_operator(state, effects, _stalled(state, "unhandled", subject, body))
    return PingRef(state.operator, effects.new_id())  # no ping has this id, so retracting it leaves the notice


def flooded(state: State, effects: Effects, agent: str, pacing: Pacing, depth: int) -> None:
    if "flooded" in pacing.alerts:
        return
    latest = state.latest_senders.get(agent)
    shares = ", ".join(f"{count} from {sender}" for sender, count in Counter(latest).most_common(3))
    subject = f"{agent} is flooded with {depth:,} pings. Of the last {len(latest)}: {shares}"
    body = (
        f"They are all kept. `wakeline pause` stops a sender's episodes, and `wakeline inbox {agent}` shows the pings."
    )
    _raise_once(state, effects, agent, pacing, "flooded", subject, body)


def cannot_start(state: State, effects: Effects, agent: str, pacing: Pacing, error: str) -> None:
    _raise_once(state, effects, agent, pacing, "cannot-start", f"The trigger of {agent} cannot start", error)


def cannot_follow(state: State, effects: Effects, agent: str, pacing: Pacing, cause: str) -> None:
    subject = f"Wakeline cannot follow or cancel the tasks of {agent}, and keeps trying"
    _raise_once(state, effects, agent, pacing, "cannot-follow", subject, cause)


def refused_with_an_error(state: State, effects: Effects, agent: str, pacing: Pacing) -> None:
    subject = f"{agent} answered with an error. Its pings are kept, and will be tried again"
    _raise_once(state, effects, agent, pacing, "agent-error", subject, pacing.error)


def slow_failure(state: State, effects: Effects, agent: str, pacing: Pacing, episode: Episode) -> None:
    subject = (
        f"An episode of {agent} failed after {span(episode.ended_at - episode.started_at)}, and will be tried again"
    )
    _raise_once(state, effects, agent, pacing, "slow-failure", subject, pacing.error)


def keeps_postponing(state: State, effects: Effects, agent: str, pacing: Pacing, episode: Episode) -> None:
    subject = f"{agent} has asked {pacing.postponements} times in a row to be tried later"
    body = f"{episode.error}\n{episode.output}".strip()
    lift = f"Its pings are kept, and the delay grows. `wakeline resume {agent}` tries it now."
    _raise_once(state, effects, agent, pacing, "postponed", subject, f"{body}\n\n{lift}".strip())


def postponed_for_long(
    state: State, effects: Effects, agent: str, pacing: Pacing, episode: Episode, retry_at: Timestamp
) -> None:
    subject = f"{agent} has asked not to be tried for {span(retry_at - episode.ended_at)}"
    body = f"{episode.error}\n\nIts pings are kept. `wakeline resume {agent}` tries it now."
    _raise_once(state, effects, agent, pacing, "postponed", subject, body)


def usage_limit(state: State, effects: Effects, agent: str, pacing: Pacing, episode: Episode) -> None:
    when = "with growing delays"
    if episode.limit_resets_at and episode.limit_resets_at > episode.ended_at:
        when = f"at the reset, in {span(episode.limit_resets_at - episode.ended_at)}"
    subject = f"{agent} has met its usage limit, and is tried again {when}"
    _raise_once(state, effects, agent, pacing, "usage-limit", subject, episode.error)


def signed_out(state: State, effects: Effects, agent: str, pacing: Pacing) -> None:
    subject = f"{agent} is held: its key or sign-in was refused. Mend that, then `wakeline resume {agent}`"
    _raise_once(state, effects, agent, pacing, "sign-in", subject, pacing.error)


def limit_reached(state: State, effects: Effects, agent: str, pacing: Pacing, topic: AgentTopic, cause: str) -> None:
    body = f"Its pings are kept. `wakeline resume {agent}` lifts this."
    if topic == "failures":
        body = f"{pacing.error}\n\n{body}"
    _raise_once(state, effects, agent, pacing, topic, f"{agent} {cause}", body)


def retract(effects: Effects, pacing: Pacing, *topics: AgentTopic) -> None:
    effects.withdraw([pacing.alerts.pop(topic) for topic in topics if topic in pacing.alerts])


def _raise_once(
    state: State, effects: Effects, agent: str, pacing: Pacing, topic: AgentTopic, subject: str, body: str
) -> None:
    if topic not in pacing.alerts:
        pacing.alerts[topic] = _wake_operator(state, effects, _stalled(state, topic, subject, body, agent=agent))


# About dead letters


def refused_distress(state: State, effects: Effects, refused: Outgoing) -> PingRef:
    refused.priority = "high"
    return _wake_operator(state, effects, refused)


def count_fault(state: State, effects: Effects, fault: Fault) -> None:
    """Tell the operator of a storm of dead letters, at most once in each window."""
    window = ms(state.timing.dead_letter_window)
    storm = state.storm.get(_STORM_ID) or Storm()
    if storm.reported_at is not None and state.at - storm.reported_at < window:
        return
    faults = [earlier for earlier in storm.faults if state.at - earlier.at < window] + [fault]
    if len(faults) < state.timing.dead_letter_count:
        state.storm.put(_STORM_ID, Storm(faults, storm.reported_at))
        return
    state.storm.put(_STORM_ID, Storm(reported_at=state.at))
    counts = Counter(f"{each.sender or 'unknown sender'}: {each.reason}" for each in faults)
    subject = f"{len(faults)} dead letters within {span(window)}; see `wakeline dead list`"
    body = "\n".join(f"{count} from {source}" for source, count in counts.most_common())
    _wake_operator(state, effects, _stalled(state, "dead-letters", subject, body))


# About the store


def write_failed(state: State, effects: Effects, subject: str, body: str) -> PingRef:
    alert = _stalled(state, "write-failed", subject, body)
    alert.priority = "high"  # what it quotes may be a block or an answer
    return _wake_operator(state, effects, alert)


def _stalled(
    state: State, topic: Topic, subject: str, body: str = "", *, task: Task | None = None, agent: str | None = None
) -> Outgoing:
    extra: dict[str, Any] = {"topic": topic, "agent": agent}
    return notice(state.at, "stalled", subject, body, task=task, extra=extra)


def _wake_operator(state: State, effects: Effects, alert: Outgoing) -> PingRef:
    return effects.ping(state.operator, alert, wake=True)
