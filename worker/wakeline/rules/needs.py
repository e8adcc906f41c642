"""Foresees what a batch will read. Whatever it overlooks costs a second fold, never correctness."""

from collections import defaultdict
from contextlib import suppress

from wakeline.rules.delivery.dead_letters import refusals_id
from wakeline.rules.delivery.receipts import latest_key
from wakeline.rules.inputs import Needs, Snapshot
from wakeline.rules.parse.message import Instruction, Invalid, Parsed
from wakeline.rules.parse.task import task_id_text
from wakeline.rules.state import DECODERS
from wakeline_contracts.states import TERMINAL


def foresee(entries: list[Parsed]) -> Needs:
    needs: Needs = defaultdict(set)
    receipts, tasks, dependants = needs["receipts"], needs["tasks"], needs["dependants"]
    heard, open_refusals = needs["heard"], needs["open_refusals"]
    for parsed in entries:
        if type(parsed) is Instruction:
            continue
        message = parsed.message
        receipts.add(latest_key(message.id))
        if message.in_reply_to:
            receipts.add(latest_key(message.in_reply_to))
            tasks.add(task_id_text(message.in_reply_to) or "")
        if type(parsed) is Invalid:
            needs["refusal_times"].add(message.sender)
        if message.to:
            heard.add(message.to)
            if message.muted:
                needs["depths"].add(message.to)
        if message.task_id or message.has_state:
            task_id = message.task_id or message.default_task_id
            tasks.add(task_id)
            open_refusals.add(refusals_id(message.sender, task_id))
            report = message.report
            if report and report.state in TERMINAL:
                dependants.add(task_id)
            elif report and report.blocker and report.blocker.waiting_on:
                tasks.update(report.blocker.waiting_on)
                dependants.update([task_id, *report.blocker.waiting_on])
    return needs


def along_the_waits(snapshot: Snapshot, task_ids: set[str]) -> set[str]:
    """Return the tasks that these wait on, and those that wait on them. Both tables must be loaded for each."""
    tasks, dependants = snapshot.tables["tasks"], snapshot.tables["dependants"]
    neighbours: set[str] = set()
    for task_id in task_ids:
        # A damaged record is for the fold to meet, where it stops only the input that needs it.
        with suppress(ValueError):
            if tasks[task_id] and (block := DECODERS["tasks"](tasks[task_id]).block):
                neighbours.update(block.pending)
            if dependants[task_id]:
                neighbours.update(DECODERS["dependants"](dependants[task_id]))
    return neighbours
