"""Both ends of the intake stream: senders add to it and wait for receipts, and the worker reads it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from secrets import token_hex
from time import monotonic
from typing import Any

import msgspec

from wakeline.rules.inputs import Control, Entry
from wakeline.rules.records import StoredReceipt
from wakeline.store.redis.connection import LONGEST_BLOCK
from wakeline.store.redis.link import Command, Link, Store
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

SAFE_TO_REPEAT = 100  # seconds; send.lua remembers a upload for a little longer
_BATCH_BYTES = 256 * 1024  # larger batches are no faster, and slower where envelopes are large
_decode_reply = msgspec.json.Decoder(tuple[str, StoredReceipt]).decode


@dataclass(slots=True)
class Batch:
    version: bytes
    entries: list[Entry]
    horizon: int  # intake holds nothing older than this besides these entries
    exhausted: bool


def read_command(store: Store, size: int, after: str | None = None) -> Command:
    return store.script("read", f"({after}" if after else "-", size, _BATCH_BYTES, MAX_ENVELOPE_BYTES, token_hex(8))


def as_batch(reply: list[Any]) -> Batch:
    version, now, clock_offset, exhausted, rows = reply
    entries = [
        Entry(row[0].decode(), min(int(row[0].partition(b"-")[0]) + clock_offset, now), *row[1:]) for row in rows
    ]
    return Batch(version, entries, now if exhausted else entries[-1].at, bool(exhausted))


def read(link: Link, size: int, wait: float, stopped: Callable[[], bool]) -> Batch | None:
    """Read a batch, first waiting up to `wait` seconds for an entry. None if `stopped()` came true."""
    command = read_command(link.store, size)
    if wait <= 0:
        return as_batch(link.one(*command))
    # The blocking read only says when to look. Redis runs the real read straight after it.
    link.send(("XREAD", "COUNT", 1, "BLOCK", _block_ms(wait), "STREAMS", link.store.keys.intake, "0-0"), command)
    return as_batch(link.receive()[1]) if link.wait(stopped) else None


class Upload:
    """Envelopes on their way to intake. `send` may be called again after an error: they are added only once."""

    def __init__(
        self, store: Store, envelopes: Sequence[tuple[bytes, Control]], *, replies: bool, when_full: bool = False
    ) -> None:
        """`when_full` is for an outbox, whose author is gone and cannot be told to try again."""
        token = token_hex(12)
        self.taken = False  # whether Redis is known to have them
        self._store = store
        tokens = [f"{token}-{index}" if replies else None for index in range(len(envelopes))]
        self._reply_keys = [store.keys.reply(token) for token in tokens if token]
        arguments: list[bytes] = []
        for (raw, control), reply in zip(envelopes, tokens, strict=True):
            arguments += raw, msgspec.json.encode(msgspec.structs.replace(control, reply=reply))
        self._send = store.script("send:always" if when_full else "send", token, *arguments)

    def send(self, wait: float) -> list[tuple[str, StoredReceipt] | None]:
        """Return each envelope's message id and receipt; None for those that no worker answered within `wait`."""
        deadline = monotonic() + wait
        with self._store.link() as link:
            if not self._reply_keys:
                link.call(self._send)
                self.taken = True
                return []
            last, commands = self._reply_keys[-1], [self._send]
            while True:
                # Moving a list's only element onto itself waits for it without consuming it.
                block = ("BRPOPLPUSH", last, last, _block_ms(deadline - monotonic()) / 1000)
                link.send(*commands, block)
                if commands:
                    link.receive_first()
                    self.taken, commands = True, []
                answer = link.receive()[-1]
                if answer or monotonic() >= deadline:
                    break
            others = link.call(*(("LINDEX", key, 0) for key in self._reply_keys[:-1])) if self._reply_keys[1:] else []
        return [_decode_reply(raw) if raw else None for raw in (*others, answer)]


def _block_ms(seconds: float) -> int:
    return max(round(min(seconds, LONGEST_BLOCK) * 1000), 2)  # 0 would mean for ever
