"""Writes that failed inside a commit. lua/failures.lua keeps them, and the commit that tells of them clears them."""

from typing import Any

from wakeline.rules.decision import Decision
from wakeline.rules.inputs import FailedWrite
from wakeline.store.keys import Keys
from wakeline.store.redis.writes import Writes


def as_failures(keys: Keys, rows: list[Any]) -> list[FailedWrite]:
    failures = []
    for number, record in rows:
        command, key, error, lost = [*record.decode(errors="backslashreplace").split("\n", 3), "", "", ""][:4]
        agent = key.removeprefix(keys.wake_prefix) if key.startswith(keys.wake_prefix) else None
        failures.append(FailedWrite(number, command, key, error, agent, lost))
    return failures


def write(writes: Writes, decision: Decision) -> None:
    if told := decision.effects.failures_told:
        writes.spread("HDEL", writes.keys.meta, [f"failure:{number}" for number in told])
        writes.call("HSET", writes.keys.meta, "failures-told", max(told))
