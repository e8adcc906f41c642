"""Wakeline wakes only the agents who can act. `Client`, `AsyncClient` and `Operator` are the way in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wakeline.errors import NotFound, RedisFull, Refused, Settled, Unreachable, UsageError, WakelineError

if TYPE_CHECKING:
    from wakeline.client.agent import Client
    from wakeline.client.aio import AsyncClient
    from wakeline.client.operator import Operator
    from wakeline.client.views import Queued

__all__ = [
    "AsyncClient",
    "Client",
    "NotFound",
    "Operator",
    "Queued",
    "RedisFull",
    "Refused",
    "Settled",
    "Unreachable",
    "UsageError",
    "WakelineError",
]

_LAZY = {"Client": "agent", "AsyncClient": "aio", "Operator": "operator", "Queued": "views"}


def __getattr__(name: str) -> Any:
    # On demand, so that `wakeline --help` and shell completion need not import Redis.
    if name not in _LAZY:
        raise AttributeError(f"module 'wakeline' has no attribute {name!r}")
    return getattr(import_module(f"wakeline.client.{_LAZY[name]}"), name)
