"""Calls one A2A agent, through the official client. Every method raises `RemoteError`."""

import asyncio
import logging
import os
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import cache
from http import HTTPStatus
from typing import Any, Self, cast

import httpx
from a2a import types
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.client.card_resolver import parse_agent_card
from a2a.utils.constants import TransportProtocol
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from wakeline.client.remote.events import Event, read_event
from wakeline.settings import a2a_token_variable
from wakeline.wakes.triggers.a2a import addresses
from wakeline.wakes.triggers.a2a.errors import RemoteError, TooLarge, explaining
from wakeline.wakes.triggers.webhook_request import seconds_to_wait

logging.getLogger("a2a").addHandler(logging.NullHandler())  # its warnings quote what the agent sent

_BINDINGS: list[str] = [TransportProtocol.JSONRPC, TransportProtocol.HTTP_JSON]
_CONNECT_TIMEOUT = 10.0
_CALL_TIMEOUT = 30.0
_LARGEST_REPLY = 32 * 1024 * 1024
_CALLS_AT_ONCE = 8


class Connection:
    def __init__(self, agent: str, url: str) -> None:
        self.url = url
        self._variable = a2a_token_variable(agent)
        self._configured = httpx.URL(url)
        self._origins = {addresses.origin(self._configured)}  # the card may add its own
        self._name = f"The A2A agent at {addresses.origin(self._configured)}"
        self._card: types.AgentCard | None = None
        self._reading_card = asyncio.Lock()
        self._calls = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._http = httpx.AsyncClient(
            verify=_trusted_certificates(),
            timeout=httpx.Timeout(None, connect=_CONNECT_TIMEOUT),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
            follow_redirects=True,
            event_hooks={"request": [self._authorize], "response": [self._check]},
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    @property
    def can_stream(self) -> bool:
        return self._card is not None and self._card.capabilities.streaming

    async def open(self) -> types.AgentCard:
        """Read the card, unless it is in hand."""
        async with self._reading_card:
            if self._card is None:
                try:
                    with explaining(self._name):
                        self._card = await asyncio.wait_for(self._read_card(), _CALL_TIMEOUT)
                except RemoteError as error:
                    if error.kind not in ("signed-out", "later"):
                        error.kind = "unreachable"  # no message was at stake
                    raise
            return self._card

    def forget_card(self) -> None:
        """After a failure, the agent may have moved."""
        self._card = None

    async def send(self, message: dict[str, Any], seconds: float) -> Event:
        """Return as soon as the agent has the message, with its task or its reply."""
        client = await self._client()
        request = ParseDict({"message": message, "configuration": {"historyLength": 1}}, types.SendMessageRequest())
        with explaining(self._name):
            async with asyncio.timeout(seconds):
                (reply,) = [each async for each in client.send_message(request)]
            return read_event(MessageToDict(reply))

    async def get(self, remote_id: str) -> Event:
        client = await self._client()
        with explaining(self._name):
            async with self._calls, asyncio.timeout(_CALL_TIMEOUT):
                task = await client.get_task(types.GetTaskRequest(id=remote_id, history_length=1))
            return read_event(MessageToDict(task))

    async def cancel(self, remote_id: str) -> Event:
        client = await self._client()
        with explaining(self._name):
            task = await asyncio.wait_for(client.cancel_task(types.CancelTaskRequest(id=remote_id)), _CALL_TIMEOUT)
            return read_event(MessageToDict(task))

    async def states(self, remote_id: str) -> AsyncIterator[str]:
        """Yield the task's state each time that its stream gives one."""
        client = await self._client(streaming=True)
        with explaining(self._name):
            async with aclosing(cast(Any, client.subscribe(types.SubscribeToTaskRequest(id=remote_id)))) as stream:
                async for each in stream:
                    if not each.HasField("artifact_update") and (status := read_event(MessageToDict(each)).status):
                        yield status.state

    async def _client(self, *, streaming: bool = False) -> Client:
        config = ClientConfig(streaming, polling=True, httpx_client=self._http, supported_protocol_bindings=_BINDINGS)
        card = await self.open()
        try:
            return ClientFactory(config).create(card)
        except ValueError:
            raise RemoteError(
                "unreachable", f"{self._name} offers neither JSON-RPC nor HTTP+JSON in 0.3 or later."
            ) from None

    async def _read_card(self) -> types.AgentCard:
        for place in addresses.card_places(self._configured):
            reply = await self._http.get(place)
            if reply.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
                continue
            try:
                card = parse_agent_card(reply.raise_for_status().json())
            except (ValueError, ParseError):  # many sites answer any path with a page
                continue
            if self._point_at_the_agent(card, is_its_own=addresses.is_beside(place, self._configured)):
                return card
        advice = "`a2a` must be the agent's address, or that of its .well-known/agent-card.json"
        raise RemoteError("unreachable", f"{self._name} has no card there; {advice}.")

    def _point_at_the_agent(self, card: types.AgentCard, *, is_its_own: bool) -> bool:
        """Keep the card's interfaces that are this agent's, and if it can, only those at the configured origin."""
        offered = [each for each in card.supported_interfaces if each.protocol_binding in _BINDINGS]
        urls = [addresses.endpoint(each.url, self._configured) for each in offered]
        home, path = addresses.origin(self._configured), self._configured.path.rstrip("/")
        found = [pair for pair in zip(offered, urls, strict=True) if is_its_own or pair[1].path.rstrip("/") == path]
        found = [pair for pair in found if addresses.origin(pair[1]) == home] or found
        for interface, url in found:
            interface.url = str(url)
            self._origins.add(addresses.origin(url))
            if addresses.origin(url) != home:
                self._name = f"The A2A agent at {addresses.origin(url)}, as the card at {home} has it,"
        is_found = bool(found or (is_its_own and card.supported_interfaces))
        del card.supported_interfaces[:]
        card.supported_interfaces.extend(interface for interface, _ in found)
        return is_found

    async def _authorize(self, request: httpx.Request) -> None:
        """Every request passes here, also after a redirect."""
        origin = addresses.origin(request.url)
        if origin not in self._origins:
            raise RemoteError("unreachable", f"{self._name} redirects to {origin}; if that is right, put it in `a2a`.")
        token = os.environ.get(self._variable, "").strip()
        token = token.removeprefix("Bearer ").removeprefix("bearer ").strip()
        if not (token.isascii() and token.isprintable()):
            raise RemoteError("signed-out", f"{self._variable} holds characters that no token has.")
        if token and origin == addresses.origin(self._configured):
            request.headers["authorization"] = f"Bearer {token}"

    async def _check(self, response: httpx.Response) -> None:
        status = response.status_code
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise RemoteError("signed-out", f"{self._name} answered {status}. {self._advice(response.request)}")
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            retry_after = seconds_to_wait(response.headers.get("retry-after", ""))
            raise RemoteError("later", f"{self._name} answered 429 Too Many Requests.", retry_after=retry_after)
        too_large = TooLarge("unknown", f"{self._name} gave a reply of over {_LARGEST_REPLY >> 20} MiB.")
        # It is unpacked first, since the limit is on what it comes to.
        packed = httpx.Response(status, headers=response.headers, stream=response.stream)
        response.headers.pop("content-encoding", None)
        response.stream = _Limited(packed, too_large)

    def _advice(self, request: httpx.Request) -> str:
        if addresses.origin(request.url) != addresses.origin(self._configured):
            return "The token goes only to the origin in `a2a`, so put this one there if you trust it."
        if "authorization" in request.headers:
            return f"It refuses the token in {self._variable}."
        return f"Put its bearer token in {self._variable}, and restart the trigger host."


class _Limited(httpx.AsyncByteStream):
    def __init__(self, packed: httpx.Response, too_large: RemoteError) -> None:
        self._packed = packed
        self._too_large = too_large

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._packed.aiter_bytes():
            size += len(chunk)
            if size > _LARGEST_REPLY:
                raise self._too_large
            yield chunk

    async def aclose(self) -> None:
        await self._packed.aclose()


async def rehearse(agent: str, url: str) -> str | None:
    """Say what would keep a message from the agent, without sending one."""
    async with Connection(agent, url) as connection:
        try:
            await connection.get("00000000-0000-4000-8000-000000000000")
        except RemoteError as error:
            if error.kind in ("unreachable", "signed-out", "unknown"):
                return error.sentence
    return None


@cache
def _trusted_certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()  # it takes longer than all the rest of an episode
