import pytest
from playwright.sync_api import expect

from tests.talk import block, dead, kinds, mail, move
from tests.web.console.desk import PHONE
from tests.web.console.scene import fill
from wakeline.store import Store
from wakeline.testing import TestSwarm

SCRIPT = "<img src=x onerror='document.title=1'></textarea><script>document.title=1</script>"
IS_TOO_WIDE = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture
def full(server, make_desk, request):
    """A desk at a phone, and the address of every page."""
    name = f"scene_{id(request)}"
    paths = fill(TestSwarm(Store.open(server.url, name), swarm=name))
    return make_desk({"swarm": name}, viewport=PHONE, color_scheme="dark", bypass_csp=True), paths


def test_every_page_fits_a_phone_with_text_of_twice_the_size_and_names_its_controls(full):
    desk, paths = full
    page = desk.page
    for path in paths:
        assert page.goto(path).status == (404 if path == "/nowhere" else 200), path
        page.add_style_tag(content="html { font-size: 200% }")
        assert not page.evaluate(IS_TOO_WIDE), path
        unnamed = "all => all.filter(box => !box.ariaLabel && !box.labels.length).length"
        assert page.eval_on_selector_all("input:not([type=hidden]), textarea, select", unnamed) == 0, path


def test_a_task_shows_its_result_and_cost_and_an_agent_its_cost_by_day(full):
    page = full[0].page
    page.goto("/task?id=lint")
    expect(page.locator("#result")).to_contain_text("All 14 are mended")
    page.goto("/task?id=billing")
    expect(page.locator("#facts")).to_contain_text("0.41 USD")
    page.goto("/agent?name=builder")
    expect(page.locator("#cost tbody tr")).to_contain_text("0.41 USD")


def test_a_question_is_answered_with_the_keyboard_alone(desk, page):
    desk.send(block(blocker={"options": ["eu-west", "us-east"]}))
    option = page.get_by_role("button", name="us-east")
    expect(option).to_be_visible()
    for _ in range(10):
        if not option.evaluate("button => button === document.activeElement"):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Woke @builder.")).to_be_visible()
    assert kinds(desk.swarm, "@builder") == ["resumed"]


def test_agents_text_is_text_on_every_page_and_only_web_links_are_links(make_desk):
    desk = make_desk(viewport=PHONE)
    page = desk.page
    odd = {"summary": SCRIPT + "x" * 300, "artifactLink": "javascript:alert(1)", "waitingOn": [SCRIPT]}
    desk.send(
        block(SCRIPT, blocker=odd | {"options": [SCRIPT]}, body=f"`{SCRIPT}`"),
        block("8", blocker={"artifactLink": "https://example.com/log"}),
        move("@builder", "stuck", body=SCRIPT),
        mail(to="@operator", body=SCRIPT),
    )
    for path in (
        "/tasks",
        f"/task?id={SCRIPT}",
        f"/task?id=no{SCRIPT}",
        f"/entry?id={SCRIPT}",
        f"/mail?id={desk.operator.mail.list().mail[0].id}",
        "/dead",
        f"/letter?id={dead(desk.swarm)[0]['id'].decode()}",
        "/agent?name=operator",
        "/",
    ):
        page.goto(path)
        assert "<img src=x" in page.locator("main").text_content(), path
        assert page.locator("main img, main script, a[href^='javascript']").count() == 0, path
        assert not page.evaluate(IS_TOO_WIDE), path
    expect(page.locator("a[href='https://example.com/log']")).to_be_visible()
    page.get_by_role("button", name=SCRIPT).click()
    expect(page.get_by_text("Woke @builder.")).to_be_visible()
