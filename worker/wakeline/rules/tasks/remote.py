"""What a host that follows an agent's remote tasks says of them, besides the agent's own reports."""

from wakeline.rules.delivery import alerts
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import RemoteNews
from wakeline.rules.records import Pacing
from wakeline.rules.state import State
from wakeline.rules.tasks import silence
from wakeline_contracts.states import ACTIVE


def hear(state: State, effects: Effects, agent: str, news: RemoteNews) -> None:
    if news.about in ("out-of-reach", "in-reach"):
        _note_reach(state, effects, agent, news)
        return
    task = state.tasks.get(news.task_id) if news.task_id else None
    if news.about == "alive":
        if task and task.assignee == agent and task.state in ACTIVE:
            silence.restart(state, effects, task)
        return
    alerts.remote_trouble(state, effects, agent, news, task)


def _note_reach(state: State, effects: Effects, agent: str, news: RemoteNews) -> None:
    pacing = state.pacing.get(agent) or Pacing()
    if news.about == "out-of-reach":
        alerts.cannot_follow(state, effects, agent, pacing, news.cause)
    else:
        alerts.retract(effects, pacing, "cannot-follow")
    state.pacing.put(agent, pacing)
