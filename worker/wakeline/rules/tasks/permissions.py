"""Whether a sender may make a move. Nothing here changes anything."""

from wakeline.rules.parse.message import Message, Report
from wakeline.rules.records import Blocker, Task
from wakeline.rules.refusal import Refusal
from wakeline.text import cite
from wakeline_contracts.states import TERMINAL, State
from wakeline_contracts.transitions import MOVES, Role

PARTIES: tuple[Role, ...] = ("originator", "assignee", "asked")


def check_start(task_id: str, report: Report) -> None:
    if report.state == "canceled" or report.expected_state:
        raise Refusal("unknown-task", f"There is no task {cite(task_id)}; check the id.")
    if (None, report.state) not in MOVES:
        raise _only_the_worker(report.state)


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


def check_move(task: Task, message: Message, report: Report, operator: str) -> None:
    row = MOVES.get((task.state, report.state))
    if task.state in TERMINAL:
        raise Refusal(
            "illegal-transition",
            f"Task {cite(task.id)} is {task.state} and cannot become {report.state}; give new work a new id.",
        )
    if row is None or (report.state == "submitted" and not hands_over(task, report)):
        raise Refusal(
            "illegal-transition",
            f"Task {cite(task.id)} is {task.state} and cannot become {report.state} again; "
            "to hand it over, name a different `task.assignee`.",
        )
    if row.by == ("worker",):
        raise _only_the_worker(report.state)
    check_role(task, message.sender, row.by, operator, report.state)


def check_role(task: Task, sender: str, roles: tuple[Role, ...], operator: str, target: State) -> None:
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
    )


def check_blocker(blocker: Blocker, state: State) -> None:
    missing = []
    if not blocker.summary:
        missing.append("`task.blocker.summary` (what is wrong)")
    if not blocker.requested_input and state != "failed":
        missing.append("`task.blocker.requestedInput` (what would unblock it)")
    if missing:
        raise Refusal("incomplete-blocker", f"A move to {state} needs {' and '.join(missing)}; add that and resend.")


def hands_over(task: Task, report: Report) -> bool:
    return report.state == "submitted" and report.assignee not in (None, task.assignee)


def _only_the_worker(state: State) -> Refusal:
    return Refusal(
        "illegal-transition", f"Only the worker makes a task {state}; set `task.expiresAt`, or cancel the task."
    )
