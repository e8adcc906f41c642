"""One swarm on one Redis: sends commands, runs scripts, and turns Redis's errors into Wakeline's."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha1
from pathlib import Path
from time import monotonic
from typing import Any

import hiredis
from redis import Redis, exceptions

from wakeline.errors import RedisFull, Unreachable, UnsafeStore, WakelineError, WrongType
from wakeline.store.keys import FORMAT, Keys
from wakeline.store.redis.connection import SOCKET_TIMEOUT, connect, describe

Command = tuple[Any, ...]

_LUA = Path(__file__).parents[1] / "lua"
_STOP_CHECK = 0.2


class Store:
    def __init__(self, redis: Redis, swarm: str, name: str = "Redis", *, script_flags: bool = True) -> None:
        """`name` is for messages. fakeredis needs `script_flags` off."""
        self.redis = redis
        self.keys = Keys(swarm)
        self.name = name
        self.advice = ""  # what to do when it cannot be reached
        self._script_flags = script_flags
        self._digests: dict[str, str] = {}

    @classmethod
    def open(cls, url: str, swarm: str) -> "Store":
        return cls(connect(url), swarm, f"Redis at {describe(url)}")

    def close(self) -> None:
        self.redis.close()

    @contextmanager
    def link(self) -> Iterator["Link"]:
        """Borrow one connection."""
        pool = self.redis.connection_pool
        with self.translating():
            connection = pool.get_connection()
        link = Link(self, connection)
        try:
            yield link
        finally:
            link.abandon()
            pool.release(connection)

    def call(self, *commands: Command) -> list[Any]:
        """Send the commands in one round trip. Each must be safe to send twice."""
        if not commands:
            return []
        with self.link() as link:
            return link.call(*commands)

    def one(self, *command: Any) -> Any:
        return self.call(command)[0]

    def run(self, script: str, *args: Any) -> Any:
        return self.call(self.script(script, *args))[0]

    def script(self, name: str, *args: Any) -> Command:
        if name in self._digests:
            return ("EVALSHA", self._digests[name], 1, self.keys.meta, *args)
        source = self.source(name)  # the first use also loads it
        self._digests[name] = sha1(source.encode(), usedforsecurity=False).hexdigest()
        return ("EVAL", source, 1, self.keys.meta, *args)

    def source(self, name: str) -> str:
        # Only senders are turned away by a full Redis. Everything else is needed to drain it.
        flags = "#!lua\n" if name == "send" else "#!lua flags=allow-oom\n"
        head = f"{flags if self._script_flags else ''}local FORMAT = {FORMAT}\n"
        return head + (_LUA / "prelude.lua").read_text() + (_LUA / f"{name.partition(':')[0]}.lua").read_text()

    def script_loads(self) -> list[Command]:
        return [("SCRIPT", "LOAD", self.source(name)) for name in list(self._digests)]

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.RedisError, OSError) as error:
            raise self.translated(error) from error

    def translated(self, error: Exception) -> WakelineError:
        text = str(error).partition(" script: ")[0].rstrip(".")
        if "NEWFORMAT" in text:
            stored = text.partition("NEWFORMAT")[2].split()[0]
            return UnsafeStore(
                f"{self.name} holds this swarm in format {stored}, and this Wakeline knows only up to {FORMAT}; "
                "upgrade Wakeline."
            )
        if isinstance(error, exceptions.OutOfMemoryError):
            return RedisFull(f"{self.name} is full; acknowledge pings, discard dead letters or raise `maxmemory`.")
        if "WRONGTYPE" in text:
            return WrongType(f"A key under {self.keys.prefix} has the wrong type; `wakeline doctor` names it.")
        if isinstance(error, exceptions.AuthenticationError | exceptions.ResponseError):
            return Unreachable(f"{self.name} refused the request: {text}.")
        return Unreachable(f"Cannot reach {self.name}: {text.rpartition('. ')[2]}. {self.advice}".strip())


class Link:
    """One connection, on which the caller may work between sending and receiving. Replies are plain RESP2."""

    def __init__(self, store: Store, connection: Any) -> None:
        self.store = store
        self._connection = connection
        self._unanswered: deque[Command] = deque()

    def call(self, *commands: Command) -> list[Any]:
        self.send(*commands)
        return self.receive()

    def one(self, *command: Any) -> Any:
        return self.call(command)[0]

    def send(self, *commands: Command) -> None:
        # redis-py would first pass each of a commit's thousands of arguments through Python.
        packed = b"".join(map(hiredis.pack_command, commands))
        self._unanswered = deque(commands)
        try:
            self._connection.send_packed_command([packed])
        except (exceptions.RedisError, OSError) as error:
            raise self.store.translated(error) from error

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
        except (exceptions.RedisError, OSError) as error:
            raise self.store.translated(error) from error
        return True

    def receive(self) -> list[Any]:
        return [self.receive_first() for _ in range(len(self._unanswered))]

    def receive_first(self) -> Any:
        try:
            try:
                reply = self._connection.read_response()
            except exceptions.NoScriptError:
                commands = list(self._unanswered)
                self.abandon()
                loads = self.store.script_loads()
                self.send(*loads, *commands)
                *_, reply = (self._connection.read_response() for _ in range(len(loads) + 1))
                self._unanswered = deque(commands)
        except (exceptions.RedisError, OSError) as error:
            self.abandon()
            raise self.store.translated(error) from error
        self._unanswered.popleft()
        return reply

    def abandon(self) -> None:
        """Drop the connection if replies are still to come, so that nobody reads them as their own."""
        if self._unanswered:
            self._unanswered.clear()
            self._connection.disconnect()


def pairs(flat: list[bytes]) -> dict[str, bytes]:
    """Read a reply of names and values in turn."""
    return {name.decode(errors="replace"): value for name, value in zip(flat[::2], flat[1::2], strict=True)}
