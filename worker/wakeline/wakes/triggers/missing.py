"""The stand-in for a trigger that this host's wakeline.toml does not give."""

import socket

from wakeline.digests import select
from wakeline.settings import Settings
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode


class MissingTrigger:
    """A stock RQ worker can be pointed at any agent's queue. Failing the episode tells the operator of the mistake."""

    digest_chars = select.MOST_CHARS
    answers_for_tasks = False

    def problem(self, rehearse_as: Settings | None = None) -> str | None:
        """An agent may have no trigger: it reads its own inbox."""
        return None

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        """Fail, naming the host."""
        error = f"wakeline.toml on {socket.gethostname()} gives {episode.digest.agent} no trigger."
        return EpisodeResult("cannot-start", error)
