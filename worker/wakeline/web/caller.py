"""Who is calling. The guard has already checked the token."""

from starlette.requests import HTTPConnection

from wakeline.client.agent import RECEIPT_WAIT
from wakeline.client.aio import AsyncClient
from wakeline.client.swarm import Swarm


def swarm_of(request: HTTPConnection) -> Swarm:
    swarm: Swarm = request.state.swarm
    return swarm


def client_of(request: HTTPConnection, wait: float = RECEIPT_WAIT) -> AsyncClient:
    return AsyncClient(request.state.agent, swarm=swarm_of(request), wait=wait, vouch=True)


def cookie_name(request: HTTPConnection) -> str:
    # Browsers share cookies between ports, and two swarms may be served from one host.
    return f"wakeline-{swarm_of(request).store.keys.swarm}-{request.url.port or 0}"
