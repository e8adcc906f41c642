"""One POST to a webhook, signed as Standard Webhooks describes, and what its reply means.

httpx and the signing library are slow to import and many hosts never need them, so they are imported where they are
used.
"""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit

from wakeline import defaults
from wakeline.wakes.result import EpisodeResult

_CONNECT_TIMEOUT = 10.0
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
        # As a stream, so that the reply's body is never read: it could be of any length.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=timeout, follow_redirects=False) as reply:
            status, retry_after = reply.status_code, _seconds_to_wait(reply.headers.get("retry-after", ""))
    except httpx.TimeoutException:
        return Reply(EpisodeResult("failed", f"{name} did not answer in time.", timed_out=True))
    except (httpx.ConnectError, httpx.InvalidURL) as error:
        return Reply(EpisodeResult("cannot-start", f"{name} cannot be reached: {error}"))
    except httpx.HTTPError as error:
        return Reply(EpisodeResult("failed", f"{name} failed: {type(error).__name__}."))

    if httpx.codes.is_success(status):
        return Reply(EpisodeResult("succeeded"), status)
    if httpx.codes.is_redirect(status):
        return Reply(EpisodeResult("failed", f"{name} answered {status}; redirects are not followed."), status)
    error_text = f"{name} answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip() + "."
    if status == HTTPStatus.TOO_MANY_REQUESTS or (status == HTTPStatus.SERVICE_UNAVAILABLE and retry_after):
        return Reply(EpisodeResult("later", error_text), status, retry_after)
    return Reply(EpisodeResult("failed", error_text), status)


def _seconds_to_wait(retry_after: str) -> float | None:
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
