"""The swarm behind `wakeline demo`: the real worker and the real `acp` trigger, on throwaway data."""

import logging
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wakeline import logs
from wakeline.client.swarm import Swarm
from wakeline.engine.worker import Worker
from wakeline.rules.policy import Timing
from wakeline.runtime.private_redis import PrivateServer
from wakeline.settings import AgentSettings, Settings
from wakeline.wakes.host import Host


@contextmanager
def throwaway_swarm(*, real_redis: bool) -> Iterator[Swarm]:
    """Run a swarm of two scripted agents, @builder and @reviewer, on a private Redis or on fakeredis."""
    logs.configure(logging.ERROR)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wakeline-")))
        agents = {name: _scripted_agent(home / name) for name in ("builder", "reviewer")}
        settings = Settings(home=home, agents=agents, timing=Timing(settle=0))
        if real_redis:
            stack.enter_context(PrivateServer(home))
            swarm = Swarm.open(settings)
        else:
            from wakeline.testing import fake_store  # slow to import

            swarm = Swarm(fake_store(), settings)
        stop = threading.Event()
        for service in (Worker(swarm.store, settings.policy()).run, Host(swarm, settings.triggers()).run):
            thread = threading.Thread(target=service, args=(stop,), daemon=True)
            thread.start()
            stack.callback(thread.join, 0.3)  # a blocking read on fakeredis cannot be interrupted
        stack.callback(stop.set)  # added last, so that it runs before the joins
        yield swarm


def _scripted_agent(folder: Path) -> AgentSettings:
    folder.mkdir()
    return AgentSettings(acp=[sys.executable, "-P", "-m", "wakeline.runtime.demo_agent"], cwd=folder)
