"""`Operator.channels`: which phones' services are connected, and how each fares."""

from collections.abc import Sequence

from pydantic import Field

from wakeline.client.swarm import Swarm
from wakeline.errors import NotFound
from wakeline.store import cards, channels
from wakeline.store.channels import Connection
from wakeline.text import cite
from wakeline_contracts.base import Written


class ChannelView(Written):
    """It holds no secret."""

    kind: str
    server: str
    people: dict[str, str] = Field(description="The names of those who have paired, by their ids.")
    problem: str | None = Field(description="Why questions may not arrive, or answers not come back.")


class Channels:
    def __init__(self, swarm: Swarm) -> None:
        self._store = swarm.store

    def list(self) -> Sequence[ChannelView]:
        """Return the channels that are connected."""
        return [self._view(connection) for connection in channels.connections(self._store)]

    def disconnect(self, kind: str, person: str | None = None) -> Sequence[str]:
        """End a channel and forget its secret, or unpair one `person` by their id. Raises NotFound.

        Returns:
            The messages that the channel had not delivered. Open questions also come again on the next channel.
        """
        connection = channels.find(self._store, kind.strip().lower())
        if connection is None:
            raise NotFound(f"No channel {cite(kind)} is connected; `wakeline connect` lists those that are.")
        if person is None:
            left = sorted(cards.every(self._store, connection), key=lambda card: card.at)
            channels.disconnect(self._store, connection)
            return [f"{card.headline}\n{card.text}" for card in left if card.is_undelivered]
        if person not in self._view(connection).people:
            raise NotFound(f"Nobody with the id {cite(person)} has paired; `wakeline connect` lists the ids.")
        channels.unpair(self._store, connection, person)
        return []

    def _view(self, connection: Connection) -> ChannelView:
        state = channels.state(self._store, connection)
        problem = " ".join(dict.fromkeys(state.problems.values())) or None
        if not channels.is_served(self._store):
            problem = "No host serves it; start `wakeline up` or `wakeline trigger`."
        elif not (problem or state.readers):
            problem = f"Nobody has paired; `wakeline connect {connection.kind}` prints a link."
        people = {reader: record.name for reader, record in state.readers.items() if record.name}
        return ChannelView(kind=connection.kind, server=connection.server, people=people, problem=problem)
