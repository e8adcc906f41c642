"""Stands before every route: the token, its rate and the size of the body. A new route is closed by default."""

import asyncio
import math
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakeline.client.aio import in_thread
from wakeline.client.operator import Operator
from wakeline.client.swarm import Swarm
from wakeline.errors import WakelineError
from wakeline.web.caller import cookie_name, is_console
from wakeline.web.problems import MCP_PATH, ProblemResponse, problem, problem_for
from wakeline.web.rate import RateLimiter
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

A2A_PATH = "/v1/a2a"
_OPEN = ("/healthz", "/readyz", "/login")
_LARGEST_BODIES = {
    "/healthz": 0,
    "/readyz": 0,
    "/login": 4_096,
    MCP_PATH: 2 * MAX_ENVELOPE_BYTES,  # it wraps the envelope
    A2A_PATH: 8 * MAX_ENVELOPE_BYTES,  # a task carries its whole history
}
_LARGEST_FORM = 4 * MAX_ENVELOPE_BYTES  # a form percent-encodes its text
_A2A_PATIENCE = 3.0  # few senders retry a push, so it is slowed down before it is refused
_ASK_FOR_TOKEN = "Send `Authorization: Bearer TOKEN`, with a token from `wakeline token create AGENT`."


class _Offer(NamedTuple):
    token: str
    is_cookie: bool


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
        largest = _LARGEST_BODIES.get(path, _LARGEST_FORM if is_console(request) else MAX_ENVELOPE_BYTES)
        refusal = None
        if path not in _OPEN:
            refusal = await self._admit(request, path)
        if refusal is None and int(request.headers.get("content-length", 0)) > largest:
            refusal = problem(413, "too-large", _too_large(largest))
        respond = await in_thread(refusal.as_wanted_by, request) if refusal else self._app
        await respond(scope, _limited(receive, largest), send)

    async def _admit(self, request: Request, path: str) -> ProblemResponse | None:
        """Note on the request who is calling. Returns the refusal, if it may not pass."""
        caller = None
        if offered := _offered_tokens(request, path):
            try:
                caller = await in_thread(self._identify, offered)
            except WakelineError as error:  # the application's own handlers do not reach this far out
                return problem_for(error)
        if caller is None:
            return problem(401, "unauthorized", _ASK_FOR_TOKEN, {"WWW-Authenticate": "Bearer"})
        if is_console(request) and not caller.is_operator:
            return problem(403, "forbidden", "The console needs the operator's token.")
        request.state.token = caller.token
        request.state.agent = caller.agent
        return await self._keep_to_rate(caller, path)

    def _identify(self, offered: list[_Offer]) -> _Caller | None:
        for token, is_cookie in offered:
            if found := self._operator.tokens.find(token, is_sign_in=is_cookie):
                is_operator = self._operator.swarm.is_operator(found.agent)
                if is_operator or not is_cookie:  # a former operator's sign-in has ended
                    return _Caller(token, found.id, found.agent, is_operator)
        return None

    async def _keep_to_rate(self, caller: _Caller, path: str) -> ProblemResponse | None:
        patience = _A2A_PATIENCE if path == A2A_PATH else 0
        delay = self._limiter.reserve(caller.token_id, patience)
        if delay > patience:
            detail = f"This token is past its limit of {self._rate:g} requests a second."
            return problem(429, "rate-limited", detail, {"Retry-After": str(math.ceil(delay))})
        if delay:
            await asyncio.sleep(delay)
        return None


def _offered_tokens(request: Request, path: str) -> list[_Offer]:
    tokens = []
    if path == A2A_PATH:
        tokens += [request.headers.get(name) for name in ("x-a2a-notification-token", "a2a-notification-token")]
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        tokens.append(bearer.strip())
    offered = [_Offer(token, is_cookie=False) for token in tokens if token]
    # A browser sends the cookie unasked, and only the console checks its forms.
    if is_console(request) and (cookie := request.cookies.get(cookie_name(request))):
        offered.append(_Offer(cookie, is_cookie=True))
    return offered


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
