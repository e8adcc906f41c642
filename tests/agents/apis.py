"""How each maker's API spells a reply and a refusal.

`aside` answers the questions that a program asks for its own ends, such as which model to use.
"""

import json
import time
from secrets import token_hex

from tests.agents.model import Refusal

TOKENS_IN, TOKENS_OUT = 1_000, 50


class Anthropic:
    usage_limit = Refusal(429, {"type": "rate_limit_error", "message": "Limit reached."}, {"Retry-After": "3600"})
    bad_key = Refusal(401, {"type": "authentication_error", "message": "invalid x-api-key"})

    def aside(self, request):
        return None if request.get("tools") else "A title"

    def whole(self, reply):
        return self._message([{"type": "text", "text": reply.words}], "end_turn")

    def stream(self, reply):
        blocks = []
        if reply.words:
            blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.words}))
        if reply.call:
            opening = {"type": "tool_use", "id": f"toolu_{token_hex(8)}", "name": reply.call["name"], "input": {}}
            blocks.append((opening, {"type": "input_json_delta", "partial_json": json.dumps(reply.call["arguments"])}))

        yield {"type": "message_start", "message": self._message([], None)}
        for index, (opening, content) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": opening}
            yield {"type": "content_block_delta", "index": index, "delta": content}
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": "tool_use" if reply.call else "end_turn"}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": TOKENS_OUT}}
        yield {"type": "message_stop"}

    def _message(self, content, stop_reason):
        return {
            "type": "message",
            "id": f"msg_{token_hex(8)}",
            "model": "claude-sonnet-4-5",
            "role": "assistant",
            "content": content,
            "stop_reason": stop_reason,
            "usage": {"input_tokens": TOKENS_IN, "output_tokens": 0},
        }


class OpenAI:
    _reset = int(time.time()) + 7_200
    usage_limit = Refusal(
        429,
        {"type": "usage_limit_reached", "resets_at": _reset},
        {
            "x-codex-primary-used-percent": "100",
            "x-codex-primary-window-minutes": "300",
            "x-codex-primary-reset-at": str(_reset),
        },
    )
    bad_key = Refusal(401, {"code": "invalid_api_key", "message": "Incorrect API key provided."})

    def aside(self, request):
        return "A title" if "luna" in request["model"] else None  # its small model

    def stream(self, reply):
        items = []
        if reply.words:
            content = [{"type": "output_text", "text": reply.words}]
            items.append({"type": "message", "id": f"msg_{token_hex(8)}", "role": "assistant", "content": content})
        if reply.call:
            call = reply.call | {"arguments": json.dumps(reply.call["arguments"])}
            items.append({"type": "function_call", "call_id": f"call_{token_hex(8)}"} | call)

        response = {"id": f"resp_{token_hex(8)}"}
        yield {"type": "response.created", "response": response}
        for item in items:
            yield {"type": "response.output_item.done", "item": item}
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
        yield {"type": "response.completed", "response": response | {"usage": usage}}


class Google:
    _daily_quota = {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
    }
    usage_limit = Refusal(
        429, {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded.", "details": [_daily_quota]}
    )
    bad_key = Refusal(400, {"code": 400, "status": "INVALID_ARGUMENT", "message": "API key not valid."})

    def aside(self, request):
        if request.get("tools"):
            return None
        return json.dumps({"complexity_score": 1, "complexity_reasoning": "", "reasoning": "", "next_speaker": "user"})

    def whole(self, reply):
        parts = [{"text": reply.words}] if reply.words else []
        if reply.call:
            parts.append({"functionCall": {"name": reply.call["name"], "args": reply.call["arguments"]}})
        return {
            "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": parts}}],
            "usageMetadata": {
                "promptTokenCount": TOKENS_IN,
                "candidatesTokenCount": TOKENS_OUT,
                "totalTokenCount": TOKENS_IN + TOKENS_OUT,
            },
        }

    def stream(self, reply):
        yield self.whole(reply)
