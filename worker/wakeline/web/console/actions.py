"""The console's forms."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from wakeline.client import dead_letters
from wakeline.client import operator as oversight
from wakeline.client.agent import RECEIPT_WAIT
from wakeline.errors import NotFound, Refused, UsageError
from wakeline.web.caller import client_of, swarm_of
from wakeline.web.console.pages import check_form, go_to, render

router = APIRouter(include_in_schema=False, dependencies=[Depends(check_form)])

Field = Annotated[str, Form()]

_QUEUED = "Queued. No worker has answered yet; the next one will handle it."


@router.post("/answer")
def answer(request: Request, task: Field, text: Field = "", block: Field = "", back: Field = "/") -> Response:
    client = client_of(request).blocking
    try:
        result = client.answer(task, text.replace("\r\n", "\n"), block_id=block or None)
    except (NotFound, Refused, UsageError) as error:
        return go_to(back, f"Not sent. {error}")
    if result.outcome == "queued":
        return go_to(back, _QUEUED)
    if block and client.task(task, history=1).block_id not in (None, block):
        return go_to(back, "A newer question stands. Your words were passed on as a message.")
    return go_to(back, f"Answered. Woke {', '.join(result.woken) or 'nobody'}.")


@router.post("/dead/replay")
def replay(request: Request, letter: Field, envelope: Field = "") -> Response:
    swarm = swarm_of(request)
    rows = dead_letters.named(swarm, [letter])
    for replayed in dead_letters.replay(swarm, rows, envelope.encode() or None, wait=RECEIPT_WAIT):
        result = replayed.result
        if result.outcome == "dead-lettered":
            error = f"Refused again ({result.reason}): {result.detail}"
            return render(request, "letter", 422, letter=dead_letters.show(swarm, letter), draft=envelope, error=error)
        return go_to("/dead", _QUEUED if result.outcome == "queued" else f"Replayed: {result.outcome}.")
    return go_to("/dead", "That dead letter was already replayed or discarded.")


@router.post("/dead/discard")
def discard(request: Request, letter: Field, back: Field = "/dead") -> Response:
    swarm = swarm_of(request)
    dead_letters.discard(swarm, dead_letters.named(swarm, [letter]))
    return go_to(back, "Discarded.")


@router.post("/pause")
def pause(request: Request, agent: Field = "", back: Field = "/agents") -> Response:
    oversight.pause(swarm_of(request), agent or None)
    return go_to(back, f"Paused {agent or 'every agent'}.")


@router.post("/resume")
def resume(request: Request, agent: Field = "", back: Field = "/agents") -> Response:
    still_paused = oversight.resume(swarm_of(request), agent or None)
    return go_to(back, "Every agent is paused; resume all." if still_paused else f"Resumed {agent or 'every agent'}.")
