"""Where an A2A agent's card is, and where the card means that the agent is."""

from ipaddress import ip_address

import httpx
from httpx import URL

_CARD_NAMES = ("agent-card.json", "agent.json")  # the second is from before 0.3


def origin(url: URL) -> str:
    """Return the part of a URL that a token belongs to. It is also the part that is safe to show."""
    return f"{url.scheme}://{url.netloc.decode()}"


def card_places(configured: URL) -> list[URL]:
    if configured.path.endswith(".json"):
        return [configured]
    folders = dict.fromkeys([configured.path.rstrip("/"), ""])
    return [configured.copy_with(path=f"{folder}/.well-known/{name}") for folder in folders for name in _CARD_NAMES]


def is_beside(place: URL, configured: URL) -> bool:
    """Whether a card there is this agent's for certain. The one at a server's root may be another's."""
    return place.path.startswith(configured.path.rstrip("/"))


def endpoint(named: str, configured: URL) -> URL:
    """Return where to call an agent whose card gives `named`.

    Behind a proxy or in a container, an agent often names the address that it listens on, which is not the one to call.
    """
    try:
        url = configured.join(named)
    except httpx.InvalidURL:
        return configured
    is_downgrade = url.host == configured.host and (url.scheme, configured.scheme) == ("http", "https")
    is_own_side = _is_local(url.host) and (url.port == configured.port or not _is_local(configured.host))
    is_own_side = is_own_side or (_is_loopback(url.host) and not _is_loopback(configured.host))
    if origin(url) == origin(configured) or not (is_downgrade or is_own_side or url.host in ("0.0.0.0", "::")):
        return url
    has_own_path = url.path != "/" or configured.path.endswith(".json")
    return configured.copy_with(path=url.path) if has_own_path else configured


def _is_local(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return host == "localhost" or "." not in host


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
