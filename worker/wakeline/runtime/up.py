"""Runs everything in one process: Redis unless one is named, the worker, the triggers and the web server."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import structlog

from wakeline.client.operator import Operator
from wakeline.client.swarm import Swarm, socket_path
from wakeline.errors import Unreachable
from wakeline.runtime import services
from wakeline.runtime.alone import ServeWeb
from wakeline.runtime.listener import listen, warning_about_links
from wakeline.runtime.parts import HostPart, WorkerPart
from wakeline.runtime.private_redis import PrivateServer
from wakeline.runtime.reloader import Load, Reloader
from wakeline.settings import Settings
from wakeline.store import meta
from wakeline.store.redis import acl, health
from wakeline.store.redis.connection import describe

log = structlog.get_logger()

_SUPERVISE_EVERY = 0.5
_RESTART_DELAY = 5


@dataclass(frozen=True, slots=True)
class Started:
    """What the user needs to know once Redis answers and the port is open."""

    redis: str
    sign_in_link: str
    channels: list[str]
    warning: str | None


def run_everything(settings: Settings, load: Load, *, serve_web: ServeWeb, announce: Callable[[Started], None]) -> None:
    """Run until a signal, or until one part ends. `load` reads the settings again, for a reload."""
    shutdown = services.shutdown_on_signals()  # first, so that Ctrl-C during the start still stops the private Redis
    with ExitStack() as stack:  # the server is stopped last, after everything that uses it
        parts: dict[str, services.Service] = {}
        if settings.redis_url:
            redis = describe(settings.redis_url)
        else:
            server = stack.enter_context(PrivateServer(settings.home))
            parts["redis"] = partial(_supervise, server)
            kind = "private, adopted" if server.adopted else "private"
            redis = f"{socket_path(settings.home)} ({kind})"
        swarm = Swarm.open(settings)
        acl.check_user(swarm.store, settings.policy().roster)
        health.check_server(swarm.store)
        # Before any part starts, or the triggers and the console would go by the last run's list of agents.
        meta.publish_policy(swarm.store, settings.policy())
        listener = listen(settings, any_port_will_do="http_port" not in settings.model_fields_set)

        def with_console_url(loaded: Settings) -> Settings:
            return loaded.model_copy(update={"console_url": loaded.console_url or listener.url})

        swarm.settings = with_console_url(settings)
        worker, host = WorkerPart(swarm), HostPart(swarm, shutdown)
        reloader = Reloader(swarm, "up", lambda: with_console_url(load()), [worker, host], listener.url)
        operator = Operator(swarm=swarm)
        channels = [channel.kind for channel in operator.channels.list()]
        warning = warning_about_links(swarm.settings, has_channels=bool(channels))
        announce(Started(redis, operator.tokens.sign_in_link(listener.url), channels, warning))

        parts |= {"worker": worker.run, "triggers": host.run, "reloader": reloader.run}
        parts["web"] = partial(serve_web, swarm, listener.socket)
        services.run_services(parts, shutdown)


def _supervise(server: PrivateServer, stop: threading.Event) -> None:
    while not stop.wait(_SUPERVISE_EVERY):
        try:
            if server.ensure_running():
                log.warning("the private Redis had died and was started again")
        except Unreachable as error:
            log.error("redis cannot start", cause=str(error))
            stop.wait(_RESTART_DELAY)
