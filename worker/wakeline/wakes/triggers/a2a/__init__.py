"""The `a2a` trigger: a remote agent that speaks the Agent2Agent protocol.

An episode only sends. The remote task may then run for hours, and the host follows it with no slot and no time limit.

    connection.py   the agent's card, its token, and what each error means
    messages.py     what is sent for each ping
    sending.py      the episode
    following.py    which tasks are followed, and which are called off
    follower.py     one of those
    client/remote   turns what the agent says into its reports

The SDK is slow to import, so those files are imported only by a host that has such an agent.
"""

import asyncio
import threading
from collections.abc import Callable

from pydantic import Field

from wakeline import defaults
from wakeline.client.swarm import Swarm
from wakeline.digests import select
from wakeline.settings import AgentSettings, Settings
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, TriggerSettings

_LOOK_FOR_AGENTS_EVERY = 0.5


class A2aSettings(TriggerSettings):
    a2a: str = Field(repr=False)
    timeout: float = defaults.A2A_TIMEOUT


class A2aTrigger:
    """Sends each waking ping to the agent as an A2A message."""

    digest_chars = select.MOST_CHARS
    answers_for_tasks = False  # the work has only begun when the episode ends

    def __init__(self, agent: AgentSettings) -> None:
        self._settings = A2aSettings.of(agent)

    def problem(self, rehearse_as: Settings | None = None) -> str | None:
        """A rehearsal reads the agent's card, and asks for a task that does not exist in order to try the token."""
        if rehearse_as is None:
            return None
        from wakeline.wakes.triggers.a2a.connection import rehearse

        names = [name for name, agent in rehearse_as.agents.items() if agent.a2a == self._settings.a2a]
        return next(filter(None, (asyncio.run(rehearse(name, self._settings.a2a)) for name in names)), None)

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        from wakeline.wakes.triggers.a2a.sending import Sending

        return asyncio.run(Sending(episode, self._settings.a2a, self._settings.timeout).run())


def follow_remote_tasks(swarm: Swarm, triggers: Callable[[], dict[str, AgentSettings]], stop: threading.Event) -> None:
    """Follow the tasks of whichever A2A agents the host serves, until `stop` is set."""

    def urls() -> dict[str, str]:
        return {name: agent.a2a for name, agent in triggers().items() if agent.a2a}

    while not urls():
        if stop.wait(_LOOK_FOR_AGENTS_EVERY):
            return
    from wakeline.wakes.triggers.a2a.following import Following

    asyncio.run(Following(swarm, urls).run(stop))
