"""What the listeners' own notes say about a fault run's episodes."""

import json
from collections import Counter

from tests.faults import state

INSTANT = 0.5
"""Seconds after a thaw in which a command may run, before its watchdog has been scheduled."""


def overlaps(folder, thaws):
    """Name each episode that made progress after a later one of its agent had."""
    seen, latest, found = set(), {}, set()
    for line in filter(None, (folder / "progress.log").read_text().splitlines()):
        agent, episode, at = state.by_first_name(line).split()
        if episode not in seen:
            seen.add(episode)
            latest[agent] = episode
        # A time from before a freeze may be written just after it.
        elif episode != latest[agent] and not any(-3.5 < float(at) - thaw < INSTANT for thaw in thaws):
            found.add(f"episode {episode} of {agent} went on beside a later one")
    return sorted(found)


def misdelivered_reports(folder, redis):
    pings = (json.loads(fields[b"ping"]) for fields in state.entries(redis, state.PREFIX + "wake:@sink"))
    arrived = Counter(ping["body"].split()[-1] for ping in pings if ping["body"].startswith("Report of"))
    written = (folder / "reported.log").read_text().split()
    return [
        f"the outbox of {name} arrived {arrived[name]} times" for name in {*written, *arrived} if arrived[name] != 1
    ]
