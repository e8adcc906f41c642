"""Stands before every route: the token, its rate and the size of the body. A new route is closed by default."""

import asyncio
import math
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakeline.client.aio import in_thread
from wakeline.client.swarm import Swarm
from wakeline.errors import WakelineError
from wakeline.store import tokens
from wakeline.web.caller import cookie_name
from wakeline.web.problems import problem, problem_for
from wakeline.web.rate import RateLimiter
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

A2A_PATH = "/v1/a2a"
_OPEN = {"/healthz": 0, "/readyz": 0, "/login": 4_096}  # and the largest body of each
_FOR_AGENTS = ("/v1/", "/mcp", "/openapi.json", "/metrics")
# An A2A task carries its whole history, MCP wraps the envelope, and a form percent-encodes it.
_LARGER_BODIES = {A2A_PATH: 8, "/mcp": 2, "/dead/replay": 4}
_A2A_PATIENCE = 3.0  # a push is never retried, so it is slowed down before it is refused


class Guard:
    def __init__(self, app: ASGIApp, swarm: Swarm) -> None:
        self._app = app
        self._swarm = swarm
        self._limiter = RateLimiter(swarm.settings.http_rate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"]
        request.state.swarm = self._swarm
        largest = _OPEN.get(path, _LARGER_BODIES.get(path, 1) * MAX_ENVELOPE_BYTES)
        try:
            refusal = None if path in _OPEN else await self._refusal(request, path)
        except WakelineError as error:
            refusal = problem_for(error)
        if refusal is None and int(request.headers.get("content-length", 0)) > largest:
            refusal = problem(413, "too-large", _too_large(largest))
        await (refusal or self._app)(scope, _limited(receive, largest), send)
        return None

    async def _refusal(self, request: Request, path: str) -> Response | None:
        for_agents = path.startswith(_FOR_AGENTS)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = [
            request.headers.get("x-a2a-notification-token") if path == A2A_PATH else None,
            bearer.strip() if scheme.lower() == "bearer" else None,
            None if for_agents else request.cookies.get(cookie_name(request)),  # a browser sends it unasked
        ]
        found = await in_thread(self._identify, [token for token in offered if token]) if any(offered) else None
        if found is None:
            if not for_agents and request.method == "GET" and "text/html" in request.headers.get("accept", ""):
                return RedirectResponse("/login?" + urlencode({"next": f"{path}?{request.url.query}"}), 303)
            detail = "Send `Authorization: Bearer TOKEN`, with a token from `wakeline token create AGENT`."
            return problem(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        request.state.token, grant, is_operator = found
        request.state.agent = grant.agent
        if not (for_agents or is_operator):
            return problem(403, "forbidden", "The console needs the operator's token.")
        patience = _A2A_PATIENCE if path == A2A_PATH else 0
        if (delay := self._limiter.reserve(grant.id, patience)) > patience:
            detail = f"This token is past its limit of {self._swarm.settings.http_rate:g} requests a second."
            return problem(429, "rate-limited", detail, {"Retry-After": str(math.ceil(delay))})
        if delay:
            await asyncio.sleep(delay)
        return None

    def _identify(self, offered: list[str]) -> tuple[str, tokens.Grant, bool] | None:
        for token in offered:
            if grant := tokens.find(self._swarm.store, token):
                return token, grant, self._swarm.is_operator(grant.agent)
        return None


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
