"""Every error as JSON with a `reason` and a `detail`."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from wakeline.errors import NotFound, Refused, UsageError, WakelineError
from wakeline_contracts.receipt import Reason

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


def problem(status: int, reason: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"reason": reason, "detail": detail}, status, headers)


def problem_for(error: Exception) -> Response:
    if isinstance(error, Refused):
        return JSONResponse(error.receipt.model_dump(mode="json"), _STATUS.get(error.reason, 422))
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
    # Where Redis lives is not an untrusted caller's business.
    return problem(503, "unavailable", "Redis is unreachable or full; try again shortly.", {"Retry-After": "2"})


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return problem_for(error)

    for kind in (WakelineError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, handle)
