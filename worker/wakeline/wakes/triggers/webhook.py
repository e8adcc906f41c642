"""The webhook trigger: one POST of the digest, signed as Standard Webhooks describes.

httpx and the signing library are slow to import and many hosts never need them, so they are imported where they are
used.
"""

from datetime import UTC, datetime
from hashlib import sha256
from http import HTTPStatus
from urllib.parse import urlsplit

import msgspec
from pydantic import Field

from wakeline import defaults
from wakeline.digests import select
from wakeline.settings import AgentSettings, Settings
from wakeline.store import tokens
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, TriggerSettings

_CONNECT_TIMEOUT = 10.0


class WebhookSettings(TriggerSettings):
    """Where to post, what to sign with, and how long to wait."""

    webhook: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)  # without one, the swarm's own is used
    timeout: float = defaults.WEBHOOK_TIMEOUT


class WebhookTrigger:
    """Posts the digest to a URL. The reply's status is the result."""

    digest_chars = select.MOST_CHARS
    answers_for_tasks = False  # the receiver may reply at once and do the work later

    def __init__(self, agent: AgentSettings) -> None:
        self._settings = WebhookSettings.of(agent)

    def problem(self, rehearse_as: Settings | None = None) -> str | None:
        """Only a request could tell, and a request would wake the agent."""
        return None

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        """Post the digest's JSON, with its text under `text`, which is the key that chat services show."""
        payload = episode.digest.model_dump(mode="json")
        payload["text"] = episode.digest_text()
        episode.log.write("prompt", payload["text"])
        body = msgspec.json.encode(payload)
        return self._post(body, self._signed_headers(episode, body))

    def _signed_headers(self, episode: RunningEpisode, body: bytes) -> dict[str, str]:
        from standardwebhooks import Webhook

        webhook_id = _webhook_id(episode)
        now = datetime.now(UTC)
        secret = self._settings.webhook_secret or tokens.webhook_secret(episode.swarm.store)
        return {
            "content-type": "application/json",
            "webhook-id": webhook_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(webhook_id, now, body),
        }

    def _post(self, body: bytes, headers: dict[str, str]) -> EpisodeResult:
        import httpx

        url = self._settings.webhook
        name = f"The webhook at {_host_and_port(url)}"
        timeout = httpx.Timeout(self._settings.timeout, connect=min(self._settings.timeout, _CONNECT_TIMEOUT))
        try:
            # As a stream, so that the reply's body is never read: it could be of any length.
            with httpx.stream(
                "POST", url, content=body, headers=headers, timeout=timeout, follow_redirects=False
            ) as reply:
                status = reply.status_code
        except httpx.TimeoutException:
            return EpisodeResult("failed", f"{name} did not answer in time.", timed_out=True)
        except (httpx.ConnectError, httpx.InvalidURL) as error:
            return EpisodeResult("cannot-start", f"{name} cannot be reached: {error}")
        except httpx.HTTPError as error:
            return EpisodeResult("failed", f"{name} failed: {type(error).__name__}.")

        if httpx.codes.is_success(status):
            return EpisodeResult("succeeded")
        if httpx.codes.is_redirect(status):
            return EpisodeResult("failed", f"{name} answered {status}; redirects are not followed.")
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return EpisodeResult("later", f"{name} answered {status}.")
        return EpisodeResult("failed", f"{name} answered {status}.")


def _webhook_id(episode: RunningEpisode) -> str:
    """The same pings give the same id, so a receiver can tell a retry."""
    ping_ids = [ping.id for ping in episode.digest.pings]
    identity = " ".join([episode.swarm.store.keys.swarm, episode.digest.agent, *ping_ids])
    return f"msg_{sha256(identity.encode()).hexdigest()[:32]}"


def _host_and_port(url: str) -> str:
    """Return the part of a URL that is safe to show. Its path is often the secret, and it may hold a password."""
    _credentials, _, host_and_port = urlsplit(url).netloc.rpartition("@")
    return host_and_port
