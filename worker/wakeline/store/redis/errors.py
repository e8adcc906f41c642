"""Turns Redis's errors into Wakeline's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from redis import exceptions

from wakeline.errors import RedisFull, Unreachable, UnsafeStore, WakelineError, WrongType
from wakeline.store.keys import FORMAT

REDIS_ERRORS = (exceptions.RedisError, OSError)
_ONLY_IN_A_CLUSTER = (exceptions.ClusterCrossSlotError, exceptions.ClusterDownError, exceptions.AskError)


@dataclass(slots=True)
class Server:
    """How errors speak of a swarm's Redis."""

    name: str
    key_prefix: str
    advice: Callable[[], str] = str  # what to do when it cannot be reached

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except REDIS_ERRORS as error:
            raise self.translated(error) from error

    def translated(self, error: Exception) -> WakelineError:
        text = str(error).partition(" script: ")[0].rstrip(".")
        if "NEWFORMAT" in text:
            stored = text.partition("NEWFORMAT")[2].split()[0]
            return UnsafeStore(
                f"{self.name} holds this swarm in format {stored}, and this Wakeline knows only up to {FORMAT}; "
                "upgrade Wakeline."
            )
        if isinstance(error, _ONLY_IN_A_CLUSTER) or "in cluster mode" in text:
            return UnsafeStore(
                f"{self.name} is a Redis Cluster, on which RQ cannot wake agents; use a server with cluster mode off."
            )
        if isinstance(error, exceptions.OutOfMemoryError):
            return RedisFull(f"{self.name} is full; acknowledge pings, discard dead letters or raise `maxmemory`.")
        if "WRONGTYPE" in text:
            return WrongType(f"A key under {self.key_prefix} has the wrong type; `wakeline doctor` names it.")
        if isinstance(error, exceptions.AuthenticationError | exceptions.ResponseError):
            return Unreachable(f"{self.name} refused the request: {text}.")
        return Unreachable(f"Cannot reach {self.name}: {text.rpartition('. ')[2]}. {self.advice()}".strip())
