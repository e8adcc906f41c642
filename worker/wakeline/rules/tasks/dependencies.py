"""Tasks that wait on tasks: who is unblocked when one ends, and which waits form a cycle."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from wakeline.rules.delivery import alerts, pings
from wakeline.rules.effects import Effects
from wakeline.rules.records import Block, Task
from wakeline.rules.state import State
from wakeline.rules.tasks import history
from wakeline.text import cite
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.states import ACTIVE, TERMINAL


def start_waiting(state: State, effects: Effects, task: Task, block: Block, blocker: Blocker) -> None:
    for other_id in blocker.waiting_on:
        other = state.tasks.get(other_id)
        if other is None or other.state not in TERMINAL:  # a task that does not exist may yet be assigned
            block.pending.append(other_id)
            waiters = state.dependants.get(other_id) or set()
            waiters.add(task.id)
            state.dependants.put(other_id, waiters)
    if not block.pending:
        _unblock(state, effects, task, block)
    elif cycle := _cycle_through(state, task.id):
        _report_deadlock(state, effects, task, blocker, cycle)


def stop_waiting(state: State, effects: Effects, task: Task, block: Block) -> None:
    for ping_id in block.deadlocks:
        effects.unlist_deadlock(ping_id)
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


def waits_only_on_active_work(state: State, block: Block) -> bool:
    others = [state.tasks.get(other_id) for other_id in block.pending]
    return bool(others) and all(other and other.state in ACTIVE for other in others)


def _unblock(state: State, effects: Effects, task: Task, block: Block) -> None:
    """Wake the assignee. The task stays blocked until it moves: how the others ended may matter."""
    blocker = history.blocker_of(state, task.id, block)
    endings = {}
    for other_id in blocker.waiting_on if blocker else ():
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
    block.pings.append(effects.ping(task.assignee, content, wake=True))


def _report_deadlock(state: State, effects: Effects, task: Task, blocker: Blocker, cycle: list[str]) -> None:
    ping = alerts.deadlock(state, effects, task, blocker, cycle)
    # Whichever member moves breaks the cycle, and withdraws the ping.
    for task_id in cycle:
        member = state.tasks.get(task_id)
        if member and member.block:
            member.block.pings.append(ping)
            member.block.deadlocks.append(ping.id)


def _cycle_through(state: State, task_id: str) -> list[str] | None:
    """Search along the waits and against them in step: either one alone is quadratic on a growing chain."""

    def waits_on(name: str) -> Iterable[str]:
        task = state.tasks.get(name)
        return task.block.pending if task and task.block else ()

    forward = _search(task_id, waits_on)
    backward = _search(task_id, lambda name: sorted(state.dependants.get(name) or ()))
    for ahead, behind in zip(forward, backward, strict=False):
        if ahead:
            return ahead
        if behind:
            return [task_id, *reversed(behind[1:])]
    return None


def _search(start: str, neighbours: Callable[[str], Iterable[str]]) -> Iterator[list[str] | None]:
    """Yield None for each task visited, and the path from `start` once it leads back there."""
    came_from: dict[str, str] = {}
    queue = deque([start])
    while queue:
        name = queue.popleft()
        for neighbour in neighbours(name):
            if neighbour == start:
                path = [name]
                while path[-1] != start:
                    path.append(came_from[path[-1]])
                yield path[::-1]
                return
            if neighbour not in came_from:
                came_from[neighbour] = name
                queue.append(neighbour)
        yield None
