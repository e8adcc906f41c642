"""Collects writes for the commit script, which applies them together and also when Redis is full."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from wakeline.store.redis.link import Command, Store

_MOST_ARGUMENTS = 3_000  # Lua's unpack fails at 8,000, and `due` doubles its values


class Writes:
    def __init__(self, store: Store) -> None:
        self.keys = store.keys
        self._store = store
        self._arguments: list[Any] = []

    def call(self, command: str, *arguments: Any) -> None:
        self._arguments += command, len(arguments), 1, *arguments

    def calls(self, command: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """Call `command` once for each row. All rows have the same length."""
        if rows:
            self._arguments += command, len(rows[0]), len(rows)
            self._arguments.extend(chain.from_iterable(rows))

    def spread(self, command: str, first: str | int, values: Sequence[Any], *flags: str | int) -> None:
        """Call a command that takes any number of values, or of pairs, as few times as possible."""
        for start in range(0, len(values), _MOST_ARGUMENTS):
            self.call(command, first, *flags, *values[start : start + _MOST_ARGUMENTS])

    def hash(self, key: str, changes: dict[str, Any]) -> None:
        """Set fields; None deletes one."""
        if changes:
            kept, gone = _split(changes)
            self.spread("HSET", key, list(chain.from_iterable(kept.items())))
            self.spread("HDEL", key, gone)

    def scores(self, key: str, changes: dict[str, Any], *flags: str) -> None:
        """Set members' scores; None removes one."""
        if changes:
            kept, gone = _split(changes)
            self.spread("ZADD", key, list(chain.from_iterable(zip(kept.values(), kept, strict=True))), *flags)
            self.spread("ZREM", key, gone)

    def command(self, expected_version: bytes = b"", new_version: bytes = b"") -> Command:
        return self._store.script("commit", expected_version, new_version, *self._arguments)

    def apply(self) -> list[bytes]:
        """Apply them with no condition. Returns the keys that were set aside."""
        renamed: list[bytes] = self._store.one(*self.command())[1]
        return renamed


def _split(changes: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    gone = [name for name, value in changes.items() if value is None]
    return {name: value for name, value in changes.items() if value is not None} if gone else changes, gone
