"""Serves everything also under the path of `console_url`, whether or not a proxy takes that path off."""

from collections.abc import Collection
from urllib.parse import unquote, urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from wakeline.client.swarm import Swarm


def prefix_of(swarm: Swarm) -> str:
    """Return the path that every link starts with. It has no slash at its end."""
    return urlsplit(swarm.settings.console_url or "").path.rstrip("/")


class StripPrefix:
    def __init__(self, app: ASGIApp, swarm: Swarm, own_paths: Collection[str]) -> None:
        """One of `own_paths`, such as `/agents`, means that page even if it is also the prefix."""
        self._app = app
        self._own_paths = own_paths
        self._swarm = swarm

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        prefix, path = unquote(prefix_of(self._swarm)), scope.get("path", "")
        if prefix and (path.startswith(f"{prefix}/") or (path == prefix and path not in self._own_paths)):
            scope = {**scope, "path": path.removeprefix(prefix) or "/"}
        await self._app(scope, receive, send)
