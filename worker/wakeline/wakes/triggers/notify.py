"""The notification trigger: Slack, ntfy, e-mail and the other services that Apprise knows."""

import apprise

from wakeline.digests import chat
from wakeline.wakes.run import Result, Run

_TIMEOUT = 60.0


def problem_with(urls: list[str]) -> str | None:
    for number, url in enumerate(urls, start=1):
        if not apprise.Apprise.instantiate(url):
            return f"Entry {number} of `notify` is not a URL that Apprise knows."  # the URL itself is a secret
    return None


def notify(run: Run, urls: list[str]) -> Result:
    """It succeeds if any service takes it: trying again would repeat it on those that did."""
    if problem := problem_with(urls):
        return Result("cannot-start", problem)
    title, body, failed = chat.title(run.digest), chat.render(run), []
    for service in filter(None, map(apprise.Apprise.instantiate, urls)):
        service.overflow_mode = apprise.OverflowMode.SPLIT
        timeout = run.trigger.timeout or _TIMEOUT
        if not apprise.Apprise(service).notify(body, title, body_format=apprise.NotifyFormat.TEXT, timeout=timeout):
            failed.append(str(service.service_name))
    error = f"{' and '.join(failed)} did not take the notification." if failed else ""
    return Result("failed" if len(failed) == len(urls) else "succeeded", error)
