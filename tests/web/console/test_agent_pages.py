from playwright.sync_api import expect

from tests.episodes import claim, urgent
from tests.processes import until
from tests.web.console.desk import card, press
from wakeline.store import episode_logs
from wakeline.store.episode_logs import Piece


def test_a_running_agent_shows_its_live_log_and_that_it_is_paused(desk, page):
    desk.send(urgent())
    held = until(lambda: claim(desk.swarm, length=600_000))
    page.goto("/agent?name=builder")
    expect(page.get_by_role("heading", name="Live log")).to_be_visible()
    for place, words in enumerate(("Reading the brief.", "Running the tests.")):
        episode_logs.append(desk.swarm.store, held.token, place, [Piece("stdout", words.encode())], 600_000, 10**6)
        expect(page.get_by_label("The end of the log")).to_contain_text(words)

    press(page, "Pause")
    expect(page.locator("#agent h3 .tag")).to_have_text(["running", "paused"])
    expect(page.locator("[aria-busy]")).to_have_count(0)
    press(page, "Stop")
    expect(page.get_by_text("told its episode to stop")).to_be_visible()
    page.goto("/")
    expect(card(page, "@builder").get_by_role("button", name="Resume")).to_be_enabled()


def test_resume_all_undoes_only_pause_all(desk, page):
    desk.send(urgent(), urgent(to="@qa"))
    page.goto("/agents")
    press(card(page, "@qa"), "Pause")
    expect(card(page, "@qa").locator(".tag")).to_have_text("paused")
    press(page, "Pause all")
    expect(card(page, "@builder").locator(".tag")).to_have_text("paused")
    press(page, "Resume all")
    expect(card(page, "@builder").locator(".tag")).to_have_text("due")
    expect(card(page, "@qa").locator(".tag")).to_have_text("paused")
