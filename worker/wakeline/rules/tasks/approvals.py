"""The life of an approval: asked for, reminded of, and settled or withdrawn.

An approval moves no task. A trigger host asks for it, and the operator settles it, each with an instruction that no
envelope can carry. Settling pings the agent. A host that uses the answer in a running episode takes that ping away.
"""

from msgspec.structs import replace

from wakeline.rules.delivery import pings
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import Settlement
from wakeline.rules.outgoing import Outgoing
from wakeline.rules.records import Approval, ApprovalRequest, ApprovalVerdict, Pacing, PingRef, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import blocks, silence
from wakeline.text import cite, clip
from wakeline.timestamps import Timestamp, ms, span
from wakeline_contracts.ping import Kind, Priority
from wakeline_contracts.states import OPEN

ASKS = "{agent} asks for your approval"

_SETTLED_KEPT = 20
_LONGEST_KEPT_TEXT = 200


def ask(state: State, effects: Effects, agent: str, request: ApprovalRequest) -> None:
    known = state.approvals.get(agent) or []
    tasks = _open_tasks(state, agent, request.task_ids)
    if earlier := next((approval for approval in known if approval.request.id == request.id), None):
        if earlier.verdict is None:
            _join(earlier, request, tasks)
            _keep(state, effects, agent, known)
        return
    approval = Approval(request, state.at, [task.id for task in tasks])
    if request.task_ids and not tasks:  # the work was taken away while the request was in intake
        _close(state, approval, "withdrawn")
    else:
        content = _for_operator(state, agent, approval, "approval", ASKS.format(agent=agent))
        approval.ping_id = effects.ping(state.operator, content, wake=True).id
        approval.remind_at = blocks.next_reminder(state.timing, approval.at, after=state.at)
    for task in tasks:
        task.has_approvals = True
    _keep(state, effects, agent, [*known, approval])


def settle(state: State, effects: Effects, agent: str, settlement: Settlement) -> None:
    """The first settlement counts, and any later one changes nothing."""
    known = state.approvals.get(agent) or []
    for approval in known:
        if approval.request.id == settlement.id and approval.verdict is None:
            _withdraw_pings(state, effects, approval)
            answer = effects.ping(agent, _for_agent(state, approval, settlement), wake=True)
            effects.note_operator_mail(answer)
            approval.answer_id, approval.reason, approval.settlement = answer.id, settlement.reason, settlement.token
            approval.settled_by = settlement.by
            _close(state, approval, settlement.verdict)
            for task in _open_tasks(state, agent, approval.task_ids):
                silence.restart(state, effects, task)
            _keep(state, effects, agent, known)


def release(state: State, effects: Effects, agent: str, task: Task) -> None:
    """The task is no longer the agent's. An approval goes with the last of its tasks, even if it was granted."""
    task.has_approvals = False
    known = state.approvals.get(agent) or []
    for approval in known:
        if task.id in approval.task_ids:
            approval.task_ids.remove(task.id)
            if not (approval.task_ids or approval.request.operators_mail):  # it may be for the mail
                _withdraw(state, effects, agent, approval)
    _keep(state, effects, agent, known)


def remind(state: State, effects: Effects, agent: str, pacing: Pacing) -> None:
    known = state.approvals.get(agent) or []
    for approval in known:
        if approval.remind_at is not None and approval.remind_at <= state.now:
            approval.remind_at = blocks.next_reminder(state.timing, approval.at, after=state.now)
            if approval.reminder_id:
                effects.withdraw([PingRef(state.operator, approval.reminder_id)])
            subject = f"{agent} has been waiting for your approval for {span(state.now - approval.at)}"
            content = _for_operator(state, agent, approval, "reminder", subject)
            approval.reminder_id = effects.ping(state.operator, content, wake=True).id
    pacing.remind_at = _first_reminder(known)


def described(task_ids: list[str], folder: str, text: str) -> str:
    """Return what the operator is shown."""
    tasks = [f"For task {', '.join(map(cite, task_ids))}"] if task_ids else []
    return "\n".join([*tasks, f"In {folder}", text])


def _join(approval: Approval, request: ApprovalRequest, tasks: list[Task]) -> None:
    """Another episode waits for the same deed, so the approval must outlast the work that it was first asked for."""
    approval.request = replace(
        approval.request,
        tasks_given=sorted({*approval.request.tasks_given, *request.tasks_given}),
        operators_mail=request.operators_mail or approval.request.operators_mail,
    )
    if approval.task_ids:  # with none, it is never withdrawn
        approval.task_ids = sorted({*approval.task_ids, *(task.id for task in tasks)})
        for task in tasks:
            task.has_approvals = True


def _open_tasks(state: State, agent: str, task_ids: list[str]) -> list[Task]:
    tasks = filter(None, map(state.tasks.get, task_ids))
    return [task for task in tasks if task.assignee == agent and task.state in OPEN]


def _withdraw(state: State, effects: Effects, agent: str, approval: Approval) -> None:
    if approval.verdict is None:
        _withdraw_pings(state, effects, approval)
        _close(state, approval, "withdrawn")
    elif approval.answer_id:
        effects.withdraw([PingRef(agent, approval.answer_id)])
        approval.answer_id = None


def _withdraw_pings(state: State, effects: Effects, approval: Approval) -> None:
    ids = filter(None, (approval.ping_id, approval.reminder_id))
    effects.withdraw([PingRef(state.operator, ping_id) for ping_id in ids])


def _close(state: State, approval: Approval, verdict: ApprovalVerdict) -> None:
    approval.verdict, approval.settled_at, approval.remind_at = verdict, state.now, None
    # The fingerprint stands for the whole text.
    approval.request = replace(approval.request, text=clip(approval.request.text, _LONGEST_KEPT_TEXT))


def _keep(state: State, effects: Effects, agent: str, approvals: list[Approval]) -> None:
    """Store them, and have the agent looked at when the first reminder is due."""
    settled = [each for each in approvals if each.verdict and state.now - each.settled_at < ms(state.timing.keep_tasks)]
    recent = sorted(settled, key=lambda each: each.settled_at)[-_SETTLED_KEPT:]
    state.approvals.put(agent, [each for each in approvals if each.verdict is None or each in recent])
    pacing = state.pacing.get(agent) or Pacing()
    pacing.remind_at = _first_reminder(approvals)
    state.pacing.put(agent, pacing)
    effects.look_again(agent, state.now)


def _first_reminder(approvals: list[Approval]) -> Timestamp | None:
    return min((each.remind_at for each in approvals if each.remind_at is not None), default=None)


def _for_operator(state: State, agent: str, approval: Approval, kind: Kind, subject: str) -> Outgoing:
    request = approval.request
    body = described(approval.task_ids, request.folder, request.text)
    extra = {"approval": request.id, "agent": agent, "tasks": approval.task_ids, "folder": request.folder}
    priority: Priority = "high" if kind == "approval" else "normal"
    return pings.notice(state.at, kind, subject, body, priority=priority, message_id=request.id, extra=extra)


def _for_agent(state: State, approval: Approval, settlement: Settlement) -> Outgoing:
    request = approval.request
    subject = f"The operator {'denied' if settlement.verdict == 'denied' else 'allowed'} what you asked to do"
    extra = {"verdict": settlement.verdict, "reason": settlement.reason, "tasks": request.tasks_given}
    if request.operators_mail:
        extra["operatorsMail"] = request.operators_mail
    return pings.notice(
        state.at, "approval", subject, request.text, priority="high", message_id=request.id, extra=extra
    )
