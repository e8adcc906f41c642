"""Gives a project its private home, when it first runs."""

from collections.abc import Callable
from typing import NamedTuple

from wakeline import projects
from wakeline.settings import Settings


class Claimed(NamedTuple):
    settings: Settings
    news: list[str]  # for the user


def claim_home(load: Callable[[], Settings]) -> Claimed:
    """Load the settings, and make their home the project's. Raises UsageError if it is another project's."""
    settings = load()
    while (project := settings.project) and not settings.redis_url:
        home = settings.home
        with projects.locked(home):
            settings = load()
            if settings.home == home:  # or another project was quicker, and this one gets a home of its own
                is_new = projects.claim(home, settings.swarm, project)
                return Claimed(settings, _news(settings) if is_new else [])
    return Claimed(settings, [])


def _news(settings: Settings) -> list[str]:
    if settings.home == projects.default_home():
        return [f"This project has adopted the default home, {settings.home}, and any data in it."]
    return [f"This project has a home of its own: {settings.home}", *projects.reclaim_hints()]
