"""The notification trigger: Slack, ntfy, e-mail and the other services that Apprise knows.

Apprise is slow to import and many hosts never need it, so it is imported where it is used.
"""

from pydantic import Field

from wakeline import defaults
from wakeline.digests import chat
from wakeline.settings import AgentSettings, Settings
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, TriggerSettings


class NotifySettings(TriggerSettings):
    """The services' Apprise URLs, and how long to wait for each."""

    notify: list[str] = Field(repr=False)
    timeout: float = defaults.NOTIFY_TIMEOUT


class NotifyTrigger:
    """Sends the digest to a person, through every service that is listed."""

    digest_chars = 6_000  # it is read on a phone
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
        title = chat.title(episode.digest)
        body = chat.render(episode.digest, episode.swarm.settings.console_url)
        episode.log.write("prompt", body)
        failed = self._send(title, body)
        if not failed:
            return EpisodeResult("succeeded")
        error = f"{' and '.join(failed)} did not take the notification."
        if len(failed) < len(self._settings.notify):
            return EpisodeResult("succeeded", error)
        return EpisodeResult("failed", error)

    def _send(self, title: str, body: str) -> list[str]:
        """Return the names of the services that did not take it."""
        import apprise

        failed = []
        for url in self._settings.notify:
            service = apprise.Apprise.instantiate(url)
            if not service:
                continue  # `problem` has ruled this out
            service.overflow_mode = apprise.OverflowMode.SPLIT  # a long text goes in parts, so that none is cut off
            taken = apprise.Apprise(service).notify(
                body, title, body_format=apprise.NotifyFormat.TEXT, timeout=self._settings.timeout
            )
            if not taken:
                failed.append(str(service.service_name))
        return failed
