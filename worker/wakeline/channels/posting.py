"""Gives the operator's pings to every connected channel. Posting one again changes nothing."""

from collections.abc import Iterable

from wakeline.client import tasks
from wakeline.client.swarm import Swarm
from wakeline.store import cards, channels
from wakeline.store.cards import Card
from wakeline.store.channels import Connection
from wakeline_contracts.digest import QueuedPing


def post(swarm: Swarm, pings: Iterable[QueuedPing], episode_id: str | None = None) -> None:
    """`episode_id` names the log that has the pings whole."""
    waking = [ping for ping in pings if ping.wake]
    for connection in channels.connections(swarm.store) if waking else ():
        cards.add(swarm.store, connection, [_card(swarm, connection, ping, episode_id) for ping in waking])


def _card(swarm: Swarm, connection: Connection, ping: QueuedPing, episode_id: str | None) -> Card:
    # Here, since these import httpx, which a host with no channel never needs.
    from wakeline.channels.kinds import KINDS
    from wakeline.channels.writing import card_for

    card = card_for(ping, KINDS[connection.kind], connection, swarm.settings.console_url, episode_id)
    if card.about == "failure" and (task := tasks.find(swarm.store, card.subject)):
        card.asking = tasks.free_retry_id(swarm.store, task)
    return card
