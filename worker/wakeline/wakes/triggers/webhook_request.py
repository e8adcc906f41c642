"""One POST to a webhook, signed as Standard Webhooks describes, and what its reply means.

httpx and the signing library are slow to import and many hosts never need them, so they are imported where they are
used.
"""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

import msgspec

from wakeline import defaults
from wakeline.wakes.result import EpisodeResult

if TYPE_CHECKING:
    import httpx

_CONNECT_TIMEOUT = 10.0
_LARGEST_ERROR = 4 * 1024 * 1024  # it may quote the whole digest
_LONGEST_RETRY_AFTER = defaults.DAY


class Reply(NamedTuple):
    result: EpisodeResult
    status: int | None = None
    retry_after: float | None = None  # seconds


def signed_headers(secret: str, webhook_id: str, body: bytes) -> dict[str, str]:
    from standardwebhooks import Webhook

    now = datetime.now(UTC)
    return {
        "content-type": "application/json",
        "webhook-id": webhook_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(webhook_id, now, body),
    }


def post(url: str, body: bytes, headers: dict[str, str], seconds: float) -> Reply:
    import httpx

    name = f"The webhook at {_host_and_port(url)}"
    timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_TIMEOUT))
    try:
        # As a stream, since the reply's body could be of any length.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=timeout, follow_redirects=False) as reply:
            status, retry_after = reply.status_code, seconds_to_wait(reply.headers.get("retry-after", ""))
            is_rpc_error = reply.is_success and _is_json_rpc_error(reply)
    except httpx.TimeoutException:
        return Reply(EpisodeResult("failed", f"{name} did not answer in time.", timed_out=True))
    except (httpx.ConnectError, httpx.InvalidURL) as error:
        return Reply(EpisodeResult("cannot-start", f"{name} cannot be reached: {error}"))
    except httpx.HTTPError as error:
        return Reply(EpisodeResult("failed", f"{name} failed: {type(error).__name__}."))

    if is_rpc_error:
        advice = "If it is an A2A agent, give its address as `a2a` and not as `webhook`."
        return Reply(EpisodeResult("cannot-start", f"{name} answered with a JSON-RPC error. {advice}"), status)
    if httpx.codes.is_success(status):
        return Reply(EpisodeResult("succeeded"), status)
    if httpx.codes.is_redirect(status):
        return Reply(EpisodeResult("failed", f"{name} answered {status}; redirects are not followed."), status)
    error_text = f"{name} answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip() + "."
    if status == HTTPStatus.TOO_MANY_REQUESTS or (status == HTTPStatus.SERVICE_UNAVAILABLE and retry_after):
        return Reply(EpisodeResult("later", error_text), status, retry_after)
    return Reply(EpisodeResult("failed", error_text), status)


def _is_json_rpc_error(reply: "httpx.Response") -> bool:
    """JSON-RPC says with status 200 that it has refused a request."""
    import httpx

    body, deadline = b"", monotonic() + _CONNECT_TIMEOUT
    with suppress(httpx.HTTPError, ValueError, RecursionError):  # the status has said that it was taken
        for chunk in reply.iter_bytes() if "json" in reply.headers.get("content-type", "") else ():
            body += chunk
            if len(body) > _LARGEST_ERROR or monotonic() > deadline:
                break
        document = msgspec.json.decode(body, type=dict[str, object])
        return "jsonrpc" in document and bool(document.get("error"))
    return False


def seconds_to_wait(retry_after: str) -> float | None:
    """The header holds seconds or a date. One that is past, or makes no sense, counts as absent."""
    try:
        if retry_after.isdecimal():
            seconds = float(retry_after)
        else:
            date = parsedate_to_datetime(retry_after)
            seconds = (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    except (ValueError, OverflowError):
        return None
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds > 0 else None


def _host_and_port(url: str) -> str:
    """Return the part of a URL that is safe to show. Its path is often the secret, and it may hold a password."""
    _credentials, _, host_and_port = urlsplit(url).netloc.rpartition("@")
    return host_and_port
