"""Books what an episode cost, as its agent reported it. Nothing here knows a price."""

from wakeline import defaults
from wakeline.rules.records import Episode, Pacing, Spent
from wakeline.rules.state import State
from wakeline.timestamps import Timestamp, ms

_DAY = ms(defaults.DAY)
_DAYS_KEPT = 31


def day_of(at: Timestamp) -> Timestamp:
    """Return the start of the day, in UTC."""
    return at - at % _DAY


def book(state: State, episode: Episode, pacing: Pacing) -> None:
    spent = episode.spent
    if spent is None:
        return
    day = day_of(episode.ended_at)
    if day not in pacing.spent_by_day:
        pacing.budget_used = Spent()
    recent = {start: each for start, each in pacing.spent_by_day.items() if day - start < _DAYS_KEPT * _DAY}
    pacing.spent_by_day = recent | {day: spent.plus(recent.get(day))}
    pacing.spent = spent.plus(pacing.spent)
    pacing.budget_used = spent.plus(pacing.budget_used)

    # Nothing says which of its tasks a token was for.
    tasks = list(filter(None, map(state.tasks.get, episode.tasks_worked)))
    for task in tasks:
        task.spent = spent.share(len(tasks)).plus(task.spent)
