"""The trigger of an operator who has channels and nothing else."""

from wakeline.digests import chat, select
from wakeline.settings import Settings
from wakeline.store import channels
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode


class ChannelsOnly:
    """Every episode of the operator posts its digest to the channels before its trigger runs, so little is left."""

    digest_chars = select.MOST_CHARS
    answers_for_tasks = False

    def problem(self, rehearse_as: Settings | None = None) -> str | None:
        return None

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        if not episode.outwait(lambda: channels.connections(episode.swarm.store)):
            return EpisodeResult("stopped", "The last channel was disconnected.")  # so the pings are kept
        episode.log.write("prompt", chat.whole(episode.digest))  # it has what a card cuts short
        return EpisodeResult("succeeded")
