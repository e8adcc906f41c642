"""The console's forms."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from wakeline.client.operator.approvals import ApprovalView
from wakeline.digests.receipt import wake_sentences
from wakeline.errors import NotFound, Refused, Settled, UsageError
from wakeline.web.caller import client_of, operator_of
from wakeline.web.console.pages import check_form, go_to, render

router = APIRouter(include_in_schema=False, dependencies=[Depends(check_form)])

Field = Annotated[str, Form()]

_QUEUED = "Queued. No worker has answered yet; the next one will handle it."


@router.post("/answer")
def answer(request: Request, task: Field, text: Field = "", block: Field = "", back: Field = "/") -> Response:
    client = client_of(request).blocking
    try:
        result = client.answer(task, text.replace("\r\n", "\n"), block_id=block or None)
    except Settled as error:  # it says itself that nothing was sent
        return go_to(back, str(error))
    except (NotFound, Refused, UsageError) as error:
        return go_to(back, f"Not sent. {error}")
    if result.outcome == "queued":
        return go_to(back, _QUEUED)
    return go_to(back, f"Answered. {wake_sentences(result)}")


@router.post("/allow")
def allow(request: Request, approval: Field, back: Field = "/") -> Response:
    return _settle(operator_of(request).approvals.allow, approval, back)


@router.post("/deny")
def deny(request: Request, approval: Field, back: Field = "/") -> Response:
    return _settle(operator_of(request).approvals.deny, approval, back)


def _settle(how: Callable[[str], ApprovalView], approval_id: str, back: str) -> Response:
    try:
        verdict = how(approval_id).verdict
    except NotFound as error:
        return go_to(back, str(error))
    return go_to(back, f"{verdict.capitalize()}." if verdict else _QUEUED)


@router.post("/dead/replay")
def replay(request: Request, letter: Field, envelope: Field = "") -> Response:
    dead_letters = operator_of(request).dead_letters
    replayed = dead_letters.replay(dead_letters.find([letter]), envelope.encode() or None)
    if not replayed:
        return go_to("/dead", "That dead letter was already replayed or discarded.")
    result = replayed[0].result
    if result.outcome == "queued":
        return go_to("/dead", _QUEUED)
    if result.outcome == "dead-lettered":
        error = f"Refused again ({result.reason}): {result.detail}"
        return render(request, "letter", 422, letter=dead_letters.show(letter), draft=envelope, error=error)
    return go_to("/dead", f"Replayed: {result.outcome}. {wake_sentences(result)}")


@router.post("/dead/discard")
def discard(request: Request, letter: Field, back: Field = "/dead") -> Response:
    dead_letters = operator_of(request).dead_letters
    dead_letters.discard(dead_letters.find([letter]))
    return go_to(back, "Discarded.")


@router.post("/pause")
def pause(request: Request, agent: Field = "", back: Field = "/agents") -> Response:
    operator_of(request).agents.pause(agent or None)
    return go_to(back, f"Paused {agent or 'every agent'}.")


@router.post("/resume")
def resume(request: Request, agent: Field = "", back: Field = "/agents") -> Response:
    still_paused = operator_of(request).agents.resume(agent or None)
    if still_paused:
        return go_to(back, "Every agent is paused; resume all.")
    return go_to(back, f"Resumed {agent or 'every agent'}.")
