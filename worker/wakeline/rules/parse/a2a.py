"""A2A's messages and artifacts as text, in the spellings of 1.0 and 0.3. Nothing here trusts a type."""

from base64 import urlsafe_b64decode
from contextlib import suppress
from typing import Any

from msgspec import json

from wakeline.text import one_line

WITHOUT_A_WORD = {
    "input-required": "The agent needs input, and did not say what.",
    "auth-required": "The agent needs to be authorized, and did not say how. Answer once it is.",
    "blocked": "The agent is blocked, and did not say why.",
    "failed": "The agent failed, and did not say why.",
}
"""A2A allows any state with no message."""


def status_text(task: dict[str, Any]) -> str:
    """Return what a task's `status.message` says."""
    return message_text(status_message(task))


def status_message(task: dict[str, Any]) -> Any:
    status = task.get("status")
    return status.get("message") if type(status) is dict else None


def message_text(message: Any) -> str:
    return "\n".join(text for part in parts_of(message) if (text := _part_text(part))).strip()


def artifact_text(artifact: Any) -> str:
    """Texts are joined with nothing between them, since an agent that streams may end a part within a word."""
    return "".join(_part_text(part) if is_text(part) else f"\n{_part_text(part)}\n" for part in parts_of(artifact))


def result_text(artifacts: list[tuple[str, str]]) -> str:
    """Join artifacts, each given as its name and its text. Only several need their names."""
    texts = [(name, text.strip()) for name, text in artifacts if text.strip()]
    if len(texts) == 1:
        return texts[0][1]
    return "\n\n".join(f"{one_line(name)}:\n{text}" if name else text for name, text in texts)


def artifacts_of(task: dict[str, Any]) -> list[dict[str, Any]]:
    artifacts = task.get("artifacts")
    return [artifact for artifact in artifacts if type(artifact) is dict] if type(artifacts) is list else []


def name_of(artifact: dict[str, Any]) -> str:
    return str(artifact.get("name") or "")


def parts_of(message: Any) -> list[Any]:
    if type(message) is not dict:
        return [{"text": message}] if message else []
    parts = message.get("parts") or message.get("content")  # 0.3 says `content` over gRPC and REST
    if type(parts) is list:
        return parts
    return [message] if is_text(message) else []


def is_text(part: Any) -> bool:
    return type(part) is dict and type(part.get("text")) is str


def data_in(message: Any) -> list[Any]:
    return [part["data"] for part in parts_of(message) if type(part) is dict and part.get("data") is not None]


def _part_text(part: Any) -> str:
    if type(part) is not dict:
        return str(part)
    if is_text(part):
        return str(part["text"])
    if part.get("data") is not None:
        # Protobuf gives keys in another order in each process, and a question must stay the same one.
        return json.format(json.encode(_with_whole_numbers(part["data"]), order="sorted"), indent=0).decode()
    file = part["file"] if type(part.get("file")) is dict else part  # 0.3 has a level more
    name = one_line(str(file.get("filename") or file.get("name") or "without a name"))
    if link := file.get("url") or file.get("uri") or file.get("fileWithUri"):
        return f"File {name}: {link}"
    if content := file.get("raw") or file.get("bytes") or file.get("fileWithBytes"):
        return _inline_file(name, str(content))
    return ""


def _with_whole_numbers(data: Any) -> Any:
    """Protobuf has only floats, and makes order 1234 into 1234.0."""
    if type(data) is dict:
        return {key: _with_whole_numbers(value) for key, value in data.items()}
    if type(data) is list:
        return [_with_whole_numbers(value) for value in data]
    return int(data) if type(data) is float and data.is_integer() and abs(data) <= 2**53 else data


def _inline_file(name: str, content: str) -> str:
    with suppress(ValueError):  # it is not base64, or not text
        text = urlsafe_b64decode(content + "==").decode()
        if "\0" not in text:
            return f"File {name}:\n{text}"
    return f"File {name}, of about {len(content) * 3 // 4:,} bytes, came with no link. Only the agent has it."
