"""Says what differs between two settings, without showing a secret."""

from collections.abc import Iterator

from pydantic import BaseModel

from wakeline.settings import AgentSettings, Settings

FIXED_AT_START = ("redis_url", "swarm", "home", "http_host", "http_port", "http_rate")
_NOT_SHOWN = ("config", "agents", "timing", "agent")


def changes(old: Settings, new: Settings) -> list[str]:
    return [
        *_differences(old, new, skip=_NOT_SHOWN),
        *_operator_warning(old, new),
        *_agent_changes(old, new),
        *(f"timing.{line}" for line in _differences(old.timing, new.timing)),
    ]


def _operator_warning(old: Settings, new: Settings) -> Iterator[str]:
    if new.operator != old.operator and new.operator in old.agents:
        yield f"{new.operator}: was an agent, and now has the operator's pings, tasks and powers"


def _agent_changes(old: Settings, new: Settings) -> Iterator[str]:
    roster = new.policy().roster
    former_names = {}
    for name in old.agents:
        successor = new.operator if name == old.operator and name not in new.agents else roster.agent(name)
        if successor not in new.agents:
            yield f"{name}: removed; `wakeline doctor` names any tasks and pings that it leaves"
        elif successor != name:
            former_names[successor] = name
            yield f"{name}: renamed to {successor}, with its tasks and pings"

    for name, agent in new.agents.items():
        if before := old.agents.get(name) or old.agents.get(former_names.get(name, "")):
            yield from (f"{name}: {line}" for line in _differences(before, agent))
        else:
            yield f"{name}: added, with {_trigger(agent)}"


def _trigger(agent: AgentSettings) -> str:
    return f"the trigger `{agent.trigger_kind}`" if agent.trigger_kind else "no trigger"


def _differences(old: BaseModel, new: BaseModel, skip: tuple[str, ...] = ()) -> Iterator[str]:
    for key, field in type(new).model_fields.items():
        before, after = getattr(old, key), getattr(new, key)
        if key in skip or before == after:
            continue
        if field.repr:
            yield f"{key} {_shown(before)} → {_shown(after)}"
        else:
            yield f"{key} changed"


def _shown(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "unset" if value is None else str(value)
