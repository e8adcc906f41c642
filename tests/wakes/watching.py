"""Ways to watch episodes from outside."""

from contextlib import suppress

import psutil

from tests.processes import until
from wakeline.store import leases

# Logs its digest's size, then runs until the test lets it go.
HELD = """
    digest = json.load(open(os.environ["WAKELINE_DIGEST"]))
    print(os.getpid(), len(digest["pings"]), digest["attempt"], file=open("log", "a"), flush=True)
    while not os.path.exists("go"):
        time.sleep(0.01)
"""


def episodes(live, count=1, agent="@builder"):
    """Wait for that many to be recorded, and return them oldest first."""
    until(lambda: len(leases.episodes(live.store, [agent], 50)[0]) >= count)
    return leases.episodes(live.store, [agent], 50)[0][::-1]


def started(folder, count):
    log = folder / "log"
    until(lambda: log.exists() and log.read_text().count("\n") >= count)
    return [tuple(map(int, line.split())) for line in log.read_text().splitlines()]


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True
