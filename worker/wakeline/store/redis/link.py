"""One connection, on which the caller may go on working between sending a command and reading its reply."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from time import monotonic
from typing import Any, NamedTuple

import hiredis
from redis import exceptions

from wakeline.errors import Unreachable
from wakeline.store.keys import Keys
from wakeline.store.redis.connection import SOCKET_TIMEOUT, block_ms
from wakeline.store.redis.errors import REDIS_ERRORS, Server
from wakeline.store.redis.scripts import Command, Scripts

_STOP_CHECK = 0.2
_BEYOND_EVERY_ID = f"{2**64 - 1}-0"
_REPLIES_OFF, _REPLIES_ON = ("CLIENT", "REPLY", "OFF"), ("CLIENT", "REPLY", "ON")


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


class _Muted(tuple[Any, ...]):
    """A command whose reply Redis is told not to send. An OK comes in its place."""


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

    def await_entry(self, stream: str, after: str, seconds: float) -> tuple[Command, ...]:
        """Return commands that wait for an entry. Ignore their replies: an entry may be far too large to fetch."""
        wait = ("XREAD", "COUNT", 1, "BLOCK", block_ms(seconds), "STREAMS", stream, after)
        if not self._can_mute:
            return (wait,)
        # Muting hides an error too, and the caller would spin. The second read finds nothing, but meets the same error.
        return _Muted(wait), ("XREAD", "STREAMS", stream, _BEYOND_EVERY_ID)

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

    @cached_property
    def _can_mute(self) -> bool:
        """Some managed servers lack the command."""
        try:
            return bool(self.one(*_REPLIES_ON))
        except Unreachable as error:
            if isinstance(error.__cause__, exceptions.ResponseError):
                return False
            raise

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
        self._connection.send_packed_command([b"".join(map(_packed, commands))])


def _packed(command: Command) -> bytes:
    if type(command) is _Muted:
        return b"".join(map(hiredis.pack_command, (_REPLIES_OFF, tuple(command), _REPLIES_ON)))
    packed: bytes = hiredis.pack_command(command)
    return packed


def pairs(flat: list[bytes]) -> dict[str, bytes]:
    """Read a reply of names and values in turn."""
    return {name.decode(errors="replace"): value for name, value in zip(flat[::2], flat[1::2], strict=True)}
