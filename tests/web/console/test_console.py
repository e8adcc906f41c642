import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.talk import assign, block, dead, kinds, mail, move, pings
from wakeline import Client, Operator

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
SCRIPT = "<img src=x onerror='document.title=1'></textarea><script>document.title=1</script>"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.url, viewport={"width": 375, "height": 720}) as context:
        page = context.new_page()
        page.goto(f"/login?token={site.token('@operator')}")
        yield page


def send(site, *envelopes):
    Client(swarm=site.live).send_many(envelopes)


def test_a_block_appears_by_itself_and_typing_survives_until_it_is_answered(site, page):
    expect(page.get_by_text("Nothing is blocked.")).to_be_visible()
    assert "token" not in page.url
    send(site, block())
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    send(site, block("8", "@qa"))
    expect(page.get_by_label("Answer @qa")).to_be_visible()
    page.get_by_role("button", name="Answer").first.click()
    expect(page.get_by_text("Answered. Woke @builder.")).to_be_visible()
    assert [(ping["kind"], ping["body"]) for ping in pings(site.live, "@builder")] == [("resumed", "Use eu-west.")]


def test_an_answer_typed_for_an_old_question_leaves_the_new_one_open(site, page):
    send(site, block())
    page.get_by_label("Answer @builder").fill("Yes.")
    send(site, block(blocker={"requestedInput": "May I delete the database?"}))
    page.locator("article.gone").get_by_role("button", name="Answer").click()
    expect(page.get_by_text("joined by a newer one")).to_be_visible()
    assert kinds(site.live, "@operator") == ["blocked"]


def test_agents_text_is_text_on_every_page_and_only_web_links_are_links(site, page):
    hostile = {"summary": SCRIPT + "x" * 300, "artifactLink": "javascript:alert(1)", "waitingOn": [SCRIPT]}
    send(site, block(SCRIPT, blocker=hostile), block("8", blocker={"artifactLink": "https://example.com/log"}))
    send(site, move("@builder", "stuck", body=SCRIPT))
    for path in (
        "/",
        f"/task?id={SCRIPT}",
        "/dead",
        f"/letter?id={dead(site.live)[0]['id'].decode()}",
        "/agent?name=operator",
    ):
        page.goto(path)
        assert "<script>" in page.locator("main").text_content()
        assert page.locator("main img, main script, a[href^='javascript']").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.goto("/")
    expect(page.locator("a[href='https://example.com/log']")).to_be_visible()
    expect(page.get_by_role("heading", name="Deadlock")).to_be_visible()


def test_a_task_shows_its_timeline_and_what_it_waits_on(site, page):
    send(site, assign(), assign("8", "@qa"), block(blocker={"waitingOn": ["8"]}))
    page.goto("/task?id=7")
    expect(page.locator(".entry")).to_have_count(2)
    expect(page.locator(".graph rect")).to_have_count(2)


def test_a_dead_letter_is_edited_and_replayed_or_discarded(site, page):
    send(site, mail(to="@all"), b"?")
    page.goto("/dead")
    page.get_by_role("button", name="Discard").first.click()
    page.get_by_role("link", name="Edit and replay").click()
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("alert")).to_contain_text("Refused again")
    page.get_by_label("The envelope").fill(json.dumps(mail(to="@qa"), indent=2))
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_text("Replayed: delivered.")).to_be_visible()
    assert (kinds(site.live, "@qa"), dead(site.live)) == (["message"], [])


def test_an_agent_is_paused_and_resumed(site, page):
    send(site, mail())
    page.goto("/agents")
    card = page.locator("article", has_text="@builder")
    for button, standing in (("Pause", "paused"), ("Resume", "due")):
        card.get_by_role("button", name=button).click()
        expect(card.locator(".tag")).to_have_text(standing)


def test_a_link_from_a_notification_leads_through_sign_in_to_the_block(site, page):
    send(site, block())
    page.get_by_role("button", name="Sign out").click()
    page.goto("/task?id=7")
    for agent in ("@builder", "@operator"):
        page.get_by_label("Token").fill(site.token(agent))
        page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_label("Answer @builder")).to_be_visible()


def test_the_cookie_alone_changes_nothing_and_sign_in_redirects_only_within_the_site(site):
    caller = site.caller()
    reply = caller.get("/login", params={"token": site.token("@operator"), "next": "//example.com"})
    assert reply.headers["location"] == "/" and caller.get("/").status_code == 200
    for path in ("/pause", "/resume", "/answer", "/dead/discard", "/dead/replay", "/logout"):
        assert caller.post(path, data={"csrf": "guess", "task": "7", "letter": "1-1"}).status_code == 403
    assert caller.post("/v1/messages", json=mail(None)).status_code == 401
    assert Operator(swarm=site.live).stats.status().paused == []


def test_options_and_earlier_questions_show_and_typing_an_option_chooses_it(site, page):
    send(site, block(), block(blocker={"requestedInput": "Which account?", "options": [SCRIPT, "Theirs"]}))
    for path in ("/", "/task?id=7"):
        page.goto(path)
        expect(page.locator("article .options")).to_have_text(f"1. {SCRIPT}\n2. Theirs")
        expect(page.locator("article .earlier")).to_contain_text("Name the region.")
    page.get_by_label("Answer @builder").fill("theirs")
    page.get_by_role("button", name="Answer").click()
    expect(page.get_by_text("Chose Theirs")).to_be_visible()
    assert pings(site.live, "@builder")[-1]["choice"] == "Theirs"


def test_an_answer_that_comes_second_says_once_that_it_was_not_sent_and_who_was_first(site, page):
    send(site, block(to="@lead"))
    page.get_by_label("Answer @builder").fill("Use us-east.")
    send(site, move("@lead", "working", body="Use eu-west."))
    page.get_by_role("button", name="Answer").click()
    assert page.get_by_text("was answered by @lead").text_content().lower().count("not sent") == 1
    assert kinds(site.live, "@builder") == ["resumed"]


def test_an_answer_to_a_paused_agent_does_not_say_that_it_woke_it(site, page):
    Operator(swarm=site.live).agents.pause("@builder")
    send(site, block(), *[move("@qa", "blocked", task={"id": "8"})] * 2)
    expect(page.get_by_text("sent 2 times")).to_be_visible()
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    page.get_by_role("button", name="Answer").first.click()
    expect(page.get_by_text("Answered. Woke nobody. @builder has the ping, but is not woken yet.")).to_be_visible()
