"""What a client does differently when it is part of an episode, and speaks to that episode's swarm."""

import os
from contextlib import suppress
from pathlib import Path

from wakeline import episode_mark, settings
from wakeline.errors import UsageError
from wakeline.masking import Mask
from wakeline.settings import Settings


def is_own_swarm(given: Settings) -> bool:
    """Whether this process is part of an episode, and the settings lead to that episode's swarm."""
    own = (os.environ.get("WAKELINE_SWARM"), os.environ.get("WAKELINE_REDIS_URL"))
    return episode_mark.own_agent() is not None and (given.swarm, given.redis_url) == own


def mask(given: Settings) -> Mask:
    """The agent may be quoting its environment, or its host's wakeline.toml."""
    with suppress(UsageError):
        return settings.load(os.environ.get("WAKELINE_HOST_CONFIG")).mask()
    return given.mask()


def keep_for_host(envelopes: list[bytes]) -> bool:
    """Add envelopes that Redis did not take to the outbox, which outlasts any outage. Returns whether that worked."""
    with suppress(OSError, KeyError), _kept_file().open("ab") as kept:
        kept.writelines(b" ".join(raw.splitlines()) + b"\n" for raw in envelopes)
        return True
    return False


def kept() -> list[bytes]:
    """Return those envelopes. They must go ahead of any later one."""
    with suppress(OSError, KeyError):
        return _kept_file().read_bytes().splitlines()
    return []


def forget_kept() -> None:
    with suppress(OSError):  # their ids make it safe to send them twice
        _kept_file().unlink()


def _kept_file() -> Path:
    return Path(os.environ["WAKELINE_OUTBOX"]).with_name("outbox-unsent.jsonl")
