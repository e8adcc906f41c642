"""The client for asyncio. It runs `Client` in threads, so that the two cannot drift apart."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from wakeline import defaults
from wakeline.client.agent import Client
from wakeline.client.swarm import Swarm
from wakeline_contracts.digest import Digest

P = ParamSpec("P")
T = TypeVar("T")

# Calls mostly sleep on a socket, so there may be many. Long waits have their own threads and cannot starve a send.
_CALLS = ThreadPoolExecutor(256, "wakeline-call")
_WAITS = ThreadPoolExecutor(1_024, "wakeline-wait")


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await asyncio.wrap_future(_CALLS.submit(function, *args, **kwargs))


def _threaded(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await in_thread(method, self.blocking, *args, **kwargs)

    return call


class AsyncClient:
    """`Client`, with every method awaitable. The arguments, results and errors are the same; `async with` closes it.

    Attributes:
        blocking: The `Client` that it runs.
    """

    def __init__(
        self,
        agent: str | None = None,
        *,
        redis_url: str | None = None,
        swarm: str | Swarm | None = None,
        wait: float = defaults.RECEIPT_WAIT,
        patience: float = defaults.PATIENCE,
        vouch: bool = False,
    ) -> None:
        self.blocking = Client(agent, redis_url=redis_url, swarm=swarm, wait=wait, patience=patience, vouch=vouch)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _threaded(Client.close)
    send = _threaded(Client.send)
    send_many = _threaded(Client.send_many)
    assign = _threaded(Client.assign)
    start = _threaded(Client.start)
    block = _threaded(Client.block)
    answer = _threaded(Client.answer)
    done = _threaded(Client.done)
    fail = _threaded(Client.fail)
    cancel = _threaded(Client.cancel)
    retry = _threaded(Client.retry)
    ack = _threaded(Client.ack)
    task = _threaded(Client.task)

    async def inbox(self, wait: float = 0) -> Digest:
        """Return the pending pings, first waiting up to `wait` seconds for a waking one. Cancelling ends the wait."""
        threads = _WAITS if wait > 0 else _CALLS
        cancelled = threading.Event()
        try:
            return await asyncio.wrap_future(threads.submit(self.blocking.inbox, wait, stopped=cancelled.is_set))
        finally:
            cancelled.set()  # a thread cannot be cancelled, only asked to stop
