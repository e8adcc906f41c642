"""An active task whose assignee says nothing."""

from wakeline.rules.delivery import alerts
from wakeline.rules.effects import Effects
from wakeline.rules.records import Episode, Task
from wakeline.rules.state import State
from wakeline.timestamps import ms
from wakeline_contracts.states import ACTIVE

_LOOKS_PER_PERIOD = 12


def hear(state: State, effects: Effects, task: Task) -> None:
    """The assignee has spoken."""
    task.heard_at = state.at
    restart(state, effects, task)


def restart(state: State, effects: Effects, task: Task) -> None:
    # Counted from now, not from when the message was sent: while it sat in intake, nobody could act on it.
    task.silent_at = state.now + ms(state.timing.silent_task)
    if task.stall_pings:
        effects.withdraw(task.stall_pings)
        task.stall_pings = []


def time_is_up(state: State, effects: Effects, task: Task) -> None:
    if state.leased.get(task.assignee):  # it is at work, and may yet report
        task.silent_at = state.now + ms(state.timing.silent_task) // _LOOKS_PER_PERIOD + 1
    else:
        task.silent_at = None
        task.stall_pings.append(alerts.silent_task(state, effects, task))


def check_episode(state: State, effects: Effects, agent: str, episode: Episode) -> None:
    """Report each task that an episode was woken for and said nothing about."""
    for task_id in episode.tasks_given:
        task = state.tasks.get(task_id)
        if task and task.assignee == agent and task.state in ACTIVE and task.heard_at < episode.started_at:
            effects.withdraw(task.stall_pings)
            task.stall_pings = alerts.silent_episode(state, effects, task, episode.output)
