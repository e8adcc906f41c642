"""Both ends of the intake stream: senders add to it and wait for receipts, and the worker reads it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from secrets import token_hex
from time import monotonic
from typing import Any

import msgspec

from wakeline.rules.decision import Decision
from wakeline.rules.inputs import Action, Control, Entry
from wakeline.store import Store
from wakeline.store.receipts import Reply, decode_reply
from wakeline.store.redis.connection import block_ms
from wakeline.store.redis.link import Link
from wakeline.store.redis.scripts import Command
from wakeline.store.redis.writes import Writes
from wakeline.timestamps import Timestamp, entry_time
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

SAFE_TO_REPEAT = 100  # seconds
_UPLOAD_REMEMBERED = SAFE_TO_REPEAT + 20
_OUTBOX_REMEMBERED = 7 * 86_400  # a host that dies just after sending one may stay down for long
_BATCH_BYTES = 512 * 1024  # larger batches are no faster, and keep Redis from others for longer


@dataclass(slots=True)
class Batch:
    version: bytes  # the swarm's, at the instant of the read
    entries: list[Entry]
    horizon: Timestamp  # intake holds nothing older than this besides these entries
    exhausted: bool  # nothing is behind them


def read(link: Link, size: int, wait: float, stopped: Callable[[], bool]) -> Batch | None:
    """Read a batch from the head, first waiting up to `wait` seconds for an entry. None if `stopped()` came true."""
    command = read_command(link, size)
    if wait <= 0:
        return as_batch(link.one(*command))
    # The blocking read only says when to look. Redis runs the real read straight after it.
    replies = link.send(*link.await_entry(link.keys.intake, "0-0", wait), command)
    return as_batch(replies.all()[-1]) if link.wait(stopped) else None


def read_command(link: Link, size: int, after: str | None = None) -> Command:
    start = f"({after}" if after else "-"
    return link.scripts.command("read", start, size, _BATCH_BYTES, MAX_ENVELOPE_BYTES, token_hex(8))


def as_batch(reply: list[Any]) -> Batch:
    version, now, clock_offset, exhausted, ids, field_counts, oversizes, all_fields = reply
    entries, end = [], 0
    for raw_id, field_count, oversize in zip(ids, field_counts, oversizes, strict=True):
        entry_id, start, end = raw_id.decode(), end, end + field_count
        # A sender may choose its own id, and must not move the worker's clock with it.
        at = min(entry_time(entry_id) + clock_offset, now)
        entries.append(Entry(entry_id, at, all_fields[start:end], oversize))
    return Batch(version, entries, now if exhausted else entries[-1].at, bool(exhausted))


def write(writes: Writes, decision: Decision) -> None:
    # Exactly the handled ids: trimming up to an id would lose entries if the stream had been recreated.
    writes.spread("XDEL", writes.keys.intake, [entry.id for entry in decision.effects.consumed])


def control_for(action: Action, agent: str, **detail: object) -> bytes:
    """Return the control field of an instruction to the worker."""
    return msgspec.json.encode({action: agent, **detail})


def instruct(store: Store, action: Action, agent: str, **detail: object) -> None:
    store.run("send", token_hex(12), _UPLOAD_REMEMBERED, b"", control_for(action, agent, **detail))


class Upload:
    """Envelopes on their way to intake. `send` may be called again after an error: they are added only once."""

    def __init__(
        self, store: Store, envelopes: Sequence[tuple[bytes, Control]], *, replies: bool, outbox_part: str | None = None
    ) -> None:
        """`outbox_part` names a piece of an outbox, so that any host can repeat the upload.

        Even a full Redis takes an outbox, since its author is gone and cannot be told to try again.
        """
        self.taken = False  # whether Redis is known to have them
        self._store = store
        self._reply_keys: list[str] = []
        token, arguments = outbox_part or token_hex(12), []
        for index, (raw, control) in enumerate(envelopes):
            if replies:
                reply = f"{token}-{index}"
                control = msgspec.structs.replace(control, reply=reply)
                self._reply_keys.append(store.keys.reply(reply))
            arguments += [raw, msgspec.json.encode(control)]
        remembered = _OUTBOX_REMEMBERED if outbox_part else _UPLOAD_REMEMBERED
        self._add = store.scripts.command("send", token, remembered, *arguments, runs_when_full=bool(outbox_part))

    def send(self, wait: float) -> list[Reply | None]:
        """Return each envelope's reply; None for those that no worker answered within `wait` seconds."""
        deadline = monotonic() + wait
        with self._store.link() as link:
            if not self._reply_keys:
                link.call(self._add)
                self.taken = True
                return []
            # Replies come in order, so it is enough to wait for the last.
            replies = link.send(self._add, _await(self._reply_keys[-1], deadline))
            replies.get(0)
            self.taken = True
            last = replies.get(1) or _keep_waiting(link, self._reply_keys[-1], deadline)
            reads = [("LINDEX", key, 0) for key in self._reply_keys[:-1]]
            others = link.call(*reads) if reads else []
        return [decode_reply(raw) if raw else None for raw in (*others, last)]


def await_reply(store: Store, token: str, wait: float) -> Reply | None:
    """Return the reply to an envelope that was added with this token, or None if no worker answers in time."""
    with store.link() as link:
        raw = _keep_waiting(link, store.keys.reply(token), monotonic() + wait)
    return decode_reply(raw) if raw else None


def _keep_waiting(link: Link, key: str, deadline: float) -> bytes | None:
    raw = None
    while not raw and monotonic() < deadline:
        raw = link.one(*_await(key, deadline))
    return raw


def _await(key: str, deadline: float) -> Command:
    # Moving a list's only element onto itself waits for it without consuming it, so a retry finds it too.
    if deadline <= monotonic():  # the shortest wait lasts until the server's next tick, which may be 100 ms
        return ("LINDEX", key, 0)
    return ("BRPOPLPUSH", key, key, block_ms(deadline - monotonic()) / 1000)
