import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from wakeline.wakes.host import lanes

QUICK = {"settle": 0, "retries": [0.05], "lease": 2}


@pytest.fixture
def script(tmp_path):
    """Turns Python source into a command."""

    def write(source):
        path = tmp_path / f"agent{len(list(tmp_path.glob('agent*.py')))}.py"
        path.write_text("import json, os, subprocess, sys, time\n" + textwrap.dedent(source))
        return [sys.executable, "-S", str(path)]

    return write


@pytest.fixture
def hosted(make_live):
    """Makes a live swarm with its triggers running in this process."""
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:

        def make(timing=None, concurrency=8, **agents):
            everyone = {"lead": {}, "builder": {}} | agents
            live = make_live(
                agents=everyone, timing=QUICK | (timing or {}), concurrency=concurrency, console_url="http://console"
            )
            for lane in lanes(live, live.settings.triggers()).values():
                pool.submit(lane.run, stop)
            return live

        yield make
        stop.set()
