"""Stands before every route: the token, its rate and the size of the body. A new route is closed by default."""

import asyncio
import math
from typing import NamedTuple
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakeline.client.aio import in_thread
from wakeline.client.operator import Operator
from wakeline.client.swarm import Swarm
from wakeline.errors import WakelineError
from wakeline.web.caller import cookie_name
from wakeline.web.problems import problem, problem_for
from wakeline.web.rate import RateLimiter
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

A2A_PATH = "/v1/a2a"
_OPEN = ("/healthz", "/readyz", "/login")
_FOR_AGENTS = ("/v1/", "/mcp", "/openapi.json", "/metrics")  # prefixes; all else is the console
_LARGEST_BODIES = {
    "/healthz": 0,
    "/readyz": 0,
    "/login": 4_096,
    "/mcp": 2 * MAX_ENVELOPE_BYTES,  # it wraps the envelope
    "/dead/replay": 4 * MAX_ENVELOPE_BYTES,  # a form percent-encodes it
    A2A_PATH: 8 * MAX_ENVELOPE_BYTES,  # a task carries its whole history
}
_A2A_PATIENCE = 3.0  # few senders retry a push, so it is slowed down before it is refused


class _Caller(NamedTuple):
    token: str
    token_id: str
    agent: str
    is_operator: bool


class Guard:
    def __init__(self, app: ASGIApp, swarm: Swarm) -> None:
        self._app = app
        self._operator = Operator(swarm=swarm)
        self._rate = swarm.settings.http_rate
        self._limiter = RateLimiter(self._rate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, path = Request(scope), scope["path"]
        request.state.operator = self._operator
        largest = _LARGEST_BODIES.get(path, MAX_ENVELOPE_BYTES)
        refusal = None
        if path not in _OPEN:
            refusal = await self._admit(request, path)
        if refusal is None and int(request.headers.get("content-length", 0)) > largest:
            refusal = problem(413, "too-large", _too_large(largest))
        respond = refusal or self._app
        await respond(scope, _limited(receive, largest), send)

    async def _admit(self, request: Request, path: str) -> Response | None:
        """Note on the request who is calling. Returns the refusal, if it may not pass."""
        caller = None
        if offered := _offered_tokens(request, path):
            try:
                caller = await in_thread(self._identify, offered)
            except WakelineError as error:  # the application's own handlers do not reach this far out
                return problem_for(error)
        if caller is None:
            return _ask_for_token(request, path)
        if not (path.startswith(_FOR_AGENTS) or caller.is_operator):
            return problem(403, "forbidden", "The console needs the operator's token.")
        request.state.token = caller.token
        request.state.agent = caller.agent
        return await self._keep_to_rate(caller, path)

    def _identify(self, offered: list[str]) -> _Caller | None:
        for token in offered:
            if found := self._operator.tokens.find(token):
                return _Caller(token, found.id, found.agent, self._operator.swarm.is_operator(found.agent))
        return None

    async def _keep_to_rate(self, caller: _Caller, path: str) -> Response | None:
        patience = _A2A_PATIENCE if path == A2A_PATH else 0
        delay = self._limiter.reserve(caller.token_id, patience)
        if delay > patience:
            detail = f"This token is past its limit of {self._rate:g} requests a second."
            return problem(429, "rate-limited", detail, {"Retry-After": str(math.ceil(delay))})
        if delay:
            await asyncio.sleep(delay)
        return None


def _offered_tokens(request: Request, path: str) -> list[str]:
    offered = []
    if path == A2A_PATH:
        offered += [request.headers.get(name) for name in ("x-a2a-notification-token", "a2a-notification-token")]
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        offered.append(bearer.strip())
    if not path.startswith(_FOR_AGENTS):  # a browser sends the cookie unasked, and only the console checks its forms
        offered.append(request.cookies.get(cookie_name(request)))
    return [token for token in offered if token]


def _ask_for_token(request: Request, path: str) -> Response:
    is_browsing = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    if is_browsing and not path.startswith(_FOR_AGENTS):
        return RedirectResponse("/login?" + urlencode({"next": f"{path}?{request.url.query}"}), 303)
    detail = "Send `Authorization: Bearer TOKEN`, with a token from `wakeline token create AGENT`."
    return problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})


def _limited(receive: Receive, largest: int) -> Receive:
    """Stop reading a body that did not declare its length as soon as it passes the limit."""
    size = 0

    async def receive_counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > largest:
            raise HTTPException(413, _too_large(largest))
        return message

    return receive_counting


def _too_large(largest: int) -> str:
    return f"The body is over the limit of {largest:,} bytes; link to large content instead."
