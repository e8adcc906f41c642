"""Runs one part as a process of its own. `up` runs them all together."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from wakeline.client.operator.channels import Channels
from wakeline.client.swarm import Swarm
from wakeline.errors import Unreachable, UsageError
from wakeline.runtime import services
from wakeline.runtime.listener import listen
from wakeline.runtime.parts import HostPart, WorkerPart
from wakeline.runtime.reloader import Load, Reloader
from wakeline.settings import Settings
from wakeline.store.redis import health

ServeWeb = Callable[[Swarm, socket.socket, threading.Event], None]


def run_worker(settings: Settings, load: Load, *, burst: bool) -> None:
    swarm = Swarm.open(settings)
    worker = WorkerPart(swarm)
    parts: dict[str, services.Service] = {"worker": partial(worker.run, burst=burst)}
    if not burst:
        parts["reloader"] = Reloader(swarm, "worker", load, [worker]).run
    services.run_services(parts)


def run_triggers(settings: Settings, load: Load, names: list[str], command: list[str]) -> None:
    swarm = Swarm.open(settings)
    if command and len(names) != 1:
        raise UsageError("A command after `--` is for exactly one agent, as in `wakeline trigger @builder -- ...`.")
    if not (names or settings.triggers() or _has_channels(swarm)):
        raise UsageError("No agent has a trigger; `wakeline init` writes a wakeline.toml to list them in.")
    services.wait_for_store(swarm)
    shutdown = services.shutdown_on_signals()
    host = HostPart(swarm, shutdown, names, command)
    services.run_services({"triggers": host.run, "reloader": Reloader(swarm, "trigger", load, [host]).run}, shutdown)


def run_server(settings: Settings, load: Load, *, serve_web: ServeWeb, announce: Callable[[str], None]) -> None:
    swarm = Swarm.open(settings)
    with suppress(Unreachable):  # a Redis that is merely down may come up
        health.check_server(swarm.store)
    listener = listen(settings)
    reloader = Reloader(swarm, "serve", load, [], listener.url)
    announce(listener.url)
    services.run_services({"web": partial(serve_web, swarm, listener.socket), "reloader": reloader.run})


def _has_channels(swarm: Swarm) -> bool:
    with suppress(Unreachable):
        return bool(Channels(swarm).list())
    return False
