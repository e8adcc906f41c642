"""Who is calling, and the clients that a route works through. The guard has put what they need on the request."""

from starlette.requests import HTTPConnection

from wakeline import defaults
from wakeline.client.aio import AsyncClient
from wakeline.client.operator import Operator
from wakeline.client.swarm import Swarm

_FOR_AGENTS = ("/v1/", "/mcp", "/openapi.json", "/metrics", "/healthz", "/readyz")  # prefixes


def is_console(request: HTTPConnection) -> bool:
    return not request.scope["path"].startswith(_FOR_AGENTS)


def wants_a_page(request: HTTPConnection) -> bool:
    return is_console(request) and "text/html" in request.headers.get("accept", "")


def client_of(request: HTTPConnection, wait: float = defaults.RECEIPT_WAIT) -> AsyncClient:
    """Return a client that speaks and sees only as the token's agent."""
    return AsyncClient(request.state.agent, swarm=swarm_of(request), wait=wait, vouch=True)


def operator_of(request: HTTPConnection) -> Operator:
    """Return the server's own client, which may do anything, whoever is calling."""
    operator: Operator = request.state.operator
    return operator


def swarm_of(request: HTTPConnection) -> Swarm:
    return operator_of(request).swarm


def cookie_name(request: HTTPConnection) -> str:
    # Browsers share cookies between ports, and two swarms may be served from one host.
    return f"wakeline-{swarm_of(request).name}-{request.url.port or 0}"
