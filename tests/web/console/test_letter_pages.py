import json

import pytest
from playwright.sync_api import expect

from tests.talk import add, dead, kinds, mail
from tests.web.console.desk import card, freeze, press, refreshed


@pytest.fixture
def editor(desk, page):
    desk.send(mail(to="@all"))
    page.goto("/dead")
    page.get_by_role("link", name="Edit and replay").click()
    return page.get_by_label("The envelope")


def test_a_discard_is_confirmed_and_double_clicks_take_one_letter(desk, page):
    desk.send(mail("@qa", "@all"), mail("@lead", "@all"))
    page.goto("/dead")
    card(page, "@lead").get_by_text("Discard", exact=True).dblclick()
    refreshed(page)
    assert len(dead(desk.swarm)) == 2
    card(page, "@lead").get_by_text("Discard for good").dblclick()
    expect(page.get_by_text("Discarded 1 letter.")).to_be_visible()
    refreshed(page)
    assert [letter["from"] for letter in dead(desk.swarm)] == [b"@qa"]


def test_every_group_has_a_link_and_a_whole_filter_is_discarded_without_later_letters(desk, page):
    desk.send(*(mail(f"@a{number}", "@all") for number in range(54)), *[b"?"] * 30, mail("@unknown", "@all"))
    page.goto("/dead")
    expect(page.get_by_text("Page 1 of 4")).to_be_visible()
    expect(page.locator(".groups a")).to_have_count(56)
    page.get_by_text("By sender and reason").click()
    page.get_by_role("link", name="30 malformed from unknown").click()
    page.get_by_role("link", name="Replay or discard all 30").click()
    desk.send(b"later")
    press(page, "Discard 30 for good")
    expect(page.get_by_text("Discarded 30 letters.")).to_be_visible()
    expect(page.locator("article pre")).to_have_text(["later"])
    assert len(dead(desk.swarm)) == 56


def test_the_ticked_letters_are_replayed_with_a_true_count_and_the_filter_stays(desk, page):
    desk.send(mail(body="I am idle."), mail(to="@all"), mail(to="@all", body="Not this one."))
    page.goto("/dead?sender=lead&since=1h")
    for tick in card(page, "release notes").get_by_role("checkbox").all():
        tick.check()
    refreshed(page)
    press(page, "Replay or discard the ticked")
    press(page, "Replay 1")
    expect(page.get_by_text("Of 1 letter: 1 refused again and kept.")).to_be_visible()
    expect(page.get_by_label("Since")).to_have_value("1h")


def test_the_editor_shows_the_outcome_before_it_replays(desk, page, editor):
    expect(page.locator("output")).to_contain_text("refused again, as broadcast")
    editor.fill(json.dumps(mail(to="@qa"), indent=2))
    expect(page.locator("output")).to_contain_text("would be delivered, and wake @qa")
    assert kinds(desk.swarm, "@qa") == []
    press(page, "Replay")
    expect(page.get_by_text("Replayed dead letter")).to_be_visible()
    assert (kinds(desk.swarm, "@qa"), dead(desk.swarm)) == (["message"], [])


def test_an_emptied_box_replays_nothing(desk, page, editor):
    editor.fill("")
    press(page, "Replay")
    expect(page.get_by_role("alert")).to_contain_text("The box is empty")


def test_with_no_worker_a_second_edit_is_kept_and_not_sent(desk, page, editor):
    desk.stop_worker()
    editor.fill(json.dumps(mail(to="@qa")))
    press(page, "Replay")
    expect(page.locator("#editor > .note")).to_contain_text("Queued")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    editor.fill(json.dumps(mail(to="@docs")))
    press(page, "Replay")
    expect(page.get_by_role("alert")).to_contain_text("An earlier one is queued")
    expect(editor).to_have_value(json.dumps(mail(to="@docs")))


def test_discarding_what_another_tab_replayed_says_so(desk, page, editor):
    other = desk.open("/dead")
    freeze(other)
    editor.fill(json.dumps(mail(to="@qa")))
    press(page, "Replay")
    expect(page.get_by_text("Replayed dead letter")).to_be_visible()
    other.get_by_text("Discard", exact=True).click()
    press(other, "Discard for good")
    expect(other.get_by_role("alert")).to_contain_text("already been replayed or discarded")


def test_a_letter_that_is_too_large_for_the_box_says_so_and_downloads_whole(desk, page):
    envelope = json.dumps(mail(body="word " * 220_000)).encode()
    add(desk.swarm, envelope)
    desk.settle()
    address = f"?id={dead(desk.swarm)[0]['id'].decode()}"
    assert f"of its {len(envelope):,} bytes" in page.request.get(f"/letter{address}").text()
    assert page.request.get(f"/letter.json{address}").body() == envelope
