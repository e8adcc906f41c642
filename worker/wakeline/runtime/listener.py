"""The web server's socket."""

import socket
from typing import NamedTuple

from wakeline.errors import UsageError
from wakeline.settings import Settings

_LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # a browser cannot open "any address"


class Listener(NamedTuple):
    socket: socket.socket
    url: str


def listen(settings: Settings, *, any_port_will_do: bool = False) -> Listener:
    """Open the web server's socket. Raises UsageError if it cannot be had."""
    name, port = settings.http_host, settings.http_port
    family = socket.AF_INET6 if ":" in name else socket.AF_INET
    try:
        opened = socket.create_server((name, port), family=family, backlog=1_024)
    except OSError as error:
        if any_port_will_do:
            return listen(settings.model_copy(update={"http_port": 0}))
        raise UsageError(f"Cannot listen on {name}:{port}: {error.strerror}; try --port.") from None
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Listener(opened, f"http://{_host_in_url(name)}:{opened.getsockname()[1]}")


def _host_in_url(name: str) -> str:
    name = _LOOPBACK_FOR_ANY.get(name, name)
    return f"[{name}]" if ":" in name else name
