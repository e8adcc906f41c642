"""The pings that ask an assignee to work on a task. They are stale once there is no such work to do."""

from wakeline.rules.effects import Effects
from wakeline.rules.records import Episode, PingRef, Task
from wakeline.rules.state import State
from wakeline.timestamps import entry_time

_REMEMBERED = 128


def remember(task: Task, sent: list[PingRef]) -> None:
    task.work_pings += sent
    del task.work_pings[:-_REMEMBERED]


def withdraw(effects: Effects, task: Task) -> None:
    effects.withdraw(task.work_pings)
    task.work_pings = []


def withdraw_if_blocked(state: State, effects: Effects, agent: str, episode: Episode) -> None:
    """An episode that reported a block and then failed has acted on its pings. Another would only block again."""
    for task_id in episode.tasks_given:
        task = state.tasks.get(task_id)
        if task and task.block and task.assignee == agent and task.heard_at >= episode.started_at:
            # An answer that came during the episode has not been read, so it stays.
            read = [
                ping for ping in task.work_pings if ping.agent == agent and entry_time(ping.id) <= episode.started_at
            ]
            effects.withdraw(read)
