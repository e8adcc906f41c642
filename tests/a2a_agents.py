"""A real a2a-sdk server. The first word of a task's brief says what its executor does."""

import asyncio
import json
import socket
import threading
from contextlib import ExitStack
from secrets import token_hex

import httpx
import pytest
import uvicorn
from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import BasePushNotificationSender, InMemoryTaskStore, TaskUpdater
from google.protobuf.json_format import MessageToDict
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route

from tests.processes import until

FORM = {"type": "form", "properties": {"amount": {"type": "number"}}}


class Executor(AgentExecutor):
    def __init__(self):
        self.messages, self.canceled = [], []
        self.may_go_on = threading.Event()

    async def execute(self, context, queue):
        self.messages.append(MessageToDict(context.message))
        words, task = context.get_user_input(), context.current_task
        brief = helpers.get_message_text(task.history[0]) if task else words
        plan = brief.split()[0].lower().strip(".:")
        if plan == "crash":
            raise RuntimeError("The index is gone.")
        if not hasattr(self, plan):
            await queue.enqueue_event(helpers.new_text_message(f"You said: {words}", context_id=context.context_id))
            return
        if task is None:
            await queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        updater = TaskUpdater(queue, context.task_id, context.context_id)
        if not (task and plan == "draft"):
            await updater.start_work()
        await getattr(self, plan)(updater, words if task else None)

    async def cancel(self, context, queue):
        self.canceled.append(context.task_id)
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()

    async def research(self, updater, answer):
        if answer is None:
            await updater.start_work(said(updater, "Reading the sources."))
            await updater.requires_input(said(updater, "Which year?"))
            return
        for number, chunk in enumerate(["The rep", "ort for ", answer]):
            await updater.add_artifact([types.Part(text=chunk)], "text", "report", append=number > 0)
        link = types.Part(url="https://files.example.com/a.pdf", filename="a.pdf")
        await updater.add_artifact([helpers.new_data_part({"pages": 12}), link], name="details")
        await updater.complete()

    async def draft(self, updater, answer):
        """After the answer, it makes an artifact without saying that it works."""
        if answer is None:
            await updater.requires_input(said(updater, "Which year?"))
        else:
            await updater.add_artifact([types.Part(text="A first draft.")])
            await self.wait(updater, answer)

    async def form(self, updater, answer):
        if answer is None:
            await updater.requires_input(updater.new_agent_message([helpers.new_data_part(FORM)]))
        else:
            await updater.complete()

    async def nag(self, updater, answer):
        await updater.requires_input(said(updater, "Are you sure?"))

    async def sign(self, updater, answer):
        await (updater.requires_auth() if answer is None else updater.complete())

    async def fail(self, updater, answer):
        await updater.failed()

    async def quit(self, updater, answer):
        await updater.cancel()

    async def wait(self, updater, answer):
        while not self.may_go_on.is_set():
            await asyncio.sleep(0.01)
        await updater.complete(said(updater, "Done waiting."))

    async def explode(self, updater, answer):
        while not self.may_go_on.is_set():
            await asyncio.sleep(0.01)
        raise RuntimeError("The index is gone.")

    async def flood(self, updater, answer):
        await updater.add_artifact([types.Part(text="é\n" * 1_000_000)])
        await updater.complete()


def said(updater, text):
    return updater.new_agent_message([types.Part(text=text)])


class EveryTask:
    """A push configuration that holds for all tasks, as an agent has that was set up to push."""

    config = None

    async def get_info_for_dispatch(self, task_id):
        return [self.config] if self.config else []


class Agent:
    """`intercept` may answer a call in the agent's place. With `drops`, it handles that many sends and answers 504."""

    def __init__(self, *, streaming=True, version="1.0", binding="JSONRPC", token=None):
        self.executor, self.tasks, self.pushes = Executor(), InMemoryTaskStore(), EveryTask()
        self.calls, self.tokens, self.token, self.drops = [], [], token, 0
        self.has_streamed = False
        self.intercept = lambda method: None
        self.streaming, self.version, self.binding = streaming, version, binding
        self.port = 0
        self.start()
        self.card_url = self.url

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/researcher"

    @property
    def messages(self):
        return self.executor.messages

    def push_to(self, url, **keys):
        self.pushes.config = types.TaskPushNotificationConfig(url=url, **keys)

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        capabilities = types.AgentCapabilities(streaming=self.streaming, push_notifications=True)
        card = types.AgentCard(name="Researcher", capabilities=capabilities)
        sender = BasePushNotificationSender(httpx.AsyncClient(timeout=30, verify=False), self.pushes)
        handler = DefaultRequestHandler(self.executor, self.tasks, card, push_sender=sender)
        routes = [Route("/researcher/.well-known/agent-card.json", lambda _: JSONResponse(self.card()))]
        routes += create_jsonrpc_routes(handler, "/researcher", enable_v0_3_compat=self.version == "0.3")
        self._app = Starlette(routes=[*routes, Mount("/researcher", routes=create_rest_routes(handler))])
        config = uvicorn.Config(self._serve, interface="asgi3", log_config=None, lifespan="off", ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        until(lambda: self._server.started, every=0.005)

    def stop(self):
        self._server.config.timeout_graceful_shutdown, self._server.should_exit = 0.01, True
        self._thread.join()

    def card(self):
        card = {"name": "Researcher", "capabilities": {"streaming": self.streaming}}
        if self.version == "0.3":
            return card | {"url": self.card_url, "protocolVersion": "0.3.0", "preferredTransport": self.binding}
        interface = {"url": self.card_url, "protocolBinding": self.binding, "protocolVersion": self.version}
        return card | {"supportedInterfaces": [interface]}

    async def _serve(self, scope, receive, send):
        token = dict(scope["headers"]).get(b"authorization", b"").decode()
        self.tokens.append(token)
        if scope["path"].endswith(".json") or self.binding != "JSONRPC":
            return await self._app(scope, receive, send)
        events = [await receive()]
        while events[-1].get("more_body"):
            events.append(await receive())
        method = json.loads(b"".join(event["body"] for event in events)).get("method")
        self.calls.append(method)

        async def replay():
            return events.pop(0) if events else await receive()

        reply = Response(status_code=401) if self.token and token != f"Bearer {self.token}" else self.intercept(method)
        if self.drops and method == "SendMessage":
            self.drops -= 1
            await self._app(scope, replay, lambda _: asyncio.sleep(0))
            reply = Response(status_code=504)

        async def watch(event):
            await send(event)
            self.has_streamed |= method == "SubscribeToTask" and bool(event.get("body"))

        return await (reply or self._app)(scope, replay, watch)


def start_a_task(agent, text, **keys):
    """Send a message as a client other than Wakeline, and wait until the task stops."""
    message = {"messageId": token_hex(8), "role": "ROLE_USER", "parts": [{"text": text}]} | keys
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    return httpx.post(agent.url, json=call, headers={"A2A-Version": "1.0"}, timeout=30).json()["result"]["task"]["id"]


@pytest.fixture
def make_agent():
    with ExitStack() as stack:

        def make(**keys):
            agent = Agent(**keys)
            stack.callback(agent.stop)
            return agent

        yield make
