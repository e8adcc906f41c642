"""The ways to wake an agent: one file for each kind, and the table that names them.

To add a kind, write a class that fits `base.Trigger` and give it a row here. Its keys are declared in
`wakeline.settings`, since every client reads wakeline.toml and none of them imports this package.
"""

from collections.abc import Callable

from wakeline.settings import AgentSettings
from wakeline.wakes.triggers.a2a import A2aTrigger
from wakeline.wakes.triggers.acp import AcpTrigger
from wakeline.wakes.triggers.base import Trigger
from wakeline.wakes.triggers.command import CommandTrigger
from wakeline.wakes.triggers.missing import MissingTrigger
from wakeline.wakes.triggers.notify import NotifyTrigger
from wakeline.wakes.triggers.webhook import WebhookTrigger

TRIGGERS: dict[str, Callable[[AgentSettings], Trigger]] = {
    "acp": AcpTrigger,
    "a2a": A2aTrigger,
    "command": CommandTrigger,
    "webhook": WebhookTrigger,
    "notify": NotifyTrigger,
}
"""Each kind of trigger, by the key in wakeline.toml that chooses it."""


def trigger_for(agent: AgentSettings) -> Trigger:
    """Return the trigger that an agent's settings describe. If they give none, it is one that cannot start."""
    if agent.trigger_kind is None:
        return MissingTrigger()
    return TRIGGERS[agent.trigger_kind](agent)
