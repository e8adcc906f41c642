"""Where it all lives: the only code that knows a Redis key or command. docs/storage.md lists the keys.

Each module here has one kind of record, with its reads and its writes. `snapshot` and `commit` are the worker's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import Redis

from wakeline.store.keys import Keys
from wakeline.store.redis.connection import connect, describe
from wakeline.store.redis.errors import Server
from wakeline.store.redis.link import Link
from wakeline.store.redis.scripts import Command, Scripts


class Store:
    """One swarm on one Redis. Threads may share it. Its methods raise Wakeline's errors, never Redis's."""

    def __init__(self, redis: Redis, swarm: str, name: str = "Redis", *, script_flags: bool = True) -> None:
        """`name` is for messages. fakeredis needs `script_flags` off."""
        self.redis = redis
        self.keys = Keys(swarm)
        self.scripts = Scripts(self.keys, flags=script_flags)
        self.server = Server(name, self.keys.prefix)

    @classmethod
    def open(cls, url: str, swarm: str) -> "Store":
        return cls(connect(url), swarm, f"Redis at {describe(url)}")

    def close(self) -> None:
        self.redis.close()

    @contextmanager
    def link(self) -> Iterator[Link]:
        """Borrow one connection."""
        pool = self.redis.connection_pool
        with self.server.translating():
            connection = pool.get_connection()
        link = Link(connection, self.keys, self.scripts, self.server)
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

    def run(self, script: str, *arguments: Any) -> Any:
        return self.call(self.scripts.command(script, *arguments))[0]
