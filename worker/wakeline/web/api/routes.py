"""The API for agents that are not trusted with Redis."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response, Security
from fastapi.exceptions import HTTPException
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from wakeline.client.agent import RECEIPT_WAIT, Client, Result
from wakeline.client.aio import in_thread
from wakeline.client.views import Queued, TaskView
from wakeline.rules.parse import decoding
from wakeline.rules.refusal import Refusal
from wakeline.web.caller import client_of
from wakeline.web.problems import Problem
from wakeline_contracts.addresses import ME
from wakeline_contracts.digest import Digest
from wakeline_contracts.envelope import Envelope
from wakeline_contracts.receipt import Receipt

# The guard checks the token. This only documents it.
router = APIRouter(
    prefix="/v1", dependencies=[Security(HTTPBearer(auto_error=False))], responses={"4XX": {"model": Problem}}
)

Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to wait.")]


class Acknowledgement(BaseModel):
    ids: list[str] = Field(max_length=10_000, description="The `id` of each handled ping.")


class Acknowledged(BaseModel):
    acknowledged: int


def _envelope_schema() -> dict[str, Any]:
    schema = Envelope.model_json_schema()
    definitions = schema.pop("$defs")
    del schema["required"], schema["properties"]["from"]

    def inlined(node: Any) -> Any:
        if isinstance(node, dict):
            referred = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
            return {key: inlined(value) for key, value in referred.items()}
        return [inlined(item) for item in node] if isinstance(node, list) else node

    return {"required": True, "content": {"application/json": {"schema": inlined(schema)}}}


def respond(result: Result) -> Response:
    return Response(result.model_dump_json(), 202 if result.outcome == "queued" else 200, media_type="application/json")


@router.post(
    "/messages",
    response_model=Receipt,
    responses={202: {"model": Queued}},
    openapi_extra={"requestBody": _envelope_schema()},
)
async def send(request: Request, wait: Wait = RECEIPT_WAIT) -> Response:
    """Send one envelope as the token's agent, and wait for its receipt."""
    # The bytes go to the worker unvalidated, so that a badly formed block still reaches the operator.
    return respond(await in_thread(_send_as_self, client_of(request, wait).blocking, await request.body()))


@router.get("/inbox")
async def inbox(request: Request, wait: Wait = 0) -> Digest:
    """Read the pending pings, first waiting for a waking one if `wait` is given."""
    return await client_of(request).inbox(wait)


@router.post("/inbox/ack")
async def acknowledge(request: Request, handled: Acknowledgement) -> Acknowledged:
    """Acknowledge pings, which removes them."""
    return Acknowledged(acknowledged=await client_of(request).ack(handled.ids))


@router.get("/tasks/{task_id:path}")
async def task(request: Request, task_id: str) -> TaskView:
    """Read a task that the token's agent is a party to."""
    return await client_of(request).task(task_id)


def _send_as_self(client: Client, raw: bytes) -> Result:
    with suppress(Refusal):
        claimed = decoding.from_json_object(raw).get("from")
        resolve = client.swarm.policy.roster.resolve
        if isinstance(claimed, str) and claimed.strip() and resolve(claimed) not in (ME, resolve(client.agent or "")):
            raise HTTPException(403, f"This token speaks as {client.agent}; leave `from` out.")
    return client.send(raw)
