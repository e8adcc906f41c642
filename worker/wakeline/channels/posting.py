"""Gives the operator's pings to every connected channel. Posting one again changes nothing."""

from collections.abc import Iterable

from wakeline.client.swarm import Swarm
from wakeline.logs import log_bug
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
    from wakeline.channels.writing import bare_card, card_for

    try:
        return card_for(ping, KINDS[connection.kind], connection, swarm.settings.console_url, episode_id)
    except Exception as error:  # or this ping would keep back all others, from the operator's trigger too
        log_bug(ping.id, error)
        return bare_card(ping, connection)
