"""The tasks that an agent takes up again when what it asked others for has come back.

Handing out work or sending mail excuses an episode from a report, since the reply will wake the agent. That reply is
about another task, or none. So without this, a lead that then asks a question in plain words would wait in silence.
"""

from wakeline.rules.records import Task
from wakeline.store import Store, approvals, task_search
from wakeline.store import tasks as task_store
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.digest import Digest
from wakeline_contracts.states import ACTIVE

_MOST_TASKS = 20


def tasks_taken_up(store: Store, digest: Digest, operator: str) -> list[str]:
    agent, waking = digest.agent, [ping for ping in digest.pings if ping.wake]
    has_result = any(
        ping.kind in ("closed", "failed") and ping.task and ping.task.originator == agent for ping in waking
    )
    has_mail = any(ping.kind == "message" and ping.origin not in (operator, WORKER) for ping in waking)
    if agent == operator or not (has_result or has_mail):
        return []
    own = filter(None, task_store.find(store, task_store.open_ids(store, agent, _MOST_TASKS)))
    # Mail may be about anything, so it brings back only a task on which a report is still owed.
    due = [task.id for task in own if task.state in ACTIVE and (has_result or _owes_a_report(task))]
    return due if due and not _still_waits(store, agent) else []


def _owes_a_report(task: Task) -> bool:
    return task.heard_at < task.since


def _still_waits(store: Store, agent: str) -> bool:
    if any(approval.verdict is None for approval in approvals.of_agent(store, agent)):
        return True
    return any(task.originator == agent != task.assignee for task in task_search.open_tasks(store))
