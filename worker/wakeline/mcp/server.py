"""Runs the tools. All but answers go to the worker unchecked, so that even a badly formed block is heard."""

from collections.abc import Awaitable, Callable, Iterable
from importlib.metadata import version
from typing import IO, Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from wakeline.client.agent import Client
from wakeline.client.aio import AsyncClient, in_thread
from wakeline.client.envelopes import read_task_id
from wakeline.digests import prompt, select
from wakeline.errors import Refused, UsageError, WakelineError
from wakeline.mcp import results, story
from wakeline.mcp.answers import send_or_answer
from wakeline.mcp.arguments import Arguments, as_offered, filled_in, page_number, unquoted
from wakeline.mcp.tools import INSTRUCTIONS, TOOLS
from wakeline.text import cite, is_blank
from wakeline_contracts.blocker import BLOCKER_KEYS
from wakeline_contracts.digest import Digest
from wakeline_contracts.states import DISTRESS, parse_state

Context = ServerRequestContext[Any]

_SCHEMAS = {tool.name: tool.input_schema for tool in TOOLS}
_HISTORY_SHOWN = 10
_ROOM_FOR_PINGS = 32_000  # Gemini CLI cuts the middle out of a result past 40,000 characters
_TASK_KEYS = ("blocker", "expectedCurrentState", "expectedBlock", "assignee", "option")


def build(client_for: Callable[[Context], AsyncClient]) -> Server[Any]:
    """`client_for` says who is calling; the caller never does."""

    async def list_tools(_: Context, __: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=TOOLS)

    async def call_tool(context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if call.name not in _HANDLERS:
                raise UsageError(f"There is no tool {cite(call.name)}; use one of {', '.join(_HANDLERS)}.")
            schema = _SCHEMAS[call.name]
            arguments = filled_in(as_offered(call.arguments or {}, schema), schema)
            return await _HANDLERS[call.name](client_for(context), arguments)
        except Refused as refusal:
            return results.error(f"Refused, {refusal}")
        except WakelineError as error:
            return results.error(str(error))

    return Server(
        "wakeline",
        version=version("wakeline"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=_SCHEMAS.get,
    )


def serve_stdio(client: AsyncClient, reader: IO[str] | None = None, writer: IO[str] | None = None) -> None:
    """Serve one peer until it closes `reader`. Default: this process's standard input and output."""
    streams = [anyio.wrap_file(stream) if stream else None for stream in (reader, writer)]

    async def serve() -> None:
        server = build(lambda _: client)
        async with stdio_server(*streams) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


async def _add_message(client: AsyncClient, arguments: Arguments) -> types.CallToolResult:
    arguments.pop("from", None)
    if "to" in arguments:  # the tool offers one name, and the worker takes several
        arguments["to"] = unquoted(arguments["to"], list)
    return results.receipt(await in_thread(send_or_answer, client.blocking, arguments))


async def _transition_task(client: AsyncClient, arguments: Arguments) -> types.CallToolResult:
    is_whole = read_task_id(arguments.get("taskId")) and not is_blank(arguments.get("newState"))
    if not is_whole and _sounds_stuck(arguments):  # the worker mends it, or tells the operator
        return await _add_message(client, arguments)
    task_id = _task_id(arguments)
    state = arguments.pop("newState", None)
    if is_blank(state):
        raise UsageError("`newState` is missing; name the state that the task moves to.")
    task = {"id": task_id, "state": state} | _take(arguments, _TASK_KEYS)
    if parse_state(str(state)) in DISTRESS or not is_blank(arguments.get("requestedInput")):
        loose, given = _take(arguments, BLOCKER_KEYS), task.get("blocker") or {}  # models often skip a level
        if loose and isinstance(given, dict):
            task["blocker"] = loose | {key: value for key, value in given.items() if not is_blank(value)}
    else:
        arguments.pop("requestedInput", None)
        if "summary" in arguments and is_blank(arguments.get("body")):
            arguments["body"] = arguments.pop("summary")
    return await _add_message(client, as_offered(arguments | {"task": task}, _SCHEMAS["add_message"]))


async def _list_messages(client: AsyncClient, arguments: Arguments) -> types.CallToolResult:
    digest = await in_thread(_inbox_that_fits, client.blocking)
    if page := page_number(arguments):
        return results.page(digest, page)
    text = prompt.render(digest, instructions=False, by_tools=True)
    if digest.pings:
        text = f"{prompt.ABOUT_QUOTES}\n\n{text}\nIds for mark_read: {', '.join(ping.id for ping in digest.pings)}"
    return results.reading(digest, text)


def _inbox_that_fits(client: Client) -> Digest:
    digest = client.inbox()
    if len(prompt.render(digest, instructions=False)) <= _ROOM_FOR_PINGS:
        return digest
    return select.collect(client.swarm.store, digest.agent, most_chars=_ROOM_FOR_PINGS)


async def _mark_read(client: AsyncClient, arguments: Arguments) -> types.CallToolResult:
    ids = arguments.get("ids")
    if not isinstance(ids, list):
        raise UsageError("`ids` must be a list of the ids that list_messages gave.")
    count = await client.ack(str(each) for each in ids if not is_blank(each))
    return results.words(f"Acknowledged {count}.")


async def _get_task(client: AsyncClient, arguments: Arguments) -> types.CallToolResult:
    task = await client.task(_task_id(arguments), history=_HISTORY_SHOWN)
    if page := page_number(arguments):
        return results.page(await client.task(task.id, history=len(task.history) + task.omitted), page)
    return results.reading(task, story.render(task))


def _task_id(arguments: Arguments) -> str:
    if task_id := read_task_id(arguments.pop("taskId", None)):
        return task_id
    raise UsageError("`taskId` is missing; name the task.")


def _sounds_stuck(arguments: Arguments) -> bool:
    states = (parse_state(value) for value in arguments.values() if isinstance(value, str))
    return bool(arguments.get("blocker")) or any(state in DISTRESS for state in states)


def _take(arguments: Arguments, keys: Iterable[str]) -> Arguments:
    """Remove those of `keys` that are there, and return them."""
    return {key: arguments.pop(key) for key in keys if key in arguments}


_HANDLERS: dict[str, Callable[[AsyncClient, Arguments], Awaitable[types.CallToolResult]]] = {
    "add_message": _add_message,
    "transition_task": _transition_task,
    "list_messages": _list_messages,
    "mark_read": _mark_read,
    "get_task": _get_task,
}
