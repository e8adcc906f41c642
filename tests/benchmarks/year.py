"""Whether Redis and the disk stop growing."""

from contextlib import redirect_stdout
from io import StringIO

from tests.benchmarks.rig import Row
from tests.engine.year import BusySwarm
from tests.processes import until

_AGENTS_A_DAY = 10


def year(server):
    home = server.folder / "year"
    busy = BusySwarm(server, home, _AGENTS_A_DAY)
    for day in range(1, 366):
        with redirect_stdout(StringIO()):  # each episode logs a line
            busy.live_a_day()
        if day in (30, 60, 180, 365):
            memory = server.redis.info("memory")["used_memory"] / 1e6
            disk = (_rewritten_size(server) + sum(path.lstat().st_size for path in home.rglob("*"))) / 1e6
            stored = f"{busy.census().total():,} things stored, {memory:.1f} MB of memory, {disk:.2f} MB of disk"
            yield Row(f"Day {day} of a year with {_AGENTS_A_DAY} new agents a day", stored)


def _rewritten_size(server):
    """Between two rewrites the append-only file grows to a limit that the server's settings give."""
    server.redis.bgrewriteaof()
    until(lambda: not any(server.redis.info()[f"aof_rewrite_{stage}"] for stage in ("in_progress", "scheduled")))
    return server.redis.info()["aof_current_size"]
