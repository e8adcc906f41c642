"""The client's side of the protocol, for one session with one process."""

import asyncio
import subprocess
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from acp import AGENT_METHODS, CLIENT_METHODS, RequestError
from acp.connection import Connection

from wakeline import coding_agents
from wakeline.errors import UsageError
from wakeline.text import cite, one_line
from wakeline.wakes.triggers.acp import errors

Json = dict[str, Any]

_PROTOCOL_VERSION = 1  # the next one has neither `session/load` nor `session/set_mode`
_CAPABILITIES: Json = {"elicitation": {"form": {}}}


class Listener(Protocol):
    """What an agent says and asks during a prompt."""

    def note_update(self, update: Json) -> None: ...

    def note_quota(self, status: Json) -> None: ...

    async def decide_permission(self, request: Json) -> Json: ...

    async def take_question(self, request: Json) -> Json: ...


class Session:
    """Its methods raise `RequestError` if the agent refuses, and `ConnectionError` if it has gone.

    It uses the SDK's connection with plain JSON, since the typed client drops what agents add, such as their usage.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.id = ""
        self.is_cancelling = False  # the present prompt
        self.agent_name = ""  # as its program gives it
        self._connection = Connection(self._handle, writer, reader)
        self._listener: Listener | None = None  # only during a prompt: loading a session replays its old updates
        self._modes: list[str] = []
        self._unanswerable: Exception | None = None

    async def open(self, cwd: Path, mcp_servers: list[Json], earlier_id: str = "") -> bool:
        """Resume the earlier session, or else start a new one. Returns whether it was resumed."""
        hello = await self._call("initialize", protocolVersion=_PROTOCOL_VERSION, clientCapabilities=_CAPABILITIES)
        if hello.get("protocolVersion") != _PROTOCOL_VERSION:
            raise UsageError(f"It speaks version {hello.get('protocolVersion')} of the protocol, and Wakeline only 1.")
        self.agent_name = str((hello.get("agentInfo") or {}).get("name"))
        place = {"cwd": str(cwd), "mcpServers": mcp_servers, "_meta": coding_agents.SESSION_HINTS}

        opened = await self._resume(hello.get("agentCapabilities") or {}, place, earlier_id) if earlier_id else None
        is_resumed = opened is not None
        if opened is None:
            opened = await self._call("session_new", **place)
        self.id = earlier_id if is_resumed else opened["sessionId"]
        self._modes = [mode["id"] for mode in (opened.get("modes") or {}).get("availableModes", ())]
        return is_resumed

    async def set_mode(self, wanted: str | None) -> None:
        """Call it for every process, since a resumed session may forget its mode. Raises UsageError."""
        mode = wanted or next((each for each in coding_agents.ASKING_MODES if each in self._modes), None)
        if mode is None:
            return
        if mode not in self._modes:
            fix = f"set `mode` to one of {one_line(', '.join(self._modes))}" if self._modes else "take `mode` out"
            raise UsageError(f"It has no mode {cite(mode)}; {fix}.")
        try:
            await self._call("session_set_mode", sessionId=self.id, modeId=mode)
        except RequestError as error:
            raise UsageError(f"It refused the mode {cite(mode)}: {errors.text_of(error)}") from None

    async def prompt(self, text: str, listener: Listener) -> Json:
        """Return the result, once the agent's turn is over."""
        self._listener, self.is_cancelling = listener, False
        try:
            result = await self._call("session_prompt", sessionId=self.id, prompt=[{"type": "text", "text": text}])
        finally:
            await asyncio.sleep(0)  # the updates that came just before the result are still to be handled
            self._listener = None
        if self._unanswerable:
            raise self._unanswerable
        return result

    async def cancel(self) -> None:
        """Ask the agent to end its present turn, and stop its tools."""
        if self._listener and not self.is_cancelling:
            self.is_cancelling = True
            with suppress(ConnectionError):
                await self._connection.send_notification(AGENT_METHODS["session_cancel"], {"sessionId": self.id})

    async def close(self) -> None:
        with suppress(ConnectionError):
            await self._connection.close()

    async def _resume(self, capabilities: Json, place: Json, session_id: str) -> Json | None:
        if (capabilities.get("sessionCapabilities") or {}).get("resume") is not None:
            method = "session_resume"
        elif capabilities.get("loadSession"):
            method = "session_load"
        else:
            return None
        try:
            return await self._call(method, sessionId=session_id, **place)
        except RequestError as error:
            if errors.ending_of(error) != "failed":  # the session may be well, and must not be given up
                raise
            return None

    async def _call(self, method: str, **parameters: Any) -> Json:
        return await self._connection.send_request(AGENT_METHODS[method], parameters) or {}

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> Json | None:
        listener = self._listener
        if listener and method == CLIENT_METHODS["session_update"]:
            listener.note_update(parameters["update"])
        elif listener and method == CLIENT_METHODS["quota_status_update"]:
            listener.note_quota(parameters)
        elif method == CLIENT_METHODS["session_request_permission"]:
            outcome = await self._answer(listener.decide_permission(parameters)) if listener else None
            return {"outcome": outcome or {"outcome": "cancelled"}}
        elif method == CLIENT_METHODS["elicitation_create"]:
            reply = await self._answer(listener.take_question(parameters)) if listener else None
            return reply or {"action": "cancel"}
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    async def _answer(self, answering: Awaitable[Json]) -> Json | None:
        """The SDK would pass an error only to the agent, and nobody would know that it had asked. So the turn fails."""
        try:
            return await answering
        except Exception as error:
            self._unanswerable = error
            await self.cancel()
            return None


@asynccontextmanager
async def connected(process: subprocess.Popen[bytes]) -> AsyncIterator[Session]:
    """Speak over a process's standard input and output, and close both afterwards."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    incoming, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), process.stdout)
    outgoing, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), process.stdin
    )
    session = Session(reader, asyncio.StreamWriter(outgoing, protocol, None, loop))
    try:
        yield session
    finally:
        if not outgoing.is_closing():
            outgoing.abort()  # first, since an agent that no longer reads would keep the rest waiting
        await session.close()
        incoming.close()
