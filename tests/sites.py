import socket
import threading

import httpx
import pytest

from wakeline import Operator
from wakeline.web.app import serve


class Site:
    def __init__(self, live, url):
        self.live, self.url = live, url

    def token(self, agent):
        return Operator(swarm=self.live).tokens.create(agent).token

    def caller(self, agent=None):
        headers = {"Authorization": f"Bearer {self.token(agent)}"} if agent else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=30)


@pytest.fixture
def make_site(make_live):
    stop, threads = threading.Event(), []

    def make(**keys):
        live, listener = make_live(**keys), socket.create_server(("127.0.0.1", 0))
        threads.append(threading.Thread(target=serve, args=(live, listener, stop)))
        threads[-1].start()
        return Site(live, f"http://127.0.0.1:{listener.getsockname()[1]}")

    yield make
    stop.set()
    for thread in threads:
        thread.join()


@pytest.fixture
def site(make_site):
    return make_site()
