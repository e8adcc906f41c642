"""Tasks that wait on tasks: who is unblocked when one ends, and which waits form a cycle."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from wakeline.rules.delivery.pings import notice
from wakeline.rules.records import Block, Blocker, Task
from wakeline.rules.state import Ledger
from wakeline.rules.tasks.history import blocker_of, save
from wakeline.text import cite, clip
from wakeline_contracts.states import ACTIVE, TERMINAL


def start_waiting(ledger: Ledger, task: Task, block: Block, blocker: Blocker) -> None:
    ledger.tasks[task.id] = task
    for other_id in blocker.waiting_on:
        other = ledger.tasks[other_id]
        if other is None or other.state not in TERMINAL:
            block.pending.append(other_id)
            waiters = ledger.dependants[other_id] or set()
            waiters.add(task.id)
            ledger.dependants.put(other_id, waiters)
    if not block.pending:
        _unblock(ledger, task, block)
    elif cycle := _cycle_through(ledger, task.id):
        _report_deadlock(ledger, task, blocker, cycle)


def stop_waiting(ledger: Ledger, task: Task, block: Block) -> None:
    for ping_id in block.deadlocks:
        ledger.deadlocks[ping_id] = None
    for other_id in block.pending:
        waiters = ledger.dependants[other_id] or set()
        waiters.discard(task.id)
        ledger.dependants.put(other_id, waiters or None)


def release_dependants(ledger: Ledger, ended: Task) -> None:
    waiters = ledger.dependants[ended.id]
    if not waiters:
        return
    ledger.tasks[ended.id] = ended
    ledger.dependants.put(ended.id, None)
    for task in filter(None, (ledger.tasks[task_id] for task_id in sorted(waiters))):
        if task.block and ended.id in task.block.pending:
            task.block.pending.remove(ended.id)
            if not task.block.pending:
                _unblock(ledger, task, task.block)
            save(ledger, task)


def waits_only_on_active_work(ledger: Ledger, block: Block) -> bool:
    others = (ledger.tasks[other_id] for other_id in block.pending)
    return bool(block.pending) and all(other and other.state in ACTIVE for other in others)


def _unblock(ledger: Ledger, task: Task, block: Block) -> None:
    blocker = blocker_of(ledger, task)
    others = {other_id: ledger.tasks[other_id] for other_id in (blocker.waiting_on if blocker else ())}
    endings = {other_id: other.state if other else "ended long ago" for other_id, other in others.items()}
    ping = notice(
        ledger,
        task.assignee,
        "unblocked",
        f"All that task {cite(task.id)} was waiting on has ended",
        "\n".join(f"Task {cite(other_id)}: {ending}" for other_id, ending in endings.items()),
        message_id=block.message_ids[0],
        task=task,
        blocker=blocker,
        extra={"ended": endings},
    )
    block.pings.append(ping)


def _report_deadlock(ledger: Ledger, task: Task, blocker: Blocker, cycle: list[str]) -> None:
    ping = notice(
        ledger,
        ledger.operator,
        "deadlock",
        f"Deadlock: {clip(' → '.join([*cycle, task.id]), 300)}",
        "Each of these tasks waits on the next. Answer or cancel one of them.",
        priority="high",
        task=task,
        blocker=blocker,
        extra={"cycle": cycle},
    )
    ledger.deadlocks[ping[1]] = cycle
    # Whichever member moves breaks the cycle, and withdraws the ping.
    for member in filter(None, (ledger.tasks[task_id] for task_id in cycle)):
        if member.block:
            member.block.pings.append(ping)
            member.block.deadlocks.append(ping[1])
            save(ledger, member)


def _cycle_through(ledger: Ledger, task_id: str) -> list[str] | None:
    """Search along the waits and against them in step: either one alone is quadratic on a growing chain."""

    def waits_on(name: str) -> Iterable[str]:
        task = ledger.tasks[name]
        return task.block.pending if task and task.block else ()

    forward = _search(task_id, waits_on)
    backward = _search(task_id, lambda name: sorted(ledger.dependants[name] or ()))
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
