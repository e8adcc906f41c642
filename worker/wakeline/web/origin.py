"""Refuses a call of /mcp from another site's page, as the MCP specification requires.

`Host` is never consulted: a page whose name has been rebound to this machine sends an `Origin` that matches it.
"""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from wakeline.client.swarm import Swarm
from wakeline.web.problems import problem

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class OriginCheck:
    def __init__(self, app: ASGIApp, swarm: Swarm) -> None:
        self._app = app
        self._swarm = swarm

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._app
        if scope["type"] == "http" and scope["path"].rstrip("/") == "/mcp" and self._is_foreign(scope):
            respond = problem(403, "forbidden", "The `Origin` is neither this server nor the host of `console_url`.")
        await respond(scope, receive, send)

    def _is_foreign(self, scope: Scope) -> bool:
        _, port = scope["server"]
        own = {_site(f"http://localhost:{port}"), _site(self._swarm.settings.console_url or "")} - {None}
        return any(_site(origin) not in own for origin in Headers(scope=scope).getlist("origin"))


def _site(url: str) -> str | None:
    """Return the host of a web address. On loopback each port is another program, so there the port counts too."""
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS:
        return None
    return f"localhost:{port}" if parts.hostname in _LOOPBACK else parts.hostname
