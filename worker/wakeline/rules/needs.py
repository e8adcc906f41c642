"""Foresees which records a batch will read. Missing one costs a round trip, never correctness."""

from typing import NamedTuple

from wakeline.rules.delivery.dead_letters import unmended_key
from wakeline.rules.delivery.receipts import latest_key
from wakeline.rules.parse.message import Reading
from wakeline_contracts.states import TERMINAL


class Needs(NamedTuple):
    records: dict[str, list[str]]  # keys by table
    heard: list[str]
    depths: list[str]


def needs_of(readings: list[Reading]) -> Needs:
    receipts, unmended, dependants = [], [], []
    tasks, told, heard, depths = set(), set(), set(), set()
    for reading in readings:
        message = reading.message
        receipts.append(latest_key(message.id))
        if message.in_reply_to:
            receipts.append(latest_key(message.in_reply_to))
        if reading.refusal:
            told.add(message.sender)
        if message.to:
            heard.add(message.to)
            if message.muted:
                depths.add(message.to)
        if reading.stateful:
            task_id = message.task_id or f"{message.sender}/{message.id}"
            tasks.add(task_id)
            unmended.append(unmended_key(message.sender, task_id))
            if report := message.report:
                if report.state in TERMINAL:
                    dependants.append(task_id)
                elif report.blocker and report.blocker.waiting_on:
                    tasks.update(report.blocker.waiting_on)
                    dependants += task_id, *report.blocker.waiting_on
    records = {"receipts": receipts, "tasks": [*tasks], "unmended": unmended, "dependants": dependants, "told": [*told]}
    return Needs(records, [*heard], [*depths])
