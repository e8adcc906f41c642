"""`wakeline up`."""

import threading
from contextlib import ExitStack
from functools import partial
from hashlib import sha256

import structlog

from wakeline.cli.output import say
from wakeline.client.swarm import Swarm, redis_url
from wakeline.errors import Unreachable
from wakeline.runtime import services
from wakeline.runtime.private_redis import PrivateServer, socket_path
from wakeline.settings import Settings
from wakeline.store import meta, tokens
from wakeline.store.redis.connection import describe

log = structlog.get_logger()

_SUPERVISE_EVERY = 0.5


def run_everything(settings: Settings) -> None:
    stop = services.stop_on_signals()
    with ExitStack() as stack:  # the server is stopped last, after everything that uses it
        parts: dict[str, services.Service] = {}
        if settings.redis_url:
            where = describe(settings.redis_url)
        else:
            server = stack.enter_context(PrivateServer(settings.home))
            parts["redis"] = partial(_supervise, server)
            where = f"{socket_path(settings.home)} (private{', adopted' * server.adopted})"
        swarm = Swarm.open(settings)
        meta.check_server(swarm.store)
        meta.publish_policy(swarm.store, settings.policy())
        listener, url = services.listen(settings, any_port_will_do="http_port" not in settings.model_fields_set)
        settings.console_url = settings.console_url or url
        triggers = settings.triggers()

        say(f"Wakeline is up: swarm {settings.swarm}, operator {settings.operator}. Ctrl-C stops it.", bold=True)
        say(f"  Redis     {where}")
        say(f"  Console   {url}/login?token={_console_token(swarm)}")
        say(f"  Triggers  {', '.join(list(triggers)[:12]) or 'none; `wakeline init` starts a list of agents'}")
        if settings.operator not in triggers:
            say(
                "  The operator has no trigger: blocks show only in the console and `wakeline blocked`.",
                colour="yellow",
            )
        parts["worker"] = services.worker_service(swarm)
        parts |= services.trigger_services(swarm, triggers)
        parts["web"] = services.web_service(swarm, listener)
        services.run_services(parts, stop)


def _supervise(server: PrivateServer, stop: threading.Event) -> None:
    while not stop.wait(_SUPERVISE_EVERY):
        try:
            if server.ensure_running():
                log.warning("the private Redis had died and was started again")
        except Unreachable as error:
            log.error("redis cannot start", cause=str(error))
            stop.wait(5)


def _console_token(swarm: Swarm) -> str:
    """Keep one token across restarts, so that a browser stays signed in."""
    settings = swarm.settings
    name = sha256(f"{describe(redis_url(settings))} {settings.swarm}".encode()).hexdigest()[:12]
    path = settings.home / f"console-{name}.token"
    if path.exists() and (grant := tokens.find(swarm.store, path.read_text())) and grant.agent == settings.operator:
        return path.read_text()
    token, _ = tokens.create(swarm.store, settings.operator, "wakeline up")
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_text(token)
    return token
