"""The notification trigger: Slack, ntfy, e-mail and the other services that Apprise knows.

Apprise is slow to import and many hosts never need it, so it is imported where it is used.
"""

import logging
import re
import sys
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pydantic import Field

from wakeline import defaults
from wakeline.digests import chat, push
from wakeline.digests.push import Push, Room
from wakeline.masking import MASK
from wakeline.settings import AgentSettings, Settings
from wakeline.text import one_line
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, TriggerSettings

if TYPE_CHECKING:
    from apprise import NotifyBase

_ROOM_ON_A_PHONE = 6_000
_ROOM_WITH_OVERFLOW = 16_000  # a few parts, and not so many that the next block waits behind them
_SMALL_ROOM = Room(600)
_LONGEST_CAUSE = 300
_ASKS_FOR_MORE = re.compile(r"[?&]overflow=(?:split|attach|upstream)\b", re.IGNORECASE)
_MAY_BE_TOO_LONG = re.compile(r"\b(?:400|413|422)\b")  # Apprise gives the status only in its words


class NotifySettings(TriggerSettings):
    """The services' Apprise URLs, and how long to wait for each."""

    notify: list[str] = Field(repr=False)
    timeout: float = defaults.NOTIFY_TIMEOUT


class NotifyTrigger:
    """Sends the digest to a person, as one push through every service that is listed."""

    digest_chars = sys.maxsize  # a push sums up what it has no room for, so a flood need not take many
    answers_for_tasks = False

    def __init__(self, agent: AgentSettings) -> None:
        self._settings = NotifySettings.of(agent)

    def problem(self, rehearse_as: Settings | None = None) -> str | None:
        """Say which URL Apprise does not know. It is named by its place, since the URL itself is a secret."""
        import apprise

        for number, url in enumerate(self._settings.notify, start=1):
            if not apprise.Apprise.instantiate(url):
                return f"Entry {number} of `notify` is not a URL that Apprise knows."
        return None

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        """Notify each service. It succeeds if any takes the message: a retry would repeat it on those that did."""
        if problem := self.problem():
            return EpisodeResult("cannot-start", problem)
        episode.log.write("prompt", chat.whole(episode.digest))
        errors = [error for url in self._settings.notify if (error := self._notify(url, episode))]
        if len(errors) < len(self._settings.notify):
            return EpisodeResult("succeeded", " ".join(errors))
        return EpisodeResult("failed", " ".join(errors))

    def _notify(self, url: str, episode: RunningEpisode) -> str | None:
        """Return why the service did not take the push, if it did not."""
        import apprise

        service = apprise.Apprise.instantiate(url)
        assert service  # `problem` has checked it

        def fitted_to(room: Room) -> Push:
            return push.compose(episode.digest, episode.swarm.settings.console_url, room, episode.claim.token)

        full = fitted_to(_room_of(service, url))
        cause = self._send(service, full)
        # A server may take less than Apprise believes, and one long ping must not stop the queue.
        if cause and _MAY_BE_TOO_LONG.search(cause) and not _SMALL_ROOM.holds(full.text):
            cause = self._send(service, fitted_to(_SMALL_ROOM))
        if cause is None:
            return None
        cause = one_line(_without_secrets(cause, url), _LONGEST_CAUSE)
        return f"{service.service_name} did not take the notification: {cause}"

    def _send(self, service: "NotifyBase", message: Push) -> str | None:
        """Return the cause of a failure in Apprise's words, which may hold parts of the URL."""
        import apprise

        with apprise.Apprise(service).notify(
            message.body,
            message.title,
            body_format=apprise.NotifyFormat.TEXT,
            timeout=self._settings.timeout,
            log_level=logging.WARNING,
        ) as result:
            if result:
                return None
            if result.timeout_count:
                return "It did not answer in time."
            return " ".join(dict.fromkeys(entry.message for entry in result.logs())) or "It gave no cause."


def _room_of(service: "NotifyBase", url: str) -> Room:
    # Only the user's choice counts. By default ntfy would turn a long push into a file, which hides the question.
    if _ASKS_FOR_MORE.search(url):
        return Room(_ROOM_WITH_OVERFLOW)
    # Apprise adds to the text, when it escapes it and when it joins the title to it.
    size = min(service.body_maxlen * 9 // 10, _ROOM_ON_A_PHONE) or _ROOM_ON_A_PHONE
    return Room(size, service.body_max_line_count)


def _without_secrets(text: str, url: str) -> str:
    """Mask every part of the URL but its scheme. Which part is the secret differs by service: for ntfy, the topic."""
    _scheme, _, rest = url.partition("://")
    rest = re.sub(r"[?&][^=&]*=", "/", rest)  # the names of its options are no secret
    parts = {part for spelling in (rest, unquote(rest)) for part in re.split(r"[/:@#,;+\s\[\]\\]", spelling) if part}
    for part in sorted(parts, key=len, reverse=True):
        pattern = re.escape(part)
        if len(part) < 8:  # it may also be a piece of an ordinary word
            pattern = rf"(?<!\w){pattern}(?!\w)"
        text = re.sub(pattern, MASK, text, flags=re.IGNORECASE)
    return text
