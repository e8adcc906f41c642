"""An operator's desk: a swarm whose worker can be stopped, its server, and a browser that is signed in."""

import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager

from tests.processes import until
from wakeline import Client, Operator
from wakeline.engine.worker import Worker
from wakeline.store import meta
from wakeline.web.app import serve

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PHONE = {"width": 375, "height": 720}
LAPTOP = {"width": 1100, "height": 800}


@contextmanager
def in_a_thread(run, *arguments):
    stop = threading.Event()
    thread = threading.Thread(target=run, args=(*arguments, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Desk(ExitStack):
    def __init__(self, browser, swarm, listener=None, **browser_options):
        super().__init__()
        self.swarm, self.operator = swarm, Operator(swarm=swarm, wait=30)
        self.errors = []
        self._worker = self.enter_context(ExitStack())
        self.start_worker()
        listener = listener or socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.enter_context(in_a_thread(serve, swarm, listener))
        options = {"base_url": self.url, "viewport": LAPTOP} | browser_options
        self.browser = self.enter_context(browser.new_context(**options))
        self.token = self.operator.tokens.create("@operator")
        self.page = self.open(f"/login?token={self.token.token}")

    def open(self, path="/"):
        """In a new tab."""
        page = self.browser.new_page()
        page.on("pageerror", self.errors.append)
        page.goto(path)
        return page

    def start_worker(self):
        worker = Worker(self.swarm.store, self.swarm.settings.policy(), quiet=True)
        worker.prepare()
        self._worker.enter_context(in_a_thread(worker.run))
        until(self.operator.stats.worker_alive)

    def stop_worker(self):
        self._worker.close()
        meta.move_clock(self.swarm.store, 60_000)  # so that its last sign of life is old

    def send(self, *envelopes):
        return Client(swarm=self.swarm, wait=30).send_many(envelopes)

    def settle(self):
        until(lambda: not self.operator.stats.pulse().backlog)


def card(page, words):
    return page.locator("main > .card", has_text=words)


def press(part, name):
    part.get_by_role("button", name=name, exact=True).click()


def is_refresh(request):
    return request.headers.get("x-console") == "refresh"


def refreshed(page):
    """Wait until the page has shown all that is true by now. One refresh starts only when the last is shown."""
    for _ in range(2):
        with page.expect_request(is_refresh):
            pass


def freeze(page):
    """The page stops hearing of changes, as if it had not yet refreshed."""
    page.route("**", lambda route: route.abort() if is_refresh(route.request) else route.fallback())


def hold_back(page, path):
    """A slow network: forms sent to `path` wait in the list until the test lets them go on."""
    held = []
    page.route(f"**{path}", lambda route: held.append(route))
    return held
