"""`Operator.logs`: what an agent's episodes were given, and what they printed."""

import time
from collections.abc import Iterator
from itertools import groupby

from pydantic import Field, NonNegativeInt, PositiveInt

from wakeline.client import known_agents
from wakeline.client.arguments import checked
from wakeline.client.operator.agents import EpisodeView, episode_view
from wakeline.client.swarm import Swarm
from wakeline.errors import NotFound
from wakeline.rules.records import Episode
from wakeline.store import episode_logs, leases
from wakeline.store.episode_logs import Piece, Stream
from wakeline.text import cite
from wakeline_contracts.base import Written

_LOOK_EVERY = 0.2
_RECENT = 10


class Passage(Written):
    stream: Stream
    text: str


class EpisodeLog(Written):
    agent: str
    episode: EpisodeView = Field(description="While it runs, it has no `endedAt`.")
    passages: list[Passage] = Field(description="In order. Empty if the log is past retention.")

    def text(self, stream: Stream) -> str:
        """Return all of one stream: `prompt`, `stdout` or `stderr`."""
        return "".join(passage.text for passage in self.passages if passage.stream == stream)


class Logs:
    """Each method raises `NotFound` if there is no such agent."""

    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    @checked
    def read(self, agent: str, back: NonNegativeInt = 0, *, tail: PositiveInt | None = None) -> EpisodeLog:
        """Return the log of the running or the latest episode, or of the one that many `back`.

        With `tail`, return only about that many bytes from its end.

        Raises:
            NotFound: The agent has not had so many episodes.
        """
        agent = known_agents.present_or_former(self._swarm, agent)
        episodes = leases.with_running(self._swarm.store, agent, leases.EPISODES_KEPT)
        if not episodes:
            raise NotFound(f"{agent} has had no episode; `wakeline explain {agent}` says why.")
        if back >= len(episodes):
            raise NotFound(f"The oldest episode on record for {agent} is {len(episodes) - 1} back.")
        store, episode = self._swarm.store, episodes[back]
        pieces = episode_logs.read_end(store, episode.id, tail) if tail else episode_logs.read(store, episode.id)
        return _view(agent, episode, pieces)

    @checked
    def of_episode(self, episode_id: str) -> list[Passage]:
        """Return the log that a notification names. It outlasts its episode's place among the agent's last 50.

        Raises:
            NotFound: There is no such log, or it is past retention.
        """
        pieces = episode_logs.read(self._swarm.store, episode_id)
        if not pieces:
            raise NotFound(f"No log of episode {cite(episode_id)} is kept; check the id, and `keep_logs`.")
        return _passages(pieces)

    def follow(self, agent: str) -> Iterator[EpisodeLog]:
        """Return an endless iterator over the latest episode's log and every later one's, in parts as they come.

        An episode's last part, and only that, has its `endedAt`.
        """
        agent = known_agents.present_or_former(self._swarm, agent)
        # Not itself a generator, so that the starting point is fixed now and not at the first `next`.
        latest = leases.with_running(self._swarm.store, agent, 1)
        return self._parts(agent, since=latest[0].started_at if latest else 0)

    def _parts(self, agent: str, since: int) -> Iterator[EpisodeLog]:
        store, place = self._swarm.store, 0
        while True:
            recent = leases.with_running(store, self._swarm.spelling(agent) or agent, _RECENT)
            episode = next((each for each in reversed(recent) if each.started_at >= since), None)
            # The log is read after the episode, so one that has ended is whole.
            pieces = episode_logs.read(store, episode.id, place) if episode else []
            place += len(pieces)
            if episode and (pieces or episode.ended_at):
                yield _view(agent, episode, pieces)
            if episode and episode.ended_at:
                since, place = episode.started_at + 1, 0
            else:
                time.sleep(_LOOK_EVERY)


def _passages(pieces: list[Piece]) -> list[Passage]:
    return [
        Passage(stream=stream, text=b"".join(piece.text for piece in run).decode())
        for stream, run in groupby(pieces, key=lambda piece: piece.stream)
    ]


def _view(agent: str, episode: Episode, pieces: list[Piece]) -> EpisodeLog:
    view = episode_view(episode)
    if not episode.ended_at:
        view = view.model_copy(update={"ending": "running"})
    return EpisodeLog(agent=agent, episode=view, passages=_passages(pieces))
