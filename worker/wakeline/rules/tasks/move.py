"""What a message with a task state does to its task."""

from msgspec.structs import astuple, replace

from wakeline.rules.delivery.dead_letters import mend
from wakeline.rules.delivery.pings import ROUTES, Event, announce
from wakeline.rules.parse.message import Message, Report
from wakeline.rules.records import Blocker, StoredReceipt, Task
from wakeline.rules.state import Ledger
from wakeline.rules.tasks import blocks, permissions
from wakeline.rules.tasks.dependencies import release_dependants, start_waiting
from wakeline.rules.tasks.history import blocker_of, hear, remember, restart_silence, save
from wakeline.rules.tasks.mail import check_room
from wakeline.text import clip
from wakeline_contracts.states import ACTIVE, DISTRESS, STATES, TERMINAL, WAITING, State

_EVENTS: dict[State, Event] = {
    "submitted": "assign",
    "working": "progress",
    "input-required": "block",
    "auth-required": "block",
    "blocked": "block",
    "completed": "complete",
    "failed": "fail",
    "canceled": "cancel",
    "rejected": "reject",
    "expired": "expire",
}
_BITS = {state: 1 << index for index, state in enumerate(STATES)}
_LONGEST_SUBJECT = 200


def handle_report(ledger: Ledger, message: Message, report: Report, task_id: str, fate: StoredReceipt) -> None:
    """Apply the report, or raise Refusal with nothing changed."""
    task = ledger.tasks[task_id]
    if task is None:
        permissions.check_start(task_id, report)
        _check_blocker(report)
        task = _new_task(ledger, message, report, task_id)
        _accept(ledger, task, message, report, None, fate)
        return

    permissions.check_freshness(task, message.sender, report)
    if report.state == task.state and not (permissions.hands_over(task, report) and task.state in ACTIVE):
        permissions.check_role(task, message.sender, permissions.PARTIES, ledger.operator, report.state)
        if not _is_new_block(ledger, task, message, report):
            _repeat(ledger, task, message, report, fate)
            return
    elif _answers_earlier_block(task, message, report):
        permissions.check_role(task, message.sender, permissions.PARTIES, ledger.operator, report.state)
        _repeat(ledger, task, message, report, fate)
        return
    permissions.check_move(task, message, report, ledger.operator)
    _check_blocker(report)
    _accept(ledger, task, message, report, task.state, fate)


def move(
    ledger: Ledger, task: Task, message: Message, report: Report, prior: State | None, fate: StoredReceipt
) -> None:
    """Make a move that is known to be allowed."""
    state, former = report.state, None
    event = "answer" if task.block and state == "working" else _EVENTS[state]
    blocker = blocker_of(ledger, task) if event == "answer" else report.blocker
    ledger.tasks_before.setdefault(task.id, prior and (prior, task.assignee))

    if task.block:
        blocks.end(ledger, task, task.block)
    if prior and state == "submitted" and report.assignee:
        former, task.assignee = task.assignee, report.assignee
    if former or (state in TERMINAL and message.sender != task.assignee):
        ledger.withdraw(task.work_pings)
    if prior and not task.states_seen & _BITS[state]:
        ledger.progress[message.sender] = ledger.at
    task.state, task.since = state, ledger.at
    task.states_seen |= _BITS[state]
    restart_silence(ledger, task)

    block = blocks.begin(ledger, task, message, blocker) if blocker and state in WAITING else None
    pings = announce(ledger, event, message, fate, task, prior, blocker, former)
    remember(ledger, task, ROUTES[event].kind, message, report.blocker)
    if block and blocker:
        block.pings = pings
        if blocker.waiting_on:
            start_waiting(ledger, task, block, blocker)
    elif event in ("assign", "answer"):
        task.work_pings = (task.work_pings + pings)[-blocks.REMEMBERED :]
    elif state in TERMINAL:
        task.work_pings, task.earlier_blocks, task.silent_at = [], [], None
        release_dependants(ledger, task)
    save(ledger, task)


def _accept(
    ledger: Ledger, task: Task, message: Message, report: Report, prior: State | None, fate: StoredReceipt
) -> None:
    if message.sender == task.assignee:
        task.heard_at = ledger.at
    if report.expires_at is not None:
        task.expires_at = report.expires_at
    if report.stamp is not None:
        _stamp(task, message.sender, report.stamp)
    mend(ledger, message.sender, task.id, distress=report.state in DISTRESS)
    move(ledger, task, message, report, prior, fate)


def _new_task(ledger: Ledger, message: Message, report: Report, task_id: str) -> Task:
    assignee = report.assignee or (message.to if report.state == "submitted" else None) or message.sender
    subject = clip(message.subject, _LONGEST_SUBJECT) or message.body[:80].partition("\n")[0]
    return Task(task_id, report.state, message.sender, assignee, subject, ledger.at)


def _repeat(ledger: Ledger, task: Task, message: Message, report: Report, fate: StoredReceipt) -> None:
    """Deliver a report that moves nothing."""
    own = message.sender == task.assignee
    same_block = task.block if own and report.state == task.state else None
    if same_block and message.to and message.to not in (message.sender, *(agent for agent, _ in same_block.pings)):
        blocks.ask(task, message)
        same_block.pings += announce(ledger, "ask", message, fate, task, task.state, blocker_of(ledger, task))
        remember(ledger, task, "blocked", message)
    else:
        late = _answers_earlier_block(task, message, report) and not own
        to = task.assignee if late else message.to or (task.originator if own else task.assignee)
        mail = replace(
            message,
            to=to if to != message.sender or message.to else None,
            muted=message.muted or (own and message.priority != "high"),
        )
        check_room(ledger, mail)
        announce(ledger, "mail", mail, fate, task, task.state, report.blocker if _is_given(report.blocker) else None)
        remember(ledger, task, "message", mail, report.blocker if _is_given(report.blocker) else None)
    if same_block:
        blocks.name(same_block, message.id)
        mend(ledger, message.sender, task.id, distress=_is_given(report.blocker))
    if own:
        hear(ledger, task)
    if report.expires_at is not None and message.sender in (task.originator, ledger.operator):
        task.expires_at = report.expires_at
    if report.stamp is not None:
        _stamp(task, message.sender, report.stamp)
    save(ledger, task)


def _is_new_block(ledger: Ledger, task: Task, message: Message, report: Report) -> bool:
    """Whether a repeat of a waiting state says anything that the present blocker does not."""
    if not (task.block and report.blocker and message.sender in (task.assignee, ledger.operator)):
        return False
    present = blocker_of(ledger, task)
    if present is None or (report.blocker.summary and report.blocker.requested_input):
        return report.blocker != present
    return any(new and new != old for new, old in zip(astuple(report.blocker), astuple(present), strict=True))


def _answers_earlier_block(task: Task, message: Message, report: Report) -> bool:
    return (
        message.in_reply_to in task.earlier_blocks
        and report.state == "working"
        and not (task.state == "submitted" and message.sender == task.assignee)
        and not (task.block and message.in_reply_to in task.block.message_ids)
    )


def _check_blocker(report: Report) -> None:
    if report.blocker:
        permissions.check_blocker(report.blocker, report.state)


def _is_given(blocker: Blocker | None) -> bool:
    return blocker is not None and bool(blocker.summary)


def _stamp(task: Task, sender: str, stamp: int) -> None:
    task.stamps = (task.stamps or {}) | {sender: stamp}
