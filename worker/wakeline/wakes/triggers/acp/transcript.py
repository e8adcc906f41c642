"""What an agent has said, done and spent in an episode, pieced together from its updates."""

import math
import re

from wakeline.rules.records import Spent
from wakeline.wakes.triggers.acp.session import Json
from wakeline.wakes.triggers.output import LONGEST_FINAL_MESSAGE, Output

_CURRENCY = re.compile(r"[A-Za-z]{1,16}")  # it becomes a label in the metrics


class Transcript:
    """It also writes the messages and the tool calls to the episode's log, as they happen."""

    def __init__(self, output: Output) -> None:
        self.tools_called = 0
        self.money_so_far: dict[str, float] = {}  # the agent's running total, which may have begun in earlier episodes
        self.quota: Json = {}
        self._output = output
        self._tokens: int | None = None
        self._message_id: str | None = None
        self._message = self._earlier_message = ""
        self._tool_calls: dict[str, Json] = {}  # those that have not ended
        self._titles_logged: dict[str, str] = {}

    @property
    def final_message(self) -> str:
        """The last that had any words, in the present turn."""
        return self._message.strip() or self._earlier_message

    @property
    def is_using_a_tool(self) -> bool:
        return bool(self._tool_calls)

    def begin_turn(self) -> None:
        self._tool_calls.clear()  # those of a cancelled turn may never be said to end
        self._titles_logged.clear()
        self._begin_message(None)
        self._earlier_message = ""

    def end_turn(self, result: Json) -> None:
        self._output.end_line()
        tokens = (result.get("usage") or {}).get("totalTokens")
        if isinstance(tokens, int) and tokens >= 0:
            self._tokens = (self._tokens or 0) + tokens

    def note_update(self, update: Json) -> None:
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._note_words(update)
            case "tool_call" | "tool_call_update":
                self.note_tool_call(update)
            case "usage_update" if cost := update.get("cost"):
                if _CURRENCY.fullmatch(cost["currency"]) and 0 <= cost["amount"] < math.inf:
                    self.money_so_far[cost["currency"]] = cost["amount"]

    def note_tool_call(self, update: Json) -> Json:
        """Return all that is known of the call. An update, and a request for permission, give only what has changed."""
        call_id = update["toolCallId"]
        if call_id not in self._tool_calls and update.get("sessionUpdate") == "tool_call":
            self.tools_called += 1
            self._begin_message(None)  # where messages have no ids, a tool call parts them
        call = self._tool_calls.setdefault(call_id, {})
        call.update({key: value for key, value in update.items() if value is not None})

        title = str(call.get("title", ""))
        if call.get("rawInput") != {} and title != self._titles_logged.get(call_id, ""):  # {} is still being written
            self._titles_logged[call_id] = title
            self.remark(f"tool: {title}")
        if call.get("status") in ("completed", "failed"):
            if call["status"] == "failed":
                self.remark(f"tool failed: {title}")
            del self._tool_calls[call_id]
            self._titles_logged.pop(call_id, None)
        return call

    def remark(self, text: str) -> None:
        """Log a line of Wakeline's own between the agent's."""
        self._output.end_line()
        self._output.write(f"[{text}]\n".encode(errors="replace"))

    def spent(self, money_before: dict[str, float]) -> Spent | None:
        money = {}
        for currency, total in self.money_so_far.items():
            before = money_before.get(currency, 0)
            money[currency] = round(total - before if total >= before else total, 9)  # or its count has begun again
        if self._tokens is None and not money:
            return None
        return Spent(self._tokens or 0, money)

    def _note_words(self, update: Json) -> None:
        if update.get("messageId") not in (None, self._message_id):
            self._begin_message(update["messageId"])
        text = str(update["content"].get("text", ""))
        self._message = (self._message + text)[-2 * LONGEST_FINAL_MESSAGE :]
        self._output.write(text.encode(errors="replace"))

    def _begin_message(self, message_id: str | None) -> None:
        self._output.end_line()
        self._earlier_message = self.final_message
        self._message_id, self._message = message_id, ""
