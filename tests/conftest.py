import os
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from secrets import token_hex

import pytest
import structlog
from hypothesis import HealthCheck, settings

from tests.processes import Server
from wakeline.client.swarm import Swarm
from wakeline.engine.worker import Worker
from wakeline.settings import Settings
from wakeline.store import Store
from wakeline.testing import TestSwarm, fake_store

pytest_plugins = ["tests.a2a_agents", "tests.hosts", "tests.sites"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    state = tempfile.mkdtemp()  # pytest's own folders are too long for a socket
    monkeypatch.setenv("XDG_STATE_HOME", state)
    for name in [name for name in os.environ if name.startswith("WAKELINE_")]:
        monkeypatch.delenv(name)
    yield
    structlog.reset_defaults()
    shutil.rmtree(state, ignore_errors=True)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("redis")) as started:
        yield started


@pytest.fixture
def own_server(tmp_path):
    """For tests that kill, fill or reconfigure it."""
    with Server(tmp_path / "redis", appendonly="yes", appendfsync="always") as started:
        yield started


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are too long for a socket
        yield Path(folder, "home")


@pytest.fixture(params=["fakeredis", "redis"])
def make_swarm(request):
    """Makes swarms whose worker runs in the test's own thread, on a clock that the test moves."""
    stores = []

    def make(**keys):
        real = request.param == "redis"
        stores.append(Store.open(request.getfixturevalue("server").url, token_hex(6)) if real else fake_store())
        return TestSwarm(stores[-1], **keys)

    yield make
    for store in stores:
        store.close()


@pytest.fixture
def swarm(make_swarm):
    return make_swarm()


@pytest.fixture
def make_live(server):
    """Makes swarms on a real Redis, with a worker running in a thread."""
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:

        def make(**keys):
            live = Swarm.open(Settings.model_validate({"redis_url": server.url, "swarm": token_hex(6)} | keys))
            worker = Worker(live.store, live.settings.policy(), quiet=True)
            worker.prepare()
            pool.submit(worker.run, stop)
            return live

        yield make
        stop.set()


@pytest.fixture
def live(make_live):
    return make_live()
