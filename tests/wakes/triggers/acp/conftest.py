import json
import sys
from pathlib import Path

import pytest

from tests.processes import until
from tests.wakes.watching import episodes
from wakeline import Operator

AGENT = [sys.executable, "-S", str(Path(__file__).with_name("agent.py"))]


class Builder:
    """@builder as an ACP agent in a live swarm, and what it has seen."""

    def __init__(self, live, folder):
        self.live, self.folder = live, folder
        self.operator = Operator(swarm=live)

    def plan(self, *turns):
        (self.folder / "plan.json").write_text(json.dumps(turns))

    def seen(self, key):
        log = self.folder / "seen.jsonl"
        events = map(json.loads, log.read_text().split("\n")[:-1]) if log.exists() else ()
        return [event[key] for event in events if key in event]

    def methods(self):
        return [message["method"] for message in self.seen("received") if "method" in message]

    def episodes(self, count=1):
        return episodes(self.live, count)

    def approval(self):
        return until(self.operator.approvals.list)[-1]


@pytest.fixture
def acp(hosted, tmp_path):
    def make(*turns, timing=None, arguments=(), keys=None, **more):
        builder = {"acp": [*AGENT, *arguments], "cwd": tmp_path} | (keys or {})
        made = Builder(hosted(timing, builder=builder, **more), tmp_path)
        made.plan(*turns)
        return made

    return make
