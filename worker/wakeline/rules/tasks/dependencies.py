"""Tasks that wait on tasks: who is unblocked when one ends, and which waits form a cycle."""

from collections.abc import Iterable
from functools import partial

from wakeline.rules.delivery import alerts, pings
from wakeline.rules.effects import Effects
from wakeline.rules.records import Block, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import cycles, history
from wakeline.text import cite
from wakeline_contracts.states import ACTIVE, TERMINAL


def start_waiting(state: State, effects: Effects, task: Task, block: Block, waiting_on: Iterable[str]) -> None:
    for other_id in dict.fromkeys(waiting_on):
        other = state.tasks.get(other_id)
        if other is None or other.state not in TERMINAL:  # a task that does not exist may yet be assigned
            block.pending.append(other_id)
            waiters = state.dependants.get(other_id) or set()
            waiters.add(task.id)
            state.dependants.put(other_id, waiters)
    if not block.pending:
        _unblock(state, effects, task, block)
    elif cycle := cycles.through(task.id, partial(_waits_on, state), partial(_waiters, state)):
        _report_deadlock(state, effects, task, cycle)


def stop_waiting(state: State, task: Task, block: Block) -> None:
    for other_id in block.pending:
        waiters = state.dependants.get(other_id) or set()
        waiters.discard(task.id)
        if not waiters:
            state.dependants.delete(other_id)


def release_dependants(state: State, effects: Effects, ended: Task) -> None:
    waiters = state.dependants.get(ended.id)
    if not waiters:
        return
    state.dependants.delete(ended.id)
    for task_id in sorted(waiters):
        task = state.tasks.get(task_id)
        if task and task.block and ended.id in task.block.pending:
            task.block.pending.remove(ended.id)
            if not task.block.pending:
                _unblock(state, effects, task, task.block)


def review_deadlocks(state: State, effects: Effects, ended: Block) -> None:
    """A block's end broke the cycles that were reported through it. Their other members may be in further ones."""
    members: list[str] = []
    for ping_id in ended.deadlocks:
        members += state.deadlocks.get(ping_id) or ()
        state.deadlocks.delete(ping_id)
    tasks = {task_id: state.tasks.get(task_id) for task_id in members}  # all at once, so that one load gets them
    over = set(ended.deadlocks)
    for member in tasks.values():
        if member and member.block:
            member.block.deadlocks = [ping_id for ping_id in member.block.deadlocks if ping_id not in over]
            member.block.pings = [ping for ping in member.block.pings if ping.id not in over]

    def is_reported(task_id: str) -> bool:
        task = state.tasks.get(task_id)
        return any(state.deadlocks.get(ping_id) for ping_id in task.block.deadlocks) if task and task.block else True

    for cycle in cycles.from_any(tasks, partial(_waits_on, state), skip=is_reported):
        if task := state.tasks.get(cycle[0]):
            _report_deadlock(state, effects, task, cycle)


def are_all_live(state: State, task_ids: list[str]) -> bool:
    """Whether there are some, and each is active and has not been reported as stalled."""
    others = [state.tasks.get(other_id) for other_id in task_ids]
    return bool(others) and all(other and other.state in ACTIVE and not other.stall_pings for other in others)


def _unblock(state: State, effects: Effects, task: Task, block: Block) -> None:
    """Wake the assignee. The task stays blocked until it moves: how the others ended may matter."""
    blocker = history.blocker_of(state, task.id, block)
    earlier = history.open_questions(state, task)
    endings = {}
    awaited = [other_id for question in earlier for other_id in question.blocker.waiting_on]
    for other_id in awaited + (blocker.waiting_on if blocker else []):
        other = state.tasks.get(other_id)
        endings[other_id] = other.state if other else "ended long ago"
    content = pings.notice(
        state.at,
        "unblocked",
        f"All that task {cite(task.id)} was waiting on has ended",
        "\n".join(f"Task {cite(other_id)}: {ending}" for other_id, ending in endings.items()),
        message_id=block.message_ids[0],
        task=task,
        blocker=blocker,
        extra={"ended": endings},
    )
    pings.add_earlier(content, earlier)
    block.pings.append(effects.ping(task.assignee, content, wake=True))


def _report_deadlock(state: State, effects: Effects, task: Task, cycle: list[str]) -> None:
    blocker = history.blocker_of(state, task.id, task.block)
    ping = alerts.deadlock(state, effects, task, blocker, history.open_questions(state, task), cycle)
    # Whichever member moves breaks the cycle, and withdraws the ping.
    for task_id in cycle:
        member = state.tasks.get(task_id)
        if member and member.block:
            member.block.pings.append(ping)
            member.block.deadlocks.append(ping.id)


def _waits_on(state: State, task_id: str) -> list[str]:
    task = state.tasks.get(task_id)
    return task.block.pending if task and task.block else []


def _waiters(state: State, task_id: str) -> list[str]:
    return sorted(state.dependants.get(task_id) or ())
