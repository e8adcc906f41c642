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

_NOT_SHOWN = "The agent does not show all that it would do. So if its episode has stopped waiting, it will ask again."


class Deed(NamedTuple):
    """What an agent wants to do."""

    text: str
    folder: str
    fingerprint: str


def is_wakelines_own(call: Json) -> bool:
    """Whether it is one of the tools by which the agent reports."""
    if str(call.get("name")).startswith(f"mcp__{SERVER_NAME}__"):
        return True
    return bool(_mcp_server(call) == SERVER_NAME)


def deed_of(call: Json, cwd: Path) -> Deed:
    """It compares whole files, which can take a while."""
    given = call.get("rawInput")
    arguments = dict(given) if isinstance(given, dict) else {"input": given} if given else {}
    content = call.get("content") or []
    paths = [str(location.get("path")) for location in call.get("locations") or ()]
    tool = [str(name) for path in coding_agents.TOOL_NAME_PATHS if (name := _at(call, path))]
    is_shell = call.get("kind") in ("execute", None) and not _mcp_server(call)
    folder, remarks = str(cwd), []
    if is_shell:  # to any other tool, these keys could mean anything
        folder = str(arguments.pop("cwd", None) or cwd)
        remarks = [str(arguments.pop(key)) for key in coding_agents.REMARK_KEYS if key in arguments]

    if diffs := [item for item in content if item.get("type") == "diff"]:
        lines = [line for diff in diffs for line in _unified(diff)]
        unshown = [path for path in paths if path not in {diff["path"] for diff in diffs}]
        lines += [f"It also moves or removes {path}, which may replace a file above." for path in unshown]
        lines += [f"{key}: true" for key, value in arguments.items() if value is True]  # such as `replace_all`
        identity: Any = [lines, [(diff["path"], diff.get("oldText") or "", diff.get("newText")) for diff in diffs]]
    elif arguments:
        is_command = is_shell and isinstance(arguments.get("command"), str)
        lines = [arguments.pop("command") if is_command else str(call.get("title", ""))]
        lines += [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in sorted(arguments.items())]
        identity = list(lines)
    else:
        texts = [str(_at(item, ("content", "text")) or "") for item in content]
        lines = list(filter(None, [str(call.get("title", "")), *paths, *texts]))
        identity = lines[:1] + [
            coding_agents.REMARK_AFTER_FOLDER.sub("", line) if is_shell else line for line in lines[1:]
        ]
        if call.get("kind") == "edit" or any(coding_agents.SIGN_OF_OMISSION in text for text in texts):
            lines.append(_NOT_SHOWN)
            identity = token_hex(16)  # so no other is the same

    if not (is_shell or diffs):
        lines.insert(0, f"With the tool {' '.join(tool) or call.get('kind')}:")
    text = "\n".join([*lines, *(f"The agent says: {remark}" for remark in remarks)])
    fingerprint = sha256(json.dumps([call.get("kind"), tool, folder, identity]).encode()).hexdigest()
    return Deed(text.replace("\r", "\\r"), folder, fingerprint)  # unseen, one could make two commands look like one


def choose(request: Json, kind: str) -> Json:
    """Return the outcome that picks the option of a kind. With none, it is `cancelled`, which allows nothing."""
    for option in request.get("options") or ():
        if option.get("kind") == kind:
            return {"outcome": "selected", "optionId": option["optionId"]}
    return {"outcome": "cancelled"}


def _unified(diff: Json) -> list[str]:
    path, old, new = diff["path"], _lines(diff.get("oldText")), _lines(diff.get("newText"))
    if not old:  # some agents give no old text even if the file exists
        return [f"Writes all of {path}, in place of anything that is there:", *(f"+{line}" for line in new)]
    if not new:
        return [f"Empties or deletes {path}:", *(f"-{line}" for line in old)]
    return list(difflib.unified_diff(old, new, path, path, lineterm="")) or [f"Writes {path} with the same lines."]


def _lines(text: str | None) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _mcp_server(call: Json) -> Any:
    return next(filter(None, (_at(call, path) for path in coding_agents.MCP_SERVER_PATHS)), None)


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
