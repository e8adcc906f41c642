"""The demo agent's side of the two protocols: ACP to its host, and MCP to Wakeline's tools.

It is plain JSON-RPC, since importing either SDK would take longer than the rest of an episode.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import count
from secrets import token_hex
from typing import IO, Any

Json = dict[str, Any]


class Peer:
    """The other end of a JSON-RPC connection that has one message on each line."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._messages: Iterator[Json] = map(json.loads, incoming)
        self._outgoing = outgoing
        self._ids = count(1)

    def requests(self) -> Iterator[Json]:
        return (message for message in self._messages if "id" in message)

    def call(self, method: str, **parameters: Any) -> Json:
        self.send(id=next(self._ids), method=method, params=parameters)
        for message in self._messages:
            if "method" not in message:
                return dict(message["result"])
        sys.exit(f"The connection closed during {method}.")

    def send(self, **message: Any) -> None:
        self._outgoing.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self._outgoing.flush()


class Session:
    """What an agent can do during a prompt: speak, ask for permission, and use Wakeline's tools."""

    def __init__(self, host: Peer, session_id: str, mcp_server: Json) -> None:
        self._host = host
        self._id = session_id
        command = [mcp_server["command"], *mcp_server["args"]]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._server.stdout and self._server.stdin
        self._tools = Peer(self._server.stdout, self._server.stdin)
        client = {"name": "wakeline-demo", "version": "1"}
        self._tools.call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._tools.send(method="notifications/initialized")

    def say(self, text: str) -> None:
        self._update("agent_message_chunk", messageId=token_hex(4), content={"type": "text", "text": text})

    def use(self, tool: str, **arguments: Any) -> Json:
        return self._tools.call("tools/call", name=tool, arguments=arguments)

    def ask_to_run(self, command: str) -> str:
        """Wait for the operator. Returns `allow`, `deny`, or `cancelled` if the turn was ended first."""
        call = {"toolCallId": token_hex(4), "title": command, "kind": "execute", "rawInput": {"command": command}}
        options = [
            {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
            {"optionId": "deny", "name": "Deny", "kind": "reject_once"},
        ]
        reply = self._host.call("session/request_permission", sessionId=self._id, toolCall=call, options=options)
        return str(reply["outcome"].get("optionId", "cancelled"))

    def _update(self, kind: str, **fields: Any) -> None:
        update = {"sessionUpdate": kind} | fields
        self._host.send(method="session/update", params={"sessionId": self._id, "update": update})
