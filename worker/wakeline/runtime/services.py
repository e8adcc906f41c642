"""Long-running parts, each in a thread, that stop together."""

import gc
import math
import signal
import threading
from collections.abc import Callable

import structlog

from wakeline import logs
from wakeline.client.swarm import Swarm, persist
from wakeline.errors import Unreachable
from wakeline.store.redis import health
from wakeline.wakes.shutdown import SAVING_TIME, SHORT_GRACE, Shutdown

Service = Callable[[threading.Event], None]  # runs until the event is set

log = structlog.get_logger()

_SIGNAL_CHECK = 0.25


def run_services(services: dict[str, Service], shutdown: Shutdown | None = None) -> None:
    """Run until one of them ends. The first error is raised.

    A process with a trigger host passes the `shutdown` that it gave to that host, which ends once its episodes have.
    Any other stops at the first signal.
    """
    logs.configure()
    if shutdown is None:
        services = services | {"signals": _until_signalled(shutdown_on_signals())}
    stop = threading.Event()
    errors: list[BaseException] = []
    gc.freeze()  # what has been imported stays, and need not be searched for cycles again

    def run(service: Service) -> None:
        try:
            service(stop)
        except BaseException as error:
            errors.append(error)
        finally:
            stop.set()

    threads = [threading.Thread(target=run, args=(service,), name=name) for name, service in services.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        # Any thread may receive a signal, but only this one runs its handler, so it must not sleep for good.
        while thread.is_alive():
            thread.join(_SIGNAL_CHECK)
    if errors:
        raise errors[0]


def shutdown_on_signals() -> Shutdown:
    """Ctrl-C lets running episodes finish, and a second one stops them. SIGTERM gives them time to save."""
    shutdown = Shutdown()

    def on_interrupt(*_: object) -> None:
        if shutdown.is_draining:
            shutdown.stop_episodes(SHORT_GRACE)
        shutdown.drain()

    def on_terminate(*_: object) -> None:
        shutdown.stop_episodes(SAVING_TIME)

    signal.signal(signal.SIGINT, on_interrupt)
    signal.signal(signal.SIGTERM, on_terminate)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup means what it says
        signal.signal(signal.SIGHUP, on_terminate)
    return shutdown


def _until_signalled(shutdown: Shutdown) -> Service:
    def wait(stop: threading.Event) -> None:
        while not (shutdown.is_draining or stop.wait(_SIGNAL_CHECK)):
            pass

    return wait


def wait_for_store(swarm: Swarm) -> None:
    """Refuse a Redis that is unsafe, and outwait one that is down: a host may start before it, or in a failover."""

    def check() -> None:
        health.check_server(swarm.store)
        _ = swarm.policy  # it is kept, so the rest of the start needs no Redis

    try:
        check()
    except Unreachable as error:
        logs.configure()
        log.warning("redis lost; retrying", cause=str(error))
        persist(check, math.inf)
