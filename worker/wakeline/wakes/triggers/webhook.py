"""The webhook trigger: posts the digest to a URL.

That is nearly always one request. But a receiver may refuse a digest for what one ping holds, and would refuse it at
every retry. So a refused digest is posted in halves, and a ping that is refused alone is posted clipped. Each part
that is taken is acknowledged at once, so that no ping keeps back another.
"""

from dataclasses import replace
from hashlib import sha256
from http import HTTPStatus

import msgspec
from pydantic import Field

from wakeline import defaults
from wakeline.clock import uptime
from wakeline.digests import chat, prompt, push, rewriting, select
from wakeline.digests.markup import inert_prompt
from wakeline.settings import AgentSettings, Settings
from wakeline.store import queues, tokens
from wakeline.timestamps import ms
from wakeline.wakes.triggers import webhook_request
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, TriggerSettings
from wakeline_contracts.digest import Digest, QueuedPing

_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
_MOST_REFUSALS = 40  # in one episode, since a receiver may refuse everything
_CLIPPED_TO = (8_000, 1_000, 200)  # characters in each text
_LARGE_BODY = 64_000
_ATTEMPTS_WHOLE = 2
_ROOM_FOR_A_PERSON = push.Room(30_000)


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
        """Post the digest's JSON, with its text under `text`."""
        return _Delivery(self._settings, episode).run()


class _Delivery:
    """One episode's requests."""

    def __init__(self, settings: WebhookSettings, episode: RunningEpisode) -> None:
        self._settings = settings
        self._episode = episode
        self._began = uptime()
        self._is_for_operator = episode.digest.agent == episode.swarm.operator
        self._refusals = 0

    def run(self) -> EpisodeResult:
        episode = self._episode
        # The operator's text may be cut short, and then it points to the log.
        episode.log.write("prompt", chat.whole(episode.digest) if self._is_for_operator else episode.digest_text())
        outcome = EpisodeResult("succeeded")
        parts = [episode.digest]
        while parts:
            part = parts.pop(0)
            result, is_refused = self._post(part)
            if is_refused and len(part.pings) == 1:
                result, is_refused = self._post_clipped(part, result)

            if result.ending == "succeeded":
                self._acknowledge(part)
            elif not is_refused or self._refusals >= _MOST_REFUSALS:
                return result
            elif len(part.pings) > 1:
                middle = len(part.pings) // 2
                parts[:0] = [_part_of(part, part.pings[:middle]), _part_of(part, part.pings[middle:])]
            else:
                outcome = result  # this ping stays queued, and the others go on
            if parts and (episode.stop_request or episode.lease.in_doubt):
                return EpisodeResult("stopped", episode.stop_request or "Its lease could not be renewed.")
        return outcome

    def _post_clipped(self, part: Digest, refusal: EpisodeResult) -> tuple[EpisodeResult, bool]:
        result, is_refused, last_tried = refusal, True, part
        for longest in _CLIPPED_TO:
            shorter = rewriting.clipped(part, longest)
            if is_refused and shorter.model_dump() != last_tried.model_dump():
                result, is_refused = self._post(shorter, is_clipped=True)
                last_tried = shorter
        if result.ending == "succeeded" and not self._is_for_operator:  # the prompt in the log is cut short too
            self._episode.log.write("prompt", f"\nThis was posted clipped.\n{chat.whole(part)}")
        return result, is_refused

    def _post(self, part: Digest, *, is_clipped: bool = False) -> tuple[EpisodeResult, bool]:
        """Return the result, and whether the receiver seems to refuse what the request holds."""
        episode = self._episode
        payload = part.model_dump(mode="json") | {"text": self._text(part)}
        if is_clipped:
            payload["clipped"] = f"This is cut short. {push.how_to_read_all(episode.claim.token)}"
            payload["text"] += f"\n{payload['clipped']}\n"
        body = msgspec.json.encode(payload)
        secret = self._settings.webhook_secret or tokens.webhook_secret(episode.swarm.store)
        headers = webhook_request.signed_headers(secret, self._webhook_id(part), body)
        result, status, retry_after = webhook_request.post(
            self._settings.webhook, body, headers, self._settings.timeout
        )
        if retry_after:  # counted from the claim, since the worker goes by Redis's clock
            resets_at = episode.claim.started_at + ms(uptime() - self._began + retry_after)
            result = replace(result, limit_resets_at=resets_at)

        # Some servers meet a body that is too large with a 500, or hang up. Only its repeating tells that from a blip.
        has_choked = result.ending == "failed" and status in (None, HTTPStatus.INTERNAL_SERVER_ERROR)
        keeps_choking = has_choked and not result.timed_out and part.attempt > _ATTEMPTS_WHOLE
        is_refused = status in _REFUSALS or (keeps_choking and len(body) > _LARGE_BODY)
        if is_refused:
            self._refusals += 1
        return result, is_refused

    def _text(self, part: Digest) -> str:
        if not self._is_for_operator:
            return inert_prompt(prompt.render(part))
        console_url = self._episode.swarm.settings.console_url
        return push.compose(part, console_url, _ROOM_FOR_A_PERSON, self._episode.claim.token).text + "\n"

    def _acknowledge(self, part: Digest) -> None:
        """The episode acknowledges all its pings or none, and a later part may still fail."""
        episode = self._episode
        if len(part.pings) < len(episode.digest.pings):
            ping_ids = [ping.id for ping in part.pings]
            episode.outwait(episode.log.send_rest)  # first, since it may be the only other copy
            episode.outwait(lambda: queues.acknowledge(episode.swarm.store, episode.agent, ping_ids))

    def _webhook_id(self, part: Digest) -> str:
        """The same pings give the same id."""
        identity = " ".join([self._episode.swarm.store.keys.swarm, part.agent, *(ping.id for ping in part.pings)])
        return f"msg_{sha256(identity.encode()).hexdigest()[:32]}"


def _part_of(digest: Digest, pings: list[QueuedPing]) -> Digest:
    task_ids = {ping.task.id for ping in pings if ping.task}
    briefs = {task_id: brief for task_id, brief in digest.briefs.items() if task_id in task_ids}
    return digest.model_copy(update={"pings": pings, "briefs": briefs})
