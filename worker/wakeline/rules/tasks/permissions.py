"""Whether a sender may make a move. Nothing here changes anything."""

from wakeline.rules.parse.message import Report
from wakeline.rules.records import Task
from wakeline.rules.refusal import Refusal
from wakeline.text import cite
from wakeline_contracts.states import ACTIVE, TERMINAL, WAITING, TaskState
from wakeline_contracts.transitions import ESCALATION, MOVES, Role, Transition

_PARTIES: tuple[Role, ...] = ("originator", "assignee", "asked")


def first_move(task_id: str, report: Report) -> Transition:
    """Return the row by which a report makes a new task."""
    if report.state == "canceled" or report.expected_state or report.expected_block:
        raise Refusal("unknown-task", f"There is no task {cite(task_id)}; check the id.")
    row = MOVES.get((None, report.state))
    if row is None:
        raise _only_the_worker(report.state)
    return row


def next_move(task: Task, sender: str, operator: str, report: Report) -> Transition:
    """Return the row by which a report moves an existing task."""
    if task.state in TERMINAL:
        raise Refusal(
            "illegal-transition",
            f"Task {cite(task.id)} is {task.state} and cannot become {report.state}; give new work a new id.",
            # Nothing can be done about a task that ended first, unless the sender meant to make a new one.
            mendable=report.state != "canceled" and not _was_taken_from(task, sender, operator),
        )
    row = MOVES.get((task.state, report.state))
    if row is None or (row.name == "hand over" and not hands_over(task, report)):
        raise Refusal(
            "illegal-transition",
            f"Task {cite(task.id)} is {task.state} and cannot become {report.state} again; "
            "to hand it over, name a different `task.assignee`.",
        )
    if row.by == ("worker",):
        raise _only_the_worker(report.state)
    if row.name == "block" and task.state in WAITING and sender not in (task.assignee, operator):
        row = ESCALATION
    # An A2A agent's task can be canceled on its own side, and then that is only a fact to record.
    roles: tuple[Role, ...] = (*row.by, "assignee") if report.remote and row.name == "cancel" else row.by
    _check_role(task, sender, operator, roles, report.state)
    return row


def has_lost_the_work(task: Task, sender: str, operator: str, report: Report) -> bool:
    """Whether an agent reports on work that was ended, or handed over, while it was at it. Distress is not that."""
    is_about_the_work = report.state in ("working", "completed", "rejected") or (
        report.remote and report.state in ACTIVE
    )
    if not (is_about_the_work and _was_taken_from(task, sender, operator)):
        return False
    may_answer = task.block and report.state == "working" and sender in (task.originator, *task.asked)
    return not may_answer and not (report.state == task.state and sender == task.assignee)


def may_set_deadline(task: Task, sender: str, operator: str) -> bool:
    return sender in (task.originator, operator)


def hands_over(task: Task, report: Report) -> bool:
    return report.state == "submitted" and report.assignee not in (None, task.assignee)


def check_party(task: Task, sender: str, operator: str, target: TaskState) -> None:
    _check_role(task, sender, operator, _PARTIES, target)


def check_freshness(task: Task, sender: str, report: Report) -> None:
    if report.expected_state and report.expected_state != task.state:
        raise Refusal(
            "stale-state",
            f"Task {cite(task.id)} is {task.state}, not {report.expected_state}; read it again before you move it.",
        )
    if report.stamp is not None and task.stamps and report.stamp < task.stamps.get(sender, report.stamp):
        raise Refusal(
            "stale-state",
            f"`status.timestamp` is older than your last update of task {cite(task.id)}; send the current status.",
        )


def check_blocker(report: Report) -> None:
    if report.blocker is None:  # its state needs none
        return
    missing = []
    if not report.blocker.summary:
        missing.append("`task.blocker.summary` (what is wrong)")
    if not report.blocker.requested_input and report.state != "failed":
        missing.append("`task.blocker.requestedInput` (what would unblock it)")
    if missing:
        needs = " and ".join(missing)
        raise Refusal("incomplete-blocker", f"A move to {report.state} needs {needs}; add that and resend.")


def _check_role(task: Task, sender: str, operator: str, roles: tuple[Role, ...], target: TaskState) -> None:
    if (
        (sender == task.assignee and "assignee" in roles)
        or (sender == task.originator and "originator" in roles)
        or (sender in task.asked and "asked" in roles)
        or sender == operator
    ):
        return
    names = {"assignee": f"its assignee {task.assignee}", "originator": f"its originator {task.originator}"}
    allowed = ", ".join(names.get(role, "whoever was asked") for role in roles)
    raise Refusal(
        "not-permitted",
        f"Only {allowed} or the operator may report {target} for task {cite(task.id)}, which is {task.state}; "
        "send a message with no task state instead.",
        mendable=not _was_taken_from(task, sender, operator),
    )


def _was_taken_from(task: Task, sender: str, operator: str) -> bool:
    if sender != task.assignee:
        return sender in task.former_assignees and sender != operator
    return task.state in ("canceled", "expired") or task.closed_by not in (None, sender)


def _only_the_worker(state: TaskState) -> Refusal:
    return Refusal(
        "illegal-transition", f"Only the worker makes a task {state}; set `task.expiresAt`, or cancel the task."
    )
