"""The first page: all that waits for the operator, and the forms that settle it."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple, TypeVar

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Json

from wakeline.errors import NotFound, Refused, UsageError
from wakeline.text import cite
from wakeline.web.caller import operator_of
from wakeline.web.console import chart
from wakeline.web.console.actions import QUEUED, Action, Field, Outcome, Sent, Text
from wakeline.web.console.pages import render
from wakeline.web.console.paging import paged

router = APIRouter(include_in_schema=False)

T = TypeVar("T")

_QUESTIONS_SHOWN = 25
_OTHERS_SHOWN = 10
_MISSES_NAMED = 3


class FirstSteps(NamedTuple):
    has_agent: bool
    has_phone: bool


@router.get("/")
def needs_you(request: Request, mail_before: str = "") -> Response:
    operator = operator_of(request)
    approvals = operator.approvals.list()
    hindered = partial(operator.agents.list, episodes=1, only_hindered=True)
    channels, policy = operator.channels.list(), operator.swarm.policy
    return render(
        request,
        "needs_you",
        approvals=paged(request, partial(_slice, approvals), lambda _: len(approvals), _OTHERS_SHOWN, "approvals"),
        total_approvals=len(approvals),
        questions=paged(request, operator.questions.list, lambda found: found.total, _QUESTIONS_SHOWN),
        distress=paged(request, operator.dead_letters.distress, lambda found: found.total, _OTHERS_SHOWN, "distress"),
        setbacks=paged(request, operator.setbacks.list, lambda found: found.total, _OTHERS_SHOWN, "setbacks"),
        agents=paged(request, hindered, lambda found: found.total, _OTHERS_SHOWN, "agents"),
        paused=operator.agents.paused(),
        mailbox=operator.mail.list(_OTHERS_SHOWN, before=mail_before or None),
        deadlocks=operator.tasks.deadlocks(_OTHERS_SHOWN),
        channels=channels,
        everyone_paused=operator.agents.everyone_paused(),
        first_steps=FirstSteps(bool(policy.roster.agents), bool(channels or policy.operators_trigger)),
        charts=chart.last_day(operator.stats.hourly()),
    )


@router.get("/mail")
def mail(request: Request, mail_id: Annotated[str, Query(alias="id")] = "") -> Response:
    return render(request, "mail", mail=operator_of(request).mail.read(mail_id))


@router.post("/answer")
def answer(
    action: Sent,
    asker: Annotated[list[Json[tuple[str, str]]], Form(default_factory=list)],
    text: Text = "",
    option: Annotated[int | None, Form()] = None,
) -> Response:
    """Each `asker` is a task's id with that of the block that was read."""
    if not asker:
        raise UsageError("No task is ticked.")
    if len(asker) == 1:
        return action.reply(_answer_one(action, *asker[0], text, option))

    outcomes, misses = [], []
    for task_id, block_id in asker:
        try:
            outcomes.append(_answer_one(action, task_id, block_id, text, option))
        except (NotFound, Refused) as error:
            misses.append(f"Task {cite(task_id)}: {error}")
    missed = " ".join(misses[:_MISSES_NAMED]) + (" …" if misses[_MISSES_NAMED:] else "")
    if not outcomes:
        raise NotFound(missed)
    is_queued = any(outcome.is_queued for outcome in outcomes)
    verb = "Queued the answer to" if is_queued else "Answered"
    choice = f" with option {option}" if option else ""
    return action.reply(Outcome(f"{verb} {len(outcomes)} of {len(asker)} tasks{choice}. {missed}".strip(), is_queued))


@router.post("/done")
def mark_done(action: Sent, asker: Annotated[Json[tuple[str, str]], Form()], text: Text = "") -> Response:
    task_id, block_id = asker
    _check_nothing_typed(text, "Answer")

    def act(message_id: str) -> Outcome:
        action.operator.questions.check_open(task_id, block_id)
        result = action.operator.done(task_id, task={"expectedBlock": block_id}, messageId=message_id)
        return Outcome.of(result, f"Marked task {cite(task_id)} done.")

    return action.reply(action.once(act, _question(task_id, block_id)))


@router.post("/answer-distress")
def answer_distress(action: Sent, letter: Field, text: Text = "") -> Response:
    def act(message_id: str) -> Outcome:
        return Outcome.of(action.operator.answer(letter, text, messageId=message_id), "Answered.")

    return action.reply(action.once(act, f"distress {letter}"))


@router.post("/settle")
def settle(action: Sent, approval: Field, verdict: Field, reason: Text = "") -> Response:
    approvals = action.operator.approvals

    def act(_: str) -> Outcome:
        if verdict in ("allow", "allow-again"):
            settled = approvals.allow(approval, again=verdict == "allow-again")
        else:
            settled = approvals.deny(approval, reason)
        if settled.verdict is None:
            return QUEUED
        return Outcome(f"{'Denied' if settled.verdict == 'denied' else 'Allowed'} what {settled.agent} asked.")

    return action.reply(action.once(act, f"approval {approval}"))


@router.post("/dismiss-setback")
def dismiss_setback(action: Sent, task: Field, text: Text = "") -> Response:
    _check_nothing_typed(text, "Retry")
    action.operator.setbacks.dismiss(task)
    return action.reply(Outcome(f"Task {cite(task)} is unchanged, and off this list."))


@router.post("/reply")
def reply(action: Sent, mail: Field, text: Text = "", then: Field = "") -> Response:
    def act(message_id: str) -> Outcome:
        return Outcome.of(action.operator.mail.reply(mail, text, messageId=message_id), "Replied.")

    return action.reply(action.once(act, f"mail {mail}"), then)


@router.post("/dismiss-mail")
def dismiss_mail(
    action: Sent, mail: Field, older_too: Annotated[bool, Form()] = False, text: Text = "", then: Field = ""
) -> Response:
    _check_nothing_typed(text, "Reply")
    dismissed = action.operator.mail.dismiss(mail, older_too=older_too)
    done = "It had already been replied to or dismissed."
    if dismissed:
        done = f"Dismissed {dismissed:,}." if older_too else "Dismissed."
    return action.reply(Outcome(done), then)


def _check_nothing_typed(text: str, button: str) -> None:
    """For a button that shares its form with a box, and has no use for the text."""
    if text.strip():
        raise UsageError(f"Nothing was done, since the box has text. Send it with {button}, or empty the box first.")


def _answer_one(action: Action, task_id: str, block_id: str, text: str, option: int | None) -> Outcome:
    def act(message_id: str) -> Outcome:
        result = action.operator.answer(task_id, text, option=option, block_id=block_id, messageId=message_id)
        return Outcome.of(result, f"Answered task {cite(task_id)}.")

    return action.once(act, _question(task_id, block_id))


def _question(task_id: str, block_id: str) -> str:
    return f"question {task_id!r} {block_id!r}"


def _slice(items: Sequence[T], page: int, size: int) -> Sequence[T]:
    return items[(page - 1) * size : page * size]
