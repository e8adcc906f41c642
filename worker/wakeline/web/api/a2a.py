"""Receives A2A push notifications, v1.0 and v0.3."""

from hashlib import sha256
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request, Response

from wakeline.rules.parse import decoding
from wakeline.rules.parse.task import written_state
from wakeline.rules.refusal import Refusal
from wakeline.web.api.routes import respond
from wakeline.web.caller import client_of
from wakeline.web.guard import A2A_PATH
from wakeline.web.problems import Problem
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES
from wakeline_contracts.receipt import Receipt

router = APIRouter()

_RECEIPT_WAIT = 2.0  # senders time out after a few seconds
_ANY_OBJECT = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}


@router.post(A2A_PATH, response_model=Receipt, responses={"4XX": {"model": Problem}}, openapi_extra=_ANY_OBJECT)
async def push(request: Request, to: Annotated[str | None, Query(description="Whom to ask too.")] = None) -> Response:
    """Take an A2A push notification from the token's agent. An event with no state is counted and moves nothing."""
    raw, client = await request.body(), client_of(request, _RECEIPT_WAIT)
    try:
        event = decoding.from_json_object(raw)
    except Refusal:
        return respond(await client.send(raw))  # the worker keeps the bytes and names the cause
    return respond(await client.send(_envelope(event, raw, to)))


def _envelope(event: decoding.Document, raw: bytes, to: str | None) -> dict[str, Any]:
    task = event.get("task") or event.get("statusUpdate") or event  # v0.3 sends the Task itself
    if type(task) is not dict or written_state(task) is None:
        return {"to": WORKER, "body": "An A2A event with no state."}
    for bulky in ("history", "artifacts", "metadata"):
        if len(msgspec.json.encode(task)) > MAX_ENVELOPE_BYTES // 2:  # the agent still has them; the state must pass
            task.pop(bulky, None)
    # An event has no id. Without a timestamp, the same question asked twice would look like a duplicate.
    stamped = type(task.get("status")) is dict and task["status"].get("timestamp")
    return {"to": to, "task": task, "messageId": f"a2a-{sha256(raw).hexdigest()[:20]}" if stamped else None}
