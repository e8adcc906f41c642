"""Collects writes for the commit script, which applies them together and also when Redis is full."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from wakeline.errors import UnsafeStore
from wakeline.store import Store
from wakeline.store.redis.link import Link
from wakeline.store.redis.scripts import Command
from wakeline.text import one_line
from wakeline.timestamps import Milliseconds

_MOST_ARGUMENTS = 3_000  # even, for pairs; Lua's unpack fails at 8,000, and some commands double their arguments
_encode = msgspec.json.Encoder().encode


class Applied(NamedTuple):
    """The commit script's reply."""

    due_in: Milliseconds | None  # until the first timer or wake
    renamed_keys: list[bytes]  # they had the wrong type
    errors: list[bytes]
    fatal: list[bytes]  # those of them after which a worker cannot go on

    def check(self, *, only_fatal: bool = False) -> "Applied":
        if errors := self.fatal if only_fatal else self.errors:
            cause = one_line(errors[0].decode(errors="replace"), 400)
            raise UnsafeStore(f"A write to Redis failed: {cause}; `wakeline doctor` checks what the Redis user may do.")
        return self


class Writes:
    def __init__(self, target: Store | Link) -> None:
        self.keys = target.keys
        self._target = target
        self._arguments: list[Any] = []

    def call(self, command: str, *arguments: Any) -> None:
        self._arguments += command, len(arguments), 1
        self._arguments += arguments

    def calls(self, command: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """Call `command` once for each row. All rows have the same length."""
        if rows:
            self._arguments += command, len(rows[0]), len(rows)
            self._arguments.extend(chain.from_iterable(rows))

    def spread(self, command: str, first: str, names: Sequence[str], *flags: str) -> None:
        """Call a command that takes any number of texts, or of pairs of them, as few times as possible."""
        # As JSON, they cost both sides a fraction of what so many arguments would.
        for some in _in_parts(names):
            assert isinstance(some[0], str), "JSON would turn bytes into base64"
            self.call("from_json", command, _encode([first, *flags, *some]))

    def hash(self, key: str, changes: Mapping[str, Any]) -> None:
        """Set fields to anything, bytes included; None deletes one."""
        if changes:
            kept, gone = _split(changes)
            for some in _in_parts(_in_turn(kept, kept.values())):
                self.call("HSET", key, *some)
            self.spread("HDEL", key, gone)

    def notes(self, key: str, changes: Mapping[str, str | int | None]) -> None:
        """Like `hash`, but quicker, for numbers and short texts."""
        if changes:
            kept, gone = _split(changes)
            self.spread("HSET", key, _in_turn(kept, [*map(str, kept.values())]))
            self.spread("HDEL", key, gone)

    def expiring(self, prefix: str, changes: Mapping[str, Any], lifetime: Milliseconds) -> None:
        """Set one key for each name; None deletes it."""
        if changes:
            kept, gone = _split(changes)
            for some in _in_parts(_in_turn(kept, kept.values())):
                self.call("set_expiring", prefix, lifetime, *some)
            self.calls("DEL", [(prefix + name,) for name in gone])

    def scores(self, key: str, changes: Mapping[str, Any], *flags: str) -> None:
        """Set members' scores; None removes one."""
        if changes:
            kept, gone = _split(changes)
            self.spread("ZADD", key, _in_turn([*map(str, kept.values())], kept), *flags)
            self.spread("ZREM", key, gone)

    def command(self, expected_version: bytes = b"", new_version: bytes = b"") -> Command:
        return self._target.scripts.command("commit", expected_version, new_version) + tuple(self._arguments)

    def apply(self, *, only_fatal: bool = False) -> Applied:
        """Apply them with no condition. Raises UnsafeStore if one failed."""
        return Applied(*self._target.one(*self.command())).check(only_fatal=only_fatal)


def _in_turn(firsts: Collection[Any], seconds: Collection[Any]) -> list[Any]:
    both: list[Any] = [None] * (2 * len(firsts))
    both[::2], both[1::2] = firsts, seconds
    return both


def _in_parts(values: Sequence[Any]) -> list[Sequence[Any]]:
    return [values[start : start + _MOST_ARGUMENTS] for start in range(0, len(values), _MOST_ARGUMENTS)]


def _split(changes: Mapping[str, Any]) -> tuple[Mapping[str, Any], list[str]]:
    gone = [name for name, value in changes.items() if value is None]
    if not gone:
        return changes, gone
    return {name: value for name, value in changes.items() if value is not None}, gone
