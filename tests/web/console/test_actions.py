"""An action takes effect once, and says what is true: with two tabs, a slow network, no worker or no Redis."""

import pytest
from playwright.sync_api import expect

from tests.talk import assign, block, kinds, mail, move, pings
from tests.web.console.desk import card, freeze, hold_back, press, refreshed


def test_a_double_click_on_a_slow_network_sends_one_answer(desk, page):
    desk.send(block())
    held = hold_back(page, "/answer")
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    page.get_by_role("button", name="Answer").dblclick()
    press(page, "Answer")
    refreshed(page)
    (only,) = held
    only.continue_()
    expect(page.get_by_text("Woke @builder.")).to_be_visible()
    assert kinds(desk.swarm, "@builder") == ["resumed"]


def test_a_form_whose_reply_was_lost_can_be_sent_again_even_after_a_reload(desk, page):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.goto("/tasks")
    page.get_by_label("To which agent").fill("builder")
    page.get_by_label("The brief:").fill("Deploy billing.")
    page.route("**/assign", lose_the_reply, times=1)
    press(page, "Assign")
    expect(page.get_by_role("alert")).to_contain_text("safe to send it again")
    page.reload()
    press(page, "Assign")
    expect(page.get_by_text("already done")).to_be_visible()
    assert kinds(desk.swarm, "@builder") == ["assigned"]

    page.get_by_label("To which agent").fill("builder")
    page.get_by_label("The brief:").fill("Deploy billing.")
    press(page, "Assign")
    expect(page.get_by_text("Assigned task")).to_be_visible()
    assert kinds(desk.swarm, "@builder") == ["assigned", "assigned"]


@pytest.mark.parametrize(
    ("meanwhile", "said"),
    [
        (move("@lead", "working", body="Use us-east."), "answered by @lead"),
        (move("@lead", "submitted", task={"assignee": "@qa"}), "@lead"),
        (block(blocker={"requestedInput": "May I delete the database?"}), "newer"),
    ],
    ids=["answered", "handed over", "asked anew"],
)
def test_an_answer_that_comes_too_late_is_kept_and_not_sent_and_says_why(desk, page, meanwhile, said):
    desk.send(assign(), block())
    box = page.get_by_label("Answer @builder")
    box.fill("Use eu-west.")
    freeze(page)
    desk.send(meanwhile)
    press(card(page, "Name the region.").first, "Answer")
    expect(page.get_by_role("alert")).to_contain_text(said)
    assert page.get_by_role("alert").text_content().lower().count("not sent") == 1
    expect(box.first).to_have_value("Use eu-west.")
    assert all(ping.get("body") != "Use eu-west." for agent in ("@builder", "@qa") for ping in pings(desk.swarm, agent))


def test_a_retry_from_two_tabs_makes_one_task(desk, page):
    desk.send(assign(), move("@builder", "failed", task={"blocker": {"summary": "The disk is full."}}))
    other = desk.open()
    freeze(other)
    press(page, "Retry")
    expect(page.get_by_text("Retried task")).to_be_visible()
    press(other, "Retry")
    expect(other.get_by_role("alert")).to_contain_text("has just been retried")
    assert desk.operator.tasks.list(state="open").total == 1


def test_a_hand_over_that_was_typed_before_someone_elses_is_not_sent_until_it_is_pressed_again(desk, page):
    desk.send(assign())
    page.goto("/task?id=7")
    page.get_by_text("Hand it over").click()
    page.get_by_label("To which agent").fill("@docs")
    desk.operator.assign("7", "@qa")
    expect(page.locator("#facts")).to_contain_text("Assignee @qa")
    press(page, "Hand over")
    expect(page.get_by_role("alert")).to_contain_text("has just been handed over to @qa")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    press(page, "Hand over")
    expect(page.locator("#facts")).to_contain_text("Assignee @docs")


def test_dismiss_all_spares_mail_that_came_after_it_was_chosen(desk, page):
    desk.send(mail(to="@operator"), mail("@qa", "@operator"))
    page.get_by_text("Dismiss all").click()
    desk.send(mail("@ops", "@operator", "Production is down."))
    expect(page.get_by_text("Production is down.")).to_be_visible()
    press(page, "Dismiss these and all older mail")
    expect(page.get_by_text("Dismissed 2.")).to_be_visible()
    assert [each.body for each in desk.operator.mail.list().mail] == ["Production is down."]


def test_a_note_names_its_task_stands_beside_it_and_clears(desk, page):
    desk.send(block(), block("8", "@qa", blocker={"summary": "Another matter."}))
    desk.operator.agents.pause("@builder")
    page.clock.install()
    page.reload()
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    page.keyboard.press("Control+Enter")
    note = card(page, "The region is not stated.").get_by_role("status")
    expect(note).to_contain_text("Answered task '7'. Woke nobody. @builder has the ping, but is not woken yet.")
    page.get_by_role("heading", level=1).click()
    page.clock.fast_forward(6_000)
    expect(page.get_by_text("Answered task '7'.")).to_have_count(0)


def test_with_no_worker_every_page_says_so_and_only_the_first_answer_is_queued(desk, page):
    desk.send(block(), mail(to="@qa"))
    desk.operator.agents.pause("@qa")
    desk.stop_worker()
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    press(page, "Answer")
    expect(page.locator(".note")).to_contain_text("Queued")

    other = desk.open()
    other.get_by_label("Answer @builder").fill("Use us-east.")
    press(other, "Answer")
    expect(other.get_by_role("alert")).to_contain_text("An earlier one is queued")
    press(card(other, "Resume"), "Resume")
    expect(other.get_by_text("Queued. Nobody is woken")).to_be_visible()
    for path in ("/", "/tasks", "/task?id=7", "/agents", "/agent?name=qa", "/dead", "/nowhere"):
        other.goto(path)
        expect(other.get_by_text("No worker is running, and 2 messages wait")).to_be_visible()

    desk.start_worker()
    expect(other.get_by_text("No worker is running")).to_have_count(0)
    desk.settle()
    assert [ping["body"] for ping in pings(desk.swarm, "@builder")] == ["Use eu-west."]


def test_with_no_redis_a_page_says_so_keeps_the_draft_and_recovers_by_itself(own_server, make_desk):
    desk = make_desk({"redis_url": own_server.url})
    page = desk.page
    desk.send(block())
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    own_server.kill()
    expect(page.get_by_text("This page may be out of date")).to_be_visible()
    press(page, "Answer")
    expect(page.get_by_role("alert")).to_contain_text("safe to send this again")
    page.reload()
    expect(page.get_by_role("heading", name="Redis does not answer")).to_be_visible()

    own_server.start()
    expect(page.get_by_label("Answer @builder")).to_have_value("Use eu-west.")
    press(page, "Answer")
    expect(page.locator(".note:not(.bad)")).to_be_visible()
    desk.settle()
    assert kinds(desk.swarm, "@builder") == ["resumed"]


def test_a_wrong_address_gets_a_page_and_a_wrong_page_number_the_nearest(make_desk):
    desk = make_desk({"agents": {"builder": {}}})
    desk.send(block())
    for path, said in {
        "/nowhere": "There is no such page.",
        "/answer": "There is no such page.",
        "/agent?name=gone": "not a listed agent",
        "/task?id=8": "There is no task",
        "/letter?id=soon": "soon",
        "/entry?id=7&index=last": "index",
        "/?page=0": "Name the region.",
        "/?page=99": "Name the region.",
        "/tasks?page=-1": "@builder",
    }.items():
        desk.page.goto(path)
        expect(desk.page.locator("main")).to_contain_text(said)

    desk.page.goto("/task?id=8")
    desk.send(block("8"))
    expect(desk.page.get_by_label("Answer @builder")).to_be_visible()
