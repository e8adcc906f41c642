"""The webhook trigger: one POST of the digest, signed as Standard Webhooks describes."""

from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import urlsplit

import httpx
import msgspec
from standardwebhooks import Webhook

from wakeline.digests import chat, prompt
from wakeline.store import tokens
from wakeline.wakes.run import Result, Run

_TIMEOUT = 30.0
_CONNECT_TIMEOUT = 10.0


def post_digest(run: Run, url: str) -> Result:
    digest = run.digest
    text = chat.render(run) if run.is_operator else prompt.render(digest)
    body = msgspec.json.encode(digest.model_dump(mode="json") | {"text": text})  # `text` is what chat services show
    # The same pings give the same id, so a receiver can tell a retry.
    names = " ".join([run.swarm.store.keys.swarm, digest.agent, *(ping.id for ping in digest.pings)])
    webhook_id, now = f"msg_{sha256(names.encode()).hexdigest()[:32]}", datetime.now(UTC)
    secret = run.trigger.webhook_secret or tokens.webhook_secret(run.swarm.store)
    headers = {
        "content-type": "application/json",
        "webhook-id": webhook_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(webhook_id, now, body),
    }
    seconds = run.trigger.timeout or _TIMEOUT
    timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_TIMEOUT))
    where = f"The webhook at {urlsplit(url).netloc.rpartition('@')[2]}"  # its path is often the secret
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=timeout, follow_redirects=False) as reply:
            status = reply.status_code
    except httpx.TimeoutException:
        return Result("failed", f"{where} did not answer in time.")
    except (httpx.ConnectError, httpx.InvalidURL) as error:
        return Result("cannot-start", f"{where} cannot be reached: {error}")
    except httpx.HTTPError as error:
        return Result("failed", f"{where} failed: {type(error).__name__}.")
    if httpx.codes.is_success(status):
        return Result("succeeded")
    error_text = f"{where} answered {status}" + "; redirects are not followed" * httpx.codes.is_redirect(status) + "."
    return Result("later" if status == httpx.codes.TOO_MANY_REQUESTS else "failed", error_text)
