"""Makes pings, and sends a message's ping to each of its recipients."""

from collections.abc import Iterable
from typing import Any

from wakeline.rules.delivery import mailbox, repetition, replies
from wakeline.rules.effects import Effects
from wakeline.rules.outgoing import Outgoing, OutgoingTask
from wakeline.rules.parse import gist
from wakeline.rules.parse.message import Message
from wakeline.rules.parse.task import packed
from wakeline.rules.records import NO_EXTRA, Pacing, PingRef, StoredBlocker, StoredReceipt, Task
from wakeline.rules.state import State
from wakeline.timestamps import Timestamp, iso
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.ping import EarlierQuestion, Kind, Priority
from wakeline_contracts.states import TaskState

Recipients = dict[str, bool]
"""Who gets a ping, and whether it wakes them."""
WAKING, QUIET = True, False
_VERSION, _NOBODY_YET = 1, ""


def recipients(message: Message, *, wake: Iterable[str | None] = (), quiet: Iterable[str | None] = ()) -> Recipients:
    """Give each agent one ping at most, which wakes if any of its roles does. The sender is never woken."""
    found = {}
    for copied in message.cc:
        found[copied] = QUIET
    for agent in quiet:
        if agent:
            found[agent] = QUIET
    for agent in wake:
        if agent:
            found[agent] = WAKING
    if message.sender in message.to:  # a note to itself
        found[message.sender] = QUIET
    else:
        found.pop(message.sender, None)
    return found


def of_message(
    at: Timestamp,
    kind: Kind,
    message: Message,
    task: Task | None = None,
    prior: TaskState | None = None,
    blocker: StoredBlocker | None = None,
) -> Outgoing:
    """Return the ping that carries a message. `Effects.ping` fills in its `to` and `wake`."""
    about = None
    if task:
        extra = message.report.extra if message.report else NO_EXTRA
        about = OutgoingTask(task.id, task.state, prior, task.originator, task.assignee, task.asked, extra)
    priority = "high" if kind in ("blocked", "failed") else message.priority
    return Outgoing(  # by position, which is quicker
        _VERSION, QUIET, kind, priority, _NOBODY_YET, message.sender, message.id, iso(at),
        message.subject, message.body, message.extra, about, blocker,
    )  # fmt: skip


def notice(
    at: Timestamp,
    kind: Kind,
    subject: str,
    body: str = "",
    *,
    priority: Priority = "normal",
    message_id: str | None = None,
    task: Task | None = None,
    blocker: StoredBlocker | None = None,
    extra: dict[str, Any] | None = None,
) -> Outgoing:
    """Return a ping in the worker's own words."""
    message = Message(WORKER, message_id or f"{kind}-{at}", subject=subject, body=body, priority=priority)
    message.extra = packed(extra or {})
    return of_message(at, kind, message, task, task.state if task else None, blocker)


def add_earlier(content: Outgoing, questions: list[EarlierQuestion]) -> None:
    content.earlier = [question.model_dump() for question in questions] or None


def deliver(
    state: State, effects: Effects, content: Outgoing, message: Message, audience: Recipients, receipt: StoredReceipt
) -> list[PingRef]:
    """Send an agent's message to its audience, and to the operator too if it raises an alarm."""
    operator = state.operator
    if message.alarm and message.sender != operator:
        content.priority, receipt.is_alarm = "high", True
        if message.report and message.report.stray_blocker and content.kind != "resumed":
            content.blocker = message.report.stray_blocker
        is_woken_by_the_move = content.kind != "message" and audience.get(operator, QUIET)
        audience = audience | {operator: repetition.is_news(state, message) or is_woken_by_the_move}

    sent = send(effects, content, audience, receipt)
    if receipt.woken and content.kind in ("assigned", "message"):
        effects.note_woke_others(message.sender, state.at)
    if operator in audience:
        if mailbox.belongs(content, message, operator, wakes=audience[operator]):
            mailbox.keep(effects, next(ping for ping in sent if ping.agent == operator), receipt)
        if audience[operator] == WAKING:
            effects.note_told_operator(message.sender, state.at)
            if message.alarm:
                effects.note_distress(operator)
    if content.kind == "blocked" or replies.has_question(message):
        replies.note_question(state, message.sender, [agent for agent in receipt.woken if agent != operator])
    if content.kind == "message" and (words := gist.of_words(message.subject, message.body)):
        effects.note_words(message.sender, words)
    if message.sender == operator and _is_from_a_person(state):
        for ping in sent:
            if audience[ping.agent] == WAKING:
                effects.note_operator_mail(ping)
    return sent


def send(effects: Effects, content: Outgoing, to: Recipients, receipt: StoredReceipt) -> list[PingRef]:
    """Ping each recipient, and name them on the receipt."""
    sent = []
    for agent, wake in to.items():
        sent.append(effects.ping(agent, content, wake=wake))
        if wake:
            receipt.woken.append(agent)
        else:
            receipt.quiet.append(agent)
    return sent


def _is_from_a_person(state: State) -> bool:
    """What the operator says while its own trigger runs comes from that program, which the limits must hold back."""
    if state.policy.operator_is_notified:
        return True
    facts = state.agents.get(state.operator)
    if facts and facts.lease:
        episode = facts.lease.episode
        if episode.started_at <= state.at <= (episode.ended_at or facts.lease.until):
            return False
    pacing = state.pacing.get(state.operator) or Pacing()
    return not (0 < pacing.last_start <= state.at <= pacing.last_end)
