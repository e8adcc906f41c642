"""The API for agents that are not trusted with Redis."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response, Security
from fastapi.exceptions import HTTPException
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from wakeline import defaults
from wakeline.client.agent import Client
from wakeline.client.aio import in_thread
from wakeline.client.envelopes import names_another_sender
from wakeline.client.operator.tasks import TaskPage
from wakeline.client.views import Queued, Result, TaskView
from wakeline.client.written_times import length_or_time
from wakeline.web.caller import client_of, operator_of
from wakeline.web.problems import Problem
from wakeline_contracts.digest import Digest
from wakeline_contracts.envelope import ENVELOPE
from wakeline_contracts.receipt import Receipt

# The guard checks the token. This only documents it.
router = APIRouter(
    prefix="/v1", dependencies=[Security(HTTPBearer(auto_error=False))], responses={"4XX": {"model": Problem}}
)

Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to wait.")]
_WHEN = "`15m`, `2h` or `7d` ago, or an ISO 8601 time."


class Acknowledgement(BaseModel):
    ids: list[str] = Field(max_length=10_000, description="The `id` of each handled ping.")


class Acknowledged(BaseModel):
    acknowledged: int


def _envelope_schema() -> dict[str, Any]:
    """Describe the body of a send for OpenAPI: an envelope without `from`, which the token decides."""
    schema = ENVELOPE.json_schema()
    definitions = schema.pop("$defs")
    del schema["required"], schema["properties"]["from"]

    def inlined(node: Any) -> Any:
        if isinstance(node, dict):
            referred = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
            return {key: inlined(value) for key, value in referred.items()}
        if isinstance(node, list):
            return [inlined(item) for item in node]
        return node

    return {"required": True, "content": {"application/json": {"schema": inlined(schema)}}}


def respond(result: Result) -> Response:
    status = 202 if result.outcome == "queued" else 200
    return Response(result.model_dump_json(), status, media_type="application/json")


@router.post(
    "/messages",
    response_model=Receipt,
    responses={202: {"model": Queued}},
    openapi_extra={"requestBody": _envelope_schema()},
)
async def send(request: Request, wait: Wait = defaults.RECEIPT_WAIT) -> Response:
    """Send one envelope as the token's agent, and wait for its receipt."""
    # The bytes go to the worker unvalidated, so that a badly formed block still reaches the operator.
    raw = await request.body()
    return respond(await in_thread(_send_as_self, client_of(request, wait).blocking, raw))


@router.get("/inbox")
async def inbox(request: Request, wait: Wait = 0) -> Digest:
    """Read the pending pings, first waiting for a waking one if `wait` is given."""
    return await client_of(request).inbox(wait)


@router.post("/inbox/ack")
async def acknowledge(request: Request, handled: Acknowledgement) -> Acknowledged:
    """Acknowledge pings, which removes them."""
    return Acknowledged(acknowledged=await client_of(request).ack(handled.ids))


@router.get("/tasks")
async def tasks(
    request: Request,
    state: Annotated[list[str] | None, Query(description="States, or `open`, `waiting` or `all`.")] = None,
    agent: Annotated[str | None, Query(description="The assignee.")] = None,
    older_than: Annotated[str | None, Query(alias="olderThan", description=f"In its state by then: {_WHEN}")] = None,
    since: Annotated[str | None, Query(description=f"Entered its state since then: {_WHEN}")] = None,
    search: Annotated[str, Query(max_length=200, description="Words that must all be in the brief.")] = "",
    page: Annotated[int, Query(ge=1, le=10**9)] = 1,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> TaskPage:
    """List the tasks that the token's agent is a party to, the latest to move first. With no `state`, the open ones."""
    return await in_thread(
        operator_of(request).tasks.list,
        page,
        limit,
        state=state or (),
        agent=agent or None,
        older_than=length_or_time(older_than) if older_than else None,
        since=length_or_time(since) if since else None,
        search=search,
        party=request.state.agent,
    )


@router.get("/tasks/{task_id:path}")
async def task(request: Request, task_id: str) -> TaskView:
    """Read a task that the token's agent is a party to."""
    return await client_of(request).task(task_id)


def _send_as_self(client: Client, raw: bytes) -> Result:
    if names_another_sender(client.swarm, raw, client.agent or ""):
        raise HTTPException(403, f"This token speaks as {client.agent}; leave `from` out.")
    return client.send(raw)
