"""One connection, on which the caller may go on working between sending a command and reading its reply."""

from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any, NamedTuple

import hiredis
from redis import exceptions

from wakeline.store.keys import Keys
from wakeline.store.redis.connection import SOCKET_TIMEOUT
from wakeline.store.redis.errors import REDIS_ERRORS, Server
from wakeline.store.redis.scripts import Command, Scripts

_STOP_CHECK = 0.2


class Replies:
    """The replies to one `Link.send`, as plain RESP2. Asking for one waits until it has come."""

    def __init__(self, link: "Link", count: int) -> None:
        self._link = link
        self._count = count
        self.received: list[Any] = []

    def get(self, index: int = 0) -> Any:
        while len(self.received) <= index:
            self._link.receive_next()
        return self.received[index]

    def all(self) -> list[Any]:
        self.get(self._count - 1)
        return self.received


class _Unanswered(NamedTuple):
    command: Command
    replies: Replies


class Link:
    """Redis runs a connection's commands in order, so each sees all that was sent before it, answered or not.

    After an error, throw the link away.
    """

    def __init__(self, connection: Any, keys: Keys, scripts: Scripts, server: Server) -> None:
        self.keys = keys
        self.scripts = scripts
        self._connection = connection
        self._server = server
        self._unanswered: deque[_Unanswered] = deque()

    def call(self, *commands: Command) -> list[Any]:
        return self.send(*commands).all()

    def one(self, *command: Any) -> Any:
        return self.send(command).get()

    def send(self, *commands: Command) -> Replies:
        replies = Replies(self, len(commands))
        self._unanswered.extend([_Unanswered(command, replies) for command in commands])
        try:
            self._write(commands)
        except REDIS_ERRORS as error:
            raise self._server.translated(error) from error
        return replies

    def wait(self, stopped: Callable[[], bool]) -> bool:
        """Wait for a blocking command's reply. False if `stopped()` came true first."""
        deadline = monotonic() + SOCKET_TIMEOUT
        try:
            while not self._connection.can_read(_STOP_CHECK):
                if stopped():
                    self.abandon()
                    return False
                if monotonic() > deadline:
                    raise exceptions.TimeoutError("No reply in time")
        except REDIS_ERRORS as error:
            raise self._server.translated(error) from error
        return True

    def receive_next(self) -> None:
        try:
            try:
                reply = self._connection.read_response()
            except exceptions.NoScriptError:
                self._start_over()
                reply = self._connection.read_response()
        except REDIS_ERRORS as error:
            self.abandon()
            raise self._server.translated(error) from error
        self._unanswered.popleft().replies.received.append(reply)

    def abandon(self) -> None:
        """Drop the connection if replies are still to come, so that nobody reads them as their own."""
        if self._unanswered:
            self._unanswered.clear()
            self._connection.disconnect()

    def _start_over(self) -> None:
        """The server has restarted or flushed its scripts. Load them, and send all that is unanswered again.

        A command behind the one that failed may have run already, which is why each must be safe to send twice.
        """
        self._connection.disconnect()
        reloads = self.scripts.reloads()
        self._write((*reloads, *(unanswered.command for unanswered in self._unanswered)))
        for _ in reloads:
            self._connection.read_response()

    def _write(self, commands: tuple[Command, ...]) -> None:
        # redis-py would first pass each of a commit's thousands of arguments through Python.
        self._connection.send_packed_command([b"".join(map(hiredis.pack_command, commands))])


def pairs(flat: list[bytes]) -> dict[str, bytes]:
    """Read a reply of names and values in turn."""
    return {name.decode(errors="replace"): value for name, value in zip(flat[::2], flat[1::2], strict=True)}
