"""Receives A2A push notifications, v1.0 and v0.3."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from wakeline.client.aio import in_thread
from wakeline.client.remote.pushes import take_push
from wakeline.web.api.routes import respond
from wakeline.web.caller import client_of
from wakeline.web.guard import A2A_PATH
from wakeline.web.problems import Problem
from wakeline_contracts.receipt import Receipt

router = APIRouter()

_RECEIPT_WAIT = 2.0  # senders time out after a few seconds
_TO = "Who gets the task's questions and its result."
_ANY_OBJECT = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}


@router.post(A2A_PATH, response_model=Receipt, responses={"4XX": {"model": Problem}}, openapi_extra=_ANY_OBJECT)
async def push(request: Request, to: Annotated[str | None, Query(description=_TO)] = None) -> Response:
    """Take an A2A push notification from the token's agent. Artifacts are kept, and reported as the task's result."""
    client = client_of(request, _RECEIPT_WAIT).blocking
    return respond(await in_thread(take_push, client, await request.body(), to or None))
