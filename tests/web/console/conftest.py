from contextlib import ExitStack
from secrets import token_hex

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.console.desk import CHROMIUM, Desk
from wakeline.client.swarm import Swarm
from wakeline.settings import Settings
from wakeline.web.console import actions

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")  # Playwright's event loop would get in the way of other modules' own
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def make_desk(browser, server, monkeypatch):
    monkeypatch.setattr(actions, "_RECEIPT_WAIT", 30)  # or a busy machine would make an action say "Queued"
    desks = []
    with ExitStack() as stack:

        def make(settings=None, **options):
            keys = {"redis_url": server.url, "swarm": token_hex(6)} | (settings or {})
            desks.append(stack.enter_context(Desk(browser, Swarm.open(Settings.model_validate(keys)), **options)))
            return desks[-1]

        yield make
    assert [error for desk in desks for error in desk.errors] == []


@pytest.fixture
def desk(make_desk):
    return make_desk()


@pytest.fixture
def page(desk):
    return desk.page
