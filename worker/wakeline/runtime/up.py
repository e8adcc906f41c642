"""Runs everything in one process: Redis unless one is named, the worker, the triggers and the web server."""

import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import structlog

from wakeline.client.swarm import Swarm, redis_url, socket_path
from wakeline.errors import Unreachable
from wakeline.runtime import services
from wakeline.runtime.private_redis import PrivateServer
from wakeline.settings import Settings
from wakeline.store import meta, tokens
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


def run_everything(
    settings: Settings,
    *,
    serve_web: Callable[[Swarm, socket.socket, threading.Event], None],
    announce: Callable[[Started], None],
) -> None:
    """Run until a signal, or until one part ends."""
    stop = services.stop_on_signals()  # first, so that Ctrl-C during the start still stops the private Redis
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
        listener = services.listen(settings, any_port_will_do="http_port" not in settings.model_fields_set)
        settings.console_url = settings.console_url or listener.url
        announce(Started(redis, f"{listener.url}/login?token={_console_token(swarm)}"))

        parts["worker"] = services.worker_service(swarm)
        parts |= services.trigger_services(swarm, settings.triggers())
        parts["web"] = partial(serve_web, swarm, listener.socket)
        services.run_services(parts, stop)


def _supervise(server: PrivateServer, stop: threading.Event) -> None:
    while not stop.wait(_SUPERVISE_EVERY):
        try:
            if server.ensure_running():
                log.warning("the private Redis had died and was started again")
        except Unreachable as error:
            log.error("redis cannot start", cause=str(error))
            stop.wait(_RESTART_DELAY)


def _console_token(swarm: Swarm) -> str:
    """Keep one token across restarts, so that a browser stays signed in."""
    settings = swarm.settings
    name = sha256(f"{describe(redis_url(settings))} {settings.swarm}".encode()).hexdigest()[:12]
    path = settings.home / f"console-{name}.token"
    if path.exists():
        token = path.read_text()
        grant = tokens.find(swarm.store, token)
        if grant and grant.agent == settings.operator:
            return token
    token, _ = tokens.create(swarm.store, settings.operator, "wakeline up")
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(0o600)  # before the secret is in it
    path.write_text(token)
    return token
