"""The web server's socket, and the address that links lead to."""

import os
import socket
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit
from zlib import crc32

from wakeline.errors import UsageError
from wakeline.settings import Settings

_LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # a browser cannot open "any address"
_FIRST_SPARE_PORT, _SPARE_PORTS = 20_000, 5_000  # below those that the system gives to outgoing connections
_PORTS_TRIED = 10


class Listener(NamedTuple):
    socket: socket.socket
    url: str


def listen(settings: Settings, *, any_port_will_do: bool = False) -> Listener:
    """Open the web server's socket. Raises UsageError if it cannot be had."""
    name = settings.http_host
    family = socket.AF_INET6 if ":" in name else socket.AF_INET
    ports = [settings.http_port]
    if any_port_will_do:
        ports += [*_spare_ports(settings), 0]
    for port in ports:
        try:
            opened = socket.create_server((name, port), family=family, backlog=1_024)
        except OSError as error:
            cause = error.strerror
            continue
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return Listener(opened, f"http://{_host_in_url(name)}:{opened.getsockname()[1]}")
    raise UsageError(f"Cannot listen on {name}:{settings.http_port}: {cause}; try --port.")


def warning_about_links(settings: Settings, *, has_channels: bool = False) -> str | None:
    """Say if notifications have links that only this machine can open. `console_url` must be filled in."""
    if not settings.console_url or not (has_channels or any(agent.notify for agent in settings.agents.values())):
        return None
    if not _is_only_here(urlsplit(settings.console_url).hostname or ""):
        return None
    return (
        f"Notifications link to {settings.console_url}, which a phone cannot open. "
        "Set `console_url` to an address that it can, and `http_host` if nothing forwards that address here."
    )


def _spare_ports(settings: Settings) -> range:
    """They are the same at each start, so that the links in earlier notifications still work."""
    first = _FIRST_SPARE_PORT + crc32(os.fsencode(f"{settings.config} {settings.home} {settings.swarm}")) % _SPARE_PORTS
    return range(first, first + _PORTS_TRIED)


def _is_only_here(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _host_in_url(name: str) -> str:
    name = _LOOPBACK_FOR_ANY.get(name, name)
    return f"[{name}]" if ":" in name else name
