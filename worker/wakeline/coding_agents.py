"""What differs between the coding agents that speak the Agent Client Protocol. It is all data: no code tests for one.

Each fact was seen with the version that is pinned here, and `make agents` sees it again.
"""

import re
from typing import NamedTuple


class CodingAgent(NamedTuple):
    name: str
    program: str  # what its users have installed
    acp: tuple[str, ...]  # the command that speaks the protocol
    package: str  # on npm, which has that command
    mode: str  # in which it edits its folder freely, and asks about the rest

    @property
    def install_line(self) -> str:
        return f"npm install -g {self.package}"


KNOWN = (
    CodingAgent(
        "Claude Code", "claude", ("claude-agent-acp",), "@agentclientprotocol/claude-agent-acp@0.117.1", "acceptEdits"
    ),
    CodingAgent("Codex", "codex", ("codex-acp",), "@agentclientprotocol/codex-acp@2.14.1", "workspace-write"),
    CodingAgent("Gemini CLI", "gemini", ("gemini", "--acp"), "@google/gemini-cli@0.72.0", "autoEdit"),
)

ASKING_MODES = ("default", "workspace-write")
"""With no `mode`, the first of these that an agent has. Some start in a mode where a model grants the permissions."""

ENVIRONMENT = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
"""Claude Code's requests name no folder, so a `cd` in one command must not move the next."""

SESSION_HINTS = {"mcpStartupAwaitTimeoutMs": 30_000}
"""The `_meta` of a new or resumed session. Without this, Codex may begin before it has Wakeline's tools."""

FORGET_A_CANCELLED_TURN = ("gemini-cli",)
"""By `agentInfo.name`. Cancelled while they wait for the model, they erase the whole turn; a signal erases nothing."""

LINGER_AFTER_A_SIGNAL = ("@agentclientprotocol/codex-acp",)
"""Likewise. They have saved all by the end of a turn, but would take seconds to exit."""

MCP_SERVER_PATHS = (("_meta", "claudeCode", "mcpServer", "name"), ("_meta", "gemini-cli", "mcp", "server_name"))
"""Where a tool call names its MCP server. The program writes these, whereas a model can choose the title."""

TOOL_NAME_PATHS = (*MCP_SERVER_PATHS, ("name",), ("_meta", "gemini-cli", "mcp", "tool_name"))
"""Where it names the tool, with its server."""

SIGN_OF_OMISSION = "[Payload omitted"
"""In a request's text, it stands for arguments that are left out."""

REMARK_KEYS = ("description", "justification")
"""The keys of a shell command's input that only explain it. They are shown, but a repeat may word them differently."""

REMARK_AFTER_FOLDER = re.compile(r"(?<=\]) \(.*\)$", re.DOTALL)
"""The same, where a request has only text, as in `[in src] (Runs the tests)`."""


class ErrorSigns(NamedTuple):
    codes: tuple[int, ...]  # of JSON-RPC
    kinds: tuple[str, ...]  # in `data.errorKind`
    phrases: tuple[str, ...] = ()


USAGE_LIMIT = ErrorSigns((-32003, 429), ("rate_limit", "billing_error"))
SIGNED_OUT = ErrorSigns((-32000, 401), ("authentication_failed",), ("API key not valid", "API_KEY_INVALID"))


def install_line(program: str) -> str | None:
    """Return how to get a program that speaks the protocol, if it is a known one."""
    return next((agent.install_line for agent in KNOWN if agent.acp[0] == program), None)
