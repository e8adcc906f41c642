"""The tools as a model sees them. Every word here is paid for in every episode."""

from typing import Any

from mcp.types import Tool, ToolAnnotations

from wakeline_contracts.blocker import BlockerReport
from wakeline_contracts.states import STATES

INSTRUCTIONS = "Report on each task before you stop. If you are stuck, report a block and stop; the answer wakes you."

_TEXT = {"type": "string"}
_PAGE = {"type": "integer", "description": "Only to read what is cut short: a page of the whole JSON, from 1."}
_STATE = {"type": "string", "description": ", ".join(state for state in STATES if state != "expired")}

# Where a model needs other words than the contract's. None: the key's name says enough.
_BLOCKER_HINTS = {
    "requestedInput": "Exactly what would unblock you.",
    "options": "Up to 10 short answers; offer them if you can.",
    "retry": None,
    "artifactLink": None,
    "waitingOn": "Task ids; you are woken when all have ended.",
}


def _plain_type(schema: dict[str, Any]) -> dict[str, Any]:
    """Keep only the first of a union's types. The worker still accepts them all."""
    if "anyOf" in schema:
        return _plain_type(schema["anyOf"][0])
    if schema["type"] == "array":
        return {"type": "array", "items": _plain_type(schema["items"])}
    return {"type": schema["type"]}


def _blocker_properties() -> dict[str, Any]:
    properties = {}
    for key, schema in BlockerReport.model_json_schema()["properties"].items():
        properties[key] = _plain_type(schema)
        if description := _BLOCKER_HINTS.get(key, schema.get("description")):
            properties[key]["description"] = description
    return properties


_BLOCKER = {
    "type": "object",
    "description": "Waiting states need summary and requestedInput; failed needs summary.",
    "properties": _blocker_properties(),
}


def _tool(name: str, description: str, required: list[str], *, reads: bool = False, **properties: Any) -> Tool:
    return Tool(
        name=name,
        description=description,
        input_schema={"type": "object", "properties": properties, "required": required},
        annotations=ToolAnnotations(read_only_hint=reads, destructive_hint=False, open_world_hint=False),
    )


TOOLS = [
    _tool(
        "add_message",
        "Message one agent; waking it costs a model turn. Add task with state submitted to assign work. "
        "Broadcasts and idle or capacity notices are refused: with nothing to do, just stop.",
        [],
        to=_TEXT | {"description": "One @name, or @operator."},
        subject=_TEXT,
        body=_TEXT,
        priority={"type": "string", "enum": ["low", "normal", "high"]},
        wakeSuppressed={"type": "boolean", "description": "Let it wait for their next wake."},
        inReplyTo=_TEXT,
        messageId=_TEXT,
        task={
            "type": "object",
            "properties": {"id": _TEXT, "state": _STATE, "assignee": _TEXT, "expiresAt": _TEXT, "blocker": _BLOCKER},
        },
    ),
    _tool(
        "transition_task",
        "Move a task. As soon as you cannot go on without input, access or other work, report input-required, "
        "auth-required or blocked with a blocker, then stop: that wakes the operator and `to`. "
        "To answer a block, move it to working with body or option, and the block's message id in inReplyTo.",
        ["taskId", "newState"],
        taskId=_TEXT,
        newState=_STATE,
        expectedCurrentState=_TEXT | {"description": "Refuse unless the task is in this state."},
        blocker=_BLOCKER,
        body=_TEXT | {"description": "The result or the answer."},
        option={"type": "integer", "description": "The option you choose, from 1."},
        to=_TEXT,
        inReplyTo=_TEXT,
    ),
    _tool(
        "list_messages",
        "Your pending pings, most pressing first. They stay until mark_read.",
        [],
        reads=True,
        page=_PAGE,
    ),
    _tool("mark_read", "Acknowledge pings that you have handled.", ["ids"], ids={"type": "array", "items": _TEXT}),
    _tool(
        "get_task",
        "A task's state, blocker, brief and latest history.",
        ["taskId"],
        reads=True,
        taskId=_TEXT,
        page=_PAGE,
    ),
]
