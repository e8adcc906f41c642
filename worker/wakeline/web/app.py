"""Assembles the application and serves it."""

import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.routing import Route

from wakeline.client.aio import AsyncClient
from wakeline.client.swarm import Swarm
from wakeline.mcp import server as mcp_server
from wakeline.web import problems
from wakeline.web.api import a2a, monitoring
from wakeline.web.api import routes as api
from wakeline.web.caller import client_of
from wakeline.web.console import agents, dead_letters, needs_you, sign_in, tasks
from wakeline.web.console.actions import QueuedActions
from wakeline.web.guard import Guard
from wakeline.web.origin import OriginCheck
from wakeline.web.prefix import StripPrefix


def create_app(swarm: Swarm) -> FastAPI:
    def mcp_client(context: mcp_server.Context) -> AsyncClient:
        assert context.request is not None
        return client_of(context.request)

    # Stateless, so that a session can never carry one token's identity into another's request.
    sessions = StreamableHTTPSessionManager(mcp_server.build(mcp_client), json_response=True, stateless=True)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with sessions.run():
            yield

    # The interactive docs pages load scripts from a CDN.
    app = FastAPI(title="Wakeline", version=version("wakeline"), lifespan=lifespan, docs_url=None, redoc_url=None)
    routers = [module.router for module in (api, a2a, monitoring, sign_in, needs_you, tasks, dead_letters, agents)]
    for router in routers:
        app.include_router(router)
    app.state.queued_actions = QueuedActions()
    app.router.add_route(problems.MCP_PATH, StreamableHTTPASGIApp(sessions), methods=["POST"])  # type: ignore[arg-type]
    problems.install(app)
    app.add_middleware(Guard, swarm=swarm)
    app.add_middleware(OriginCheck, swarm=swarm)
    own_paths = {route.path for router in routers for route in router.routes if isinstance(route, Route)}
    app.add_middleware(StripPrefix, swarm=swarm, own_paths=own_paths)
    return app


def serve(swarm: Swarm, listener: socket.socket, stop: threading.Event) -> None:
    # No access log: a sign-in link carries a token.
    config = uvicorn.Config(
        create_app(swarm),
        access_log=False,
        log_config=None,
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)

    def stop_server() -> None:
        stop.wait()
        server.should_exit = True

    threading.Thread(target=stop_server, daemon=True).start()
    server.run([listener])
