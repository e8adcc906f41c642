"""Serves Wakeline's MCP tools to one episode's agent, bound to that agent."""

import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from wakeline.client.aio import AsyncClient
from wakeline.client.swarm import Swarm
from wakeline.mcp.server import serve_stdio
from wakeline.rules.inputs import Control
from wakeline.store.receipts import Reply
from wakeline.wakes.triggers.acp.session import Json
from wakeline.wakes.triggers.base import RunningEpisode

SERVER_NAME = "wakeline"

_BRIDGE = Path(__file__).with_name("bridge.py")
_PATIENCE = 90  # with an outage of Redis; for most of that the agent is suspended anyway


class _EpisodeSwarm(Swarm):
    """The swarm as an episode speaks to it."""

    def post(self, envelopes: Sequence[tuple[bytes, Control]], wait: float, patience: float = 0) -> list[Reply | None]:
        mask = self.settings.mask()
        own = [(mask.envelope(raw), replace(control, episode=True)) for raw, control in envelopes]
        return super().post(own, wait, _PATIENCE)


def client_for(episode: RunningEpisode) -> AsyncClient:
    """Return a client that speaks and sees only as the episode's agent, and masks its secrets."""
    return AsyncClient(
        episode.claim.agent, swarm=_EpisodeSwarm(episode.swarm.store, episode.swarm.settings), vouch=True
    )


@contextmanager
def serving(client: AsyncClient) -> Iterator[Json]:
    """Yield the server's entry in `mcpServers`. Raises OSError."""
    # The episode's own folder is too long a path for a socket.
    with tempfile.TemporaryDirectory(prefix="wakeline-") as folder, socket.socket(socket.AF_UNIX) as listener:
        path = f"{folder}/mcp"
        listener.bind(path)
        listener.listen()
        is_over = threading.Event()
        threading.Thread(target=_accept, args=(listener, client, is_over), daemon=True).start()
        try:
            yield {"name": SERVER_NAME, "command": sys.executable, "args": ["-I", "-S", str(_BRIDGE), path], "env": []}
        finally:
            is_over.set()
            with suppress(OSError), socket.socket(socket.AF_UNIX) as knock:
                knock.connect(path)  # closing a socket does not end an `accept` that is waiting on it


def _accept(listener: socket.socket, client: AsyncClient, is_over: threading.Event) -> None:
    with suppress(OSError):
        while True:
            connection, _ = listener.accept()
            if is_over.is_set():
                connection.close()
                return
            threading.Thread(target=_serve, args=(connection, client), daemon=True).start()


def _serve(connection: socket.socket, client: AsyncClient) -> None:
    with (
        suppress(OSError),  # the agent was killed in the middle of a call
        connection,
        connection.makefile("r", encoding="utf-8", errors="replace") as reader,
        connection.makefile("w", encoding="utf-8") as writer,
    ):
        try:
            serve_stdio(client, reader, writer)
        except* OSError:
            pass
