"""A whole swarm inside your test: the real worker on fakeredis, with a clock that you move.

swarm = TestSwarm()
swarm.client("@builder").block("7", "No region.", "Name the region.")
swarm.advance(minutes=15)
assert [ping.kind for ping in swarm.pings("@operator")] == ["blocked", "reminder"]
"""

from datetime import timedelta
from typing import Any

import fakeredis

from wakeline import defaults
from wakeline.client.agent import Client
from wakeline.client.aio import AsyncClient
from wakeline.client.operator import Operator
from wakeline.client.operator.dead_letters import Letter
from wakeline.client.swarm import Swarm
from wakeline.engine.worker import Worker
from wakeline.settings import Settings
from wakeline.store import Store, meta, queues
from wakeline.timestamps import id_parts, ms
from wakeline_contracts.ping import Ping

_MOST_LETTERS = 100_000


def fake_store(swarm: str = defaults.SWARM) -> Store:
    return Store(fakeredis.FakeRedis(server=fakeredis.FakeServer(), protocol=2), swarm, "fakeredis", script_flags=False)


class TestSwarm(Swarm):
    """The worker runs in your own thread whenever a client sends, so nothing needs to sleep. No trigger runs.

    Args:
        store: Where it keeps its data. Default: a fakeredis of its own.
        **settings: The keys of wakeline.toml, as in `operator="@dana"` or `agents={"builder": {}}`.

    Attributes:
        now: The time on its clock.

    Raises:
        pydantic.ValidationError: A setting is wrong.
    """

    __test__ = False  # pytest would collect it by its name

    def __init__(self, store: Store | None = None, **settings: Any) -> None:
        own = Settings.model_validate(settings)
        super().__init__(store or fake_store(own.swarm), own, before_waiting=self.run)
        self._worker = Worker(self.store, own.policy(), quiet=True)
        self._worker.prepare()

    def client(self, agent: str) -> Client:
        """Return a client that speaks as `agent`."""
        return Client(agent, swarm=self)

    def async_client(self, agent: str) -> AsyncClient:
        """Return an asyncio client that speaks as `agent`."""
        return AsyncClient(agent, swarm=self)

    def operator_client(self) -> Operator:
        """Return the operator's client. `operator` is its address."""
        return Operator(swarm=self)

    def run(self) -> None:
        """Handle all that is in intake or due. Needed only after writing to `store.redis` yourself."""
        self._worker.drain()

    def advance(self, **length: float) -> None:
        """Move the clock on, with the keywords of `timedelta`, and fire what falls due."""
        self.run()  # first, so that what is in intake is handled at the time when it was sent
        meta.move_clock(self.store, ms(timedelta(**length).total_seconds()))
        self.run()

    def pings(self, agent: str) -> list[Ping]:
        """Return all of an agent's pending pings, oldest first. Raises NotFound if there is no such agent."""
        address = self.address(agent)
        found, _ = queues.pings(self.store, address, [head.id for head in queues.heads(self.store, address)])
        return [Ping.model_validate_json(raw) for raw in found.values()]

    def dead_letters(self) -> list[Letter]:
        """Return the dead letters, oldest first."""
        letters = self.operator_client().dead_letters.list(size=_MOST_LETTERS).letters
        return sorted(letters, key=lambda letter: id_parts(letter.id))
