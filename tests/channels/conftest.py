import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.channels.telegram_stand_in import Person, Telegram
from tests.processes import until
from wakeline import Operator
from wakeline.channels import connecting
from wakeline.wakes.host import Host

ANA, BO = Person(11, "Ana"), Person(22, "Bo")


class Hosts:
    """Trigger hosts of one live swarm, which a test starts and stops."""

    def __init__(self, live, pool):
        self.live, self.operator, self._pool, self._running = live, Operator(swarm=live), pool, []

    def start(self):
        stop = threading.Event()
        self._running.append((stop, self._pool.submit(Host(self.live, self.live.settings.triggers()).run, stop)))

    def stop_first(self):
        stop, ended = self._running.pop(0)
        stop.set()
        ended.result()

    def stop_all(self):
        while self._running:
            self.stop_first()

    def problem(self):
        return self.operator.channels.list()[0].problem


@pytest.fixture
def make_hosts(make_live):
    made = []
    with ThreadPoolExecutor() as pool:

        def make(timing=None, **agents):
            everyone = {"lead": {}, "builder": {}} | agents
            live = make_live(agents=everyone, timing={"settle": 0} | (timing or {}), console_url="http://console")
            made.append(Hosts(live, pool))
            return made[-1]

        yield make
        for hosts in made:
            hosts.stop_all()


@pytest.fixture
def telegram():
    with Telegram() as service:
        yield service


def pair(swarm, telegram, person):
    telegram.say(person, f"/start {urlsplit(connecting.pairing_link(swarm)).query.removeprefix('start=')}")
    until(lambda: telegram.messages(person))


@pytest.fixture
def paired(make_hosts, telegram):
    """Makes a running swarm whose bot Ana has paired with."""

    def make(**keys):
        hosts = make_hosts(**keys)
        connecting.connect_telegram(hosts.live, telegram.token, telegram.url)
        hosts.start()
        pair(hosts.live, telegram, ANA)
        return hosts

    return make


def shown(telegram, words, person=ANA):
    """Wait for a message that has these words, and return the latest."""
    return until(lambda: [message for message in telegram.messages(person) if words in message.text])[-1]
