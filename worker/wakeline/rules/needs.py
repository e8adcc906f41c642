"""Foresees what a batch will read. Whatever it overlooks costs a second fold, never correctness."""

from collections import defaultdict
from contextlib import suppress

from wakeline.rules.delivery import replies
from wakeline.rules.delivery.dead_letters import TASKLESS, refusals_id
from wakeline.rules.delivery.receipts import latest_key
from wakeline.rules.inputs import Needs, Snapshot
from wakeline.rules.parse.message import Instruction, Invalid, Message, Parsed, Report
from wakeline.rules.parse.task import task_id_text
from wakeline.rules.state import DECODERS
from wakeline_contracts.states import TERMINAL


def foresee(entries: list[Parsed], operator: str) -> Needs:
    needs: Needs = defaultdict(set)
    receipts, tasks, heard = needs["receipts"], needs["tasks"], needs["heard"]
    for parsed in entries:
        if type(parsed) is Instruction:
            continue
        message = parsed.message
        receipts.add(latest_key(message.id))
        heard.update(message.to)
        if message.task_id:
            tasks.add(message.task_id)
        if message.report:
            _foresee_report(needs, message, message.report, is_lone=len(entries) == 1)
        else:
            _foresee_mail(needs, message)
        if message.distress or replies.has_question(message):
            needs["replies_owed"].update([replies.pair_id(message.sender, agent) for agent in message.to])
        if message.in_reply_to:
            receipts.add(latest_key(message.in_reply_to))
            needs["message_tasks"].add(message.in_reply_to)
            tasks.add(task_id_text(message.in_reply_to) or "")
        if message.muted or message.only_acknowledges or message.cc:
            needs["depths"].update(message.to, message.cc)
        if message.sender == operator:
            needs["agents"].add(operator)
            needs["pacing"].add(operator)
        if type(parsed) is Invalid:
            needs["refusal_times"].add(message.sender)
    return needs


def _foresee_report(needs: Needs, message: Message, report: Report, *, is_lone: bool) -> None:
    """For a lone message a second round trip costs most, so it also reads what only a report on no known task needs."""
    task_id = message.task_id
    if task_id is None:
        task_id = message.default_task_id
        needs["tasks"].add(task_id)
        needs["message_tasks"].add(message.id)
    elif is_lone and report.state != "submitted":
        needs["message_tasks"].add(task_id)
        needs["open_tasks"].add(message.sender)
        needs["receipts"].add(latest_key(task_id))
    needs["open_refusals"].add(refusals_id(message.sender, task_id))
    if report.blocker:
        needs["open_refusals"].add(TASKLESS)
    if report.state in TERMINAL:
        needs["dependants"].add(task_id)
    elif report.blocker:
        needs["message_tasks"].add(message.id)
        if waiting_on := report.blocker.waiting_on:
            needs["tasks"].update(waiting_on)
            needs["dependants"].update([task_id, *waiting_on])


def _foresee_mail(needs: Needs, message: Message) -> None:
    for agent in message.to:
        needs["replies_owed"].add(replies.pair_id(agent, message.sender))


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
