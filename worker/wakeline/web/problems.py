"""Every error as JSON with a `reason` and a `detail`, for an MCP client as JSON-RPC, and for a browser as a page."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from mcp.types import INVALID_REQUEST
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from wakeline.errors import NotFound, Refused, UsageError, WakelineError
from wakeline.web.caller import wants_a_page
from wakeline.web.console import trouble
from wakeline_contracts.receipt import Reason

MCP_PATH = "/mcp"
_LEFT_TO_MCP_CLIENTS = (401, 403, 405)  # they act on these by the status and its headers
_STATUS: dict[Reason | None, int] = {
    "malformed": 400,
    "not-permitted": 403,
    "unknown-sender": 403,
    "unknown-task": 404,
    "ambiguous": 409,
    "stale-state": 409,
    "illegal-transition": 409,
    "too-large": 413,
    "queue-full": 429,
    "internal-error": 500,
}


class Problem(BaseModel):
    """A dead-lettered message's problem also has every key of its receipt."""

    reason: str
    detail: str


class ProblemResponse(JSONResponse):
    def __init__(self, status: int, problem: dict[str, Any], headers: Mapping[str, str] | None = None) -> None:
        super().__init__(problem, status, headers)
        self.detail: str = problem["detail"]

    def as_wanted_by(self, request: Request) -> Response:
        if request.scope["path"] == MCP_PATH and self.status_code not in _LEFT_TO_MCP_CLIENTS:
            error = {"code": INVALID_REQUEST, "message": self.detail}
            headers = {name: value for name, value in self.headers.items() if name == "retry-after"}
            return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, self.status_code, headers)
        return trouble.show(request, self.status_code, self.detail) if wants_a_page(request) else self


def problem(status: int, reason: str, detail: str, headers: Mapping[str, str] | None = None) -> ProblemResponse:
    return ProblemResponse(status, {"reason": reason, "detail": detail}, headers)


def problem_for(error: Exception) -> ProblemResponse:
    if isinstance(error, Refused):
        return ProblemResponse(_STATUS.get(error.reason, 422), error.receipt.model_dump(mode="json"))
    if isinstance(error, NotFound):
        return problem(404, "not-found", str(error))
    if isinstance(error, UsageError):
        return problem(400, "bad-request", str(error))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return problem(422, "bad-request", f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}.")
    if isinstance(error, HTTPException):
        reason = "too-large" if error.status_code == 413 else HTTPStatus(error.status_code).phrase.lower()
        return problem(error.status_code, reason.replace(" ", "-"), error.detail, error.headers)
    if not isinstance(error, WakelineError):
        return problem(500, "internal-error", "Wakeline met a bug. The server's log has the traceback.")
    # Where Redis lives is not an untrusted caller's business.
    return problem(503, "unavailable", "Redis is unreachable or full; try again shortly.", {"Retry-After": "2"})


def install(app: FastAPI) -> None:
    def handle(request: Request, error: Exception) -> Response:
        return problem_for(error).as_wanted_by(request)

    for kind in (WakelineError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)
