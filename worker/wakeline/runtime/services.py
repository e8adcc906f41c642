"""Long-running parts, each in a thread, that stop together."""

import gc
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import structlog

from wakeline import logs
from wakeline.client.swarm import Swarm
from wakeline.engine.worker import Worker
from wakeline.errors import Unreachable, UsageError
from wakeline.settings import AgentSettings, Settings
from wakeline.store.redis import health
from wakeline.wakes import host
from wakeline.wakes.triggers import trigger_for

Service = Callable[[threading.Event], None]  # runs until the event is set

log = structlog.get_logger()

_SIGNAL_CHECK = 0.5
_LOOPBACK_FOR_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # a browser cannot open "any address"


def run_services(services: dict[str, Service], stop: threading.Event | None = None) -> None:
    """Run until SIGINT or SIGTERM, or until one of them ends. The first error is raised."""
    logs.configure()
    stop = stop or stop_on_signals()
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


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup means what it says
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda *_: stop.set())
    return stop


def check_store(swarm: Swarm) -> None:
    """Refuse a Redis that is unsafe. One that is merely down may come up."""
    with suppress(Unreachable):
        health.check_server(swarm.store)


def wait_for_store(swarm: Swarm) -> None:
    """Refuse a Redis that is unsafe, and outwait one that is down: a host may start before it, or in a failover."""
    for attempt in count():
        try:
            health.check_server(swarm.store)
            _ = swarm.policy  # it is kept, so the rest of the start needs no Redis
            return
        except Unreachable as error:
            if not attempt:
                logs.configure()
                log.warning("redis lost; retrying", cause=str(error))
            time.sleep(host.RETRY)


def worker_service(swarm: Swarm, *, burst: bool = False) -> Service:
    worker = Worker(swarm.store, swarm.settings.policy(), heartbeat_url=swarm.settings.heartbeat_url)
    return partial(worker.run, burst=burst)


def chosen_triggers(swarm: Swarm, names: list[str], command: list[str]) -> dict[str, AgentSettings]:
    """Return the triggers of the agents named, or of all. A `command` stands in for one agent's."""
    configured = swarm.settings.triggers()
    if command and len(names) != 1:
        raise UsageError("A command after `--` is for exactly one agent, as in `wakeline trigger @builder -- ...`.")
    if not (names or configured):
        raise UsageError("No agent has a trigger; `wakeline init` writes a wakeline.toml to list them in.")
    wait_for_store(swarm)
    if not names:
        return configured
    agents = [swarm.address(name) for name in names]
    if command:
        known = swarm.settings.agents.get(agents[0], AgentSettings())
        return {agents[0]: AgentSettings(command=command, cwd=Path.cwd(), env=known.env, timeout=known.timeout)}
    if missing := [agent for agent in agents if agent not in configured]:
        raise UsageError(f"{missing[0]} has no trigger; give it one in wakeline.toml, or a command after `--`.")
    return {agent: configured[agent] for agent in agents}


def trigger_services(swarm: Swarm, triggers: dict[str, AgentSettings]) -> dict[str, Service]:
    logs.configure()
    for agent, trigger in triggers.items():
        if problem := trigger_for(trigger).problem():
            log.warning("trigger cannot start", agent=agent, cause=problem)
    if triggers:
        log.info("triggers ready", agents=len(triggers))
    return {name: lane.run for name, lane in host.lanes(swarm, triggers).items()}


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
