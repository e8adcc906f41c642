"""Reads a request for permission: exactly what would be done, and whether it is the same as another."""

import difflib
import json
from hashlib import sha256
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

from wakeline import coding_agents
from wakeline.wakes.triggers.acp.session import Json
from wakeline.wakes.triggers.acp.tools import SERVER_NAME

_MOST_LINES_COMPARED = 2_000  # comparing is quadratic at worst


class Deed(NamedTuple):
    """What an agent wants to do."""

    text: str
    folder: str
    fingerprint: str


def is_wakelines_own(call: Json) -> bool:
    """Whether it is one of the tools by which the agent reports."""
    if str(call.get("name")).startswith(f"mcp__{SERVER_NAME}__"):
        return True
    return any(_at(call, path) == SERVER_NAME for path in coding_agents.MCP_SERVER_PATHS)


def deed_of(call: Json, cwd: Path) -> Deed:
    given = call.get("rawInput")
    arguments = dict(given) if isinstance(given, dict) else {"input": given} if given else {}
    folder = str(arguments.pop("cwd", None) or cwd)
    remarks = [
        str(arguments.pop(key)) for key in coding_agents.REMARK_KEYS if key in arguments and "command" in arguments
    ]
    content = call.get("content") or []

    if diffs := [item for item in content if item.get("type") == "diff"]:
        lines = [line for diff in diffs for line in _unified(diff)]
        lines += [f"{key}: true" for key, value in arguments.items() if value is True]  # such as `replace_all`
        identity: Any = [lines, [(diff["path"], diff.get("oldText") or "", diff.get("newText")) for diff in diffs]]
    elif arguments:
        command = arguments.pop("command", None)
        lines = [command if isinstance(command, str) else str(call.get("title", ""))]
        if command is not None and not isinstance(command, str):
            arguments["command"] = command
        lines += [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in sorted(arguments.items())]
        identity = lines
    else:
        texts = [str(_at(item, ("content", "text")) or "") for item in content]
        paths = [str(location.get("path")) for location in call.get("locations") or ()]
        lines = list(filter(None, [str(call.get("title", "")), *paths, *texts]))
        identity = [coding_agents.REMARK_AFTER_FOLDER.sub("", line) for line in lines[1:]] + lines[:1]
        if call.get("kind") == "edit":
            lines.append("The agent does not show what it would change.")
            identity = token_hex(16)  # so no other edit is the same

    text = "\n".join([*lines, *(f"The agent says: {remark}" for remark in remarks)])
    fingerprint = sha256(json.dumps([call.get("kind"), call.get("name"), folder, identity]).encode()).hexdigest()
    return Deed(text, folder, fingerprint)


def choose(request: Json, kind: str) -> Json:
    """Return the outcome that picks the option of a kind. With none, it is `cancelled`, which allows nothing."""
    for option in request.get("options") or ():
        if option.get("kind") == kind:
            return {"outcome": "selected", "optionId": option["optionId"]}
    return {"outcome": "cancelled"}


def _unified(diff: Json) -> list[str]:
    path, old, new = diff["path"], _lines(diff.get("oldText")), _lines(diff.get("newText"))
    head = [f"--- {path if old else '/dev/null'}", f"+++ {path}"]
    # Only the stretch that differs is compared, so that a small edit of a large file stays cheap.
    start = max(_common_start(old, new) - 3, 0)
    same_end = max(_common_start(old[start:][::-1], new[start:][::-1]) - 3, 0)
    old, new = old[start : len(old) - same_end], new[start : len(new) - same_end]
    if len(old) + len(new) > _MOST_LINES_COMPARED:
        return [*head, f"@@ line {start + 1} @@", *(f"-{line}" for line in old), *(f"+{line}" for line in new)]

    for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes():
        head.append(f"@@ line {start + group[0][1] + 1} @@")
        for tag, old_start, old_end, new_start, new_end in group:
            head += [f"{' ' if tag == 'equal' else '-'}{line}" for line in old[old_start:old_end]]
            head += [f"+{line}" for line in new[new_start:new_end] if tag != "equal"]
    return head


def _lines(text: str | None) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _common_start(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
