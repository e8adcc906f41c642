"""A tool's result, for a model and for a program.

Claude Code and Codex show the model `structuredContent` in place of the text. So only a receipt has one, which is short
and repeats the text's advice. Data with other agents' words in it goes under `_meta`, which is not shown to a model.
"""

import math
import re

from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel

from wakeline.client.views import Result
from wakeline.digests.prompt import ABOUT_QUOTES, CUT_SHORT, quote
from wakeline.digests.receipt import wake_sentences
from wakeline.errors import UsageError
from wakeline.text import cite

DATA_KEY = "wakeline/data"
_PAGE_CHARS = 16_000
_SPACE_AT_AN_END = re.compile(r"\A\s|\s\Z")


def words(text: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=text)])


def error(text: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=text)], is_error=True)


def receipt(result: Result) -> CallToolResult:
    data, note = result.model_dump(mode="json"), _note(result)
    return CallToolResult(
        content=[TextContent(text=note or result.model_dump_json(exclude_none=True))],
        structured_content={"note": note} | data if note else data,
    )


def reading(data: BaseModel, text: str) -> CallToolResult:
    """`text` is `data` as a model should read it."""
    if CUT_SHORT in text:
        text += "\nTo read what is cut short, call this tool again with page 1."
    return CallToolResult(content=[TextContent(text=text)], _meta={DATA_KEY: data.model_dump(mode="json")})


def page(data: BaseModel, number: int) -> CallToolResult:
    """Return one page of `data` as JSON, which is how a model reads what was cut short."""
    whole = data.model_dump_json(exclude_none=True)
    pages = math.ceil(len(whole) / _PAGE_CHARS)
    if number > pages:
        raise UsageError(f"There is no page {number}; the last is {pages}.")
    start = (number - 1) * _PAGE_CHARS
    # Quoting would strip it. In compact JSON it can only be inside a string, where an escape means the same.
    text = _SPACE_AT_AN_END.sub(lambda space: f"\\u{ord(space[0]):04x}", whole[start : start + _PAGE_CHARS])
    return words(f"Page {number} of {pages} of the JSON. {ABOUT_QUOTES}\n{quote(text)}")


def _note(result: Result) -> str | None:
    """Say what the receipt alone would not."""
    if result.outcome == "queued":
        return "Queued. No worker has answered yet, but it is not lost: do not send it again."
    if result.held:  # they are listed under `woken` too
        return f"Delivered as {cite(result.message_id)}. {wake_sentences(result)}"
    return None
