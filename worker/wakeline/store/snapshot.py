"""The stored data that a batch depends on: read ahead in one round trip where it can be foreseen, else on demand."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from wakeline.rules.fold import Inputs
from wakeline.rules.inputs import AgentFacts
from wakeline.rules.needs import Needs, needs_of
from wakeline.rules.parse.message import Reading
from wakeline.rules.records import Distress
from wakeline.rules.state import Ledger
from wakeline.rules.tasks.history import TASK_TIMER
from wakeline.store.leases import as_lease
from wakeline.store.redis.link import Command, Link
from wakeline.timestamps import entry_time, id_parts

_MOST_TIMERS = 512
_MOST_AGENTS = 128
_NEVER = 2**62


class Snapshot:
    """Later reads see the same data as the first, or else the commit fails on the version."""

    def __init__(
        self, link: Callable[[], Link], readings: list[Reading], horizon: int, *, wakes: bool, dry_run: bool = False
    ) -> None:
        """`link()` returns a link on which every earlier commit has been answered."""
        self._link = link
        self._store = link().store
        self._keys = self._store.keys
        self.fetched: dict[str, dict[str, bytes | None]] = {"tasks": {}, "pacing": {}}
        self._heard: dict[str, int] = {}
        self._depths: dict[str, int] = {}

        due = self._store.script("due", horizon, 0 if dry_run else _MOST_TIMERS, _MOST_AGENTS * wakes)
        self.now, last_id, next_due, timers, surveys, self.set_aside = self._read_ahead(needs_of(readings), due)
        self.last_id = id_parts((last_id or b"0-0").decode())
        self.due_in: int | None = None if next_due is None else next_due - self.now
        self.timers: list[tuple[int, str]] = []
        for name, at, task in timers:
            self.timers.append((at, name.decode()))
            if name.startswith(TASK_TIMER.encode()):
                self.fetched["tasks"][name.decode().removeprefix(TASK_TIMER)] = task
        self.timer_horizon = self.timers[-1][0] if len(timers) == _MOST_TIMERS else _NEVER
        self.surveys = [self._survey(*row) for row in surveys]

    def after(self, ledger: Ledger, records: dict[str, dict[str, bytes | None]], inputs: Inputs) -> Inputs:
        """Take in a commit that was sent after this was read. Returns `inputs` with the timers as it leaves them."""
        for table, fetched in self.fetched.items():
            changed = records.get(table, {})
            fetched.update((key, changed[key]) for key in fetched.keys() & changed.keys())
        self._heard.update(dict.fromkeys(ledger.heard, 1))
        for agent in self._depths:
            self._depths[agent] += ledger.depth_change.get(agent, 0)
        self.last_id = id_parts(ledger.new_id())
        kept = [timer for timer in inputs.timers if timer[1] not in ledger.timers]
        moved = [(at, name) for name, at in ledger.timers.items() if at is not None and at <= inputs.horizon]
        return replace(inputs, timers=sorted(kept + moved))

    def fetch(self, table: str, key: str) -> bytes | None:
        raw: bytes | None = self._link().one(*self._read_command(table, [key]))[0]
        return raw

    def is_heard(self, agent: str) -> bool:
        if agent not in self._heard:
            self._heard[agent] = self._link().one("SISMEMBER", self._keys.heard, agent)
        return bool(self._heard[agent])

    def queue_depth(self, agent: str) -> int:
        if agent not in self._depths:
            self._depths[agent] = self._link().one(*self._store.script("depths", agent))[0]
        return self._depths[agent]

    def episode_running(self, agent: str) -> bool:
        return bool(self._link().one("EXISTS", self._keys.lease(agent)))

    def has_dead_letter(self, letter_id: str) -> bool:
        return bool(self._link().one(*self._store.script("peek", self._keys.dead, 0, 1, letter_id, letter_id)))

    def distress(self, letter_id: str) -> Distress | None:
        found = self._link().one("XRANGE", self._keys.distress, letter_id, letter_id)
        return msgspec.json.decode(found[0][1][1], type=Distress) if found else None

    def oldest_spam(self, count: int) -> list[tuple[str, int]]:
        names = [name.decode() for name in self._link().one("ZRANGE", self._keys.spam, 0, count - 1)]
        return [(name, entry_time(name)) for name in names]

    def agents(self) -> list[str]:
        return sorted(name.decode() for name in self._link().one("SMEMBERS", self._keys.agents))

    def _read_ahead(self, needs: Needs, due: Command) -> Any:
        tables = {table: keys for table, keys in needs.records.items() if keys}
        commands = [due, *(self._read_command(table, keys) for table, keys in tables.items())]
        if needs.heard:
            commands.append(("SMISMEMBER", self._keys.heard, *needs.heard))
        if needs.depths:
            commands.append(self._store.script("depths", *needs.depths))
        replies = iter(self._link().call(*commands))
        due_reply = next(replies)
        for table, keys in tables.items():
            self.fetched[table] = dict(zip(keys, next(replies), strict=True))
        if needs.heard:
            self._heard = dict(zip(needs.heard, next(replies), strict=True))
        if needs.depths:
            self._depths = dict(zip(needs.depths, next(replies), strict=True))
        return due_reply

    def _read_command(self, table: str, keys: list[str]) -> Command:
        if table == "receipts":
            prefix = self._keys.receipt_prefix
            return ("MGET", *[prefix + key for key in keys])
        return ("HMGET", self._keys.table(table), *keys)

    def _survey(
        self,
        name: bytes,
        waking_id: bytes | None,
        operator_mail: int,
        progress: bytes | None,
        paused_until: int,
        pacing: bytes | None,
        lease: list[bytes],
    ) -> AgentFacts:
        agent = name.decode()
        self.fetched["pacing"][agent] = pacing
        waking_since = entry_time(waking_id.decode()) if waking_id else None
        return AgentFacts(agent, waking_since, bool(operator_mail), int(progress or 0), paused_until, as_lease(lease))
