"""What is typed stays with its question, and nothing moves under the pointer or the caret."""

from playwright.sync_api import expect

from tests.talk import assign, block, kinds, mail, move, pings
from tests.web.console.desk import card, hold_back, press, refreshed


def ask(task_id, sender):
    return block(task_id, sender, blocker={"requestedInput": f"Question of {task_id}?"})


def test_a_draft_stays_with_its_question_through_back_reload_and_another_cards_answer(desk, page):
    desk.send(ask("1", "@docs"), ask("2", "@builder"), ask("3", "@qa"), ask("4", "@lead"))
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    card(page, "Question of 2").get_by_role("link", name="2", exact=True).click()
    expect(page.get_by_label("Answer @builder")).to_have_value("Use eu-west.")
    desk.operator.answer("1", "Yes.")
    page.go_back()
    expect(page.get_by_label("Answer @builder")).to_have_value("Use eu-west.")
    expect(page.get_by_label("Answer @qa")).to_have_value("")

    page.reload()
    page.get_by_label("Answer @lead").fill("No.")
    press(card(page, "Question of 4"), "Answer")
    expect(page.get_by_text("Woke @lead.")).to_be_visible()
    press(card(page, "Question of 2"), "Answer")
    expect(page.get_by_text("Woke @builder.")).to_be_visible()
    assert [ping["body"] for ping in pings(desk.swarm, "@builder")] == ["Use eu-west."]
    assert kinds(desk.swarm, "@qa") == ["(blocked)"]


def test_a_draft_whose_task_was_canceled_is_not_sent_and_outlasts_a_reload(desk, page):
    desk.send(assign(), block())
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    desk.send(move("@lead", "canceled"))
    expect(page.locator("[data-gone]")).to_be_visible()
    press(page, "Answer")
    expect(page.get_by_role("alert")).to_contain_text("@lead ended the task")
    expect(page.get_by_label("Answer @builder")).to_have_value("Use eu-west.")
    page.reload()
    expect(card(page, "Not sent: Answer to @builder")).to_contain_text("Use eu-west.")
    press(page, "Throw it away")
    page.reload()
    expect(page.locator("main > .card")).to_have_count(0)


def test_a_draft_outlasts_a_sign_out_in_another_tab(desk, page):
    desk.send(block())
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    press(desk.open(), "Sign out")
    page.bring_to_front()
    page.get_by_label("Token or link").fill(desk.token.token)
    press(page, "Sign in")
    expect(page.get_by_label("Answer @builder")).to_have_value("Use eu-west.")


def test_what_is_typed_while_a_message_is_on_its_way_is_kept(desk, page):
    desk.send(assign())
    page.goto("/task?id=7")
    page.get_by_text("Write to @builder").click()
    held = hold_back(page, "/write")
    page.get_by_label("Your message").fill("First.")
    press(page, "Send")
    page.get_by_label("Your message").fill("Second.")
    refreshed(page)
    held[0].continue_()
    expect(page.get_by_text("Sent to @builder.")).to_be_visible()
    expect(page.get_by_label("Your message")).to_have_value("Second.")


def test_the_caret_stays_put_when_a_card_above_is_settled_and_another_arrives(desk, page):
    desk.send(ask("1", "@docs"), ask("2", "@builder"))
    box = page.get_by_label("Answer @builder")
    box.press_sequentially("Use ")
    place = box.bounding_box()
    desk.operator.answer("1", "Yes.")
    desk.send(ask("3", "@qa"))
    desk.operator.agents.pause()
    refreshed(page)
    page.keyboard.type("eu-west.")
    expect(box).to_have_value("Use eu-west.")
    assert abs(box.bounding_box()["y"] - place["y"]) <= 1


def test_a_letters_discard_stays_under_the_pointer_when_others_come_and_go(desk, page):
    desk.send(mail("@qa", "@all"), mail("@lead", "@all"))
    page.goto("/dead")
    button = card(page, "@qa").get_by_text("Discard", exact=True)
    button.hover()
    place = button.bounding_box()
    letters = desk.operator.dead_letters
    letters.discard(letters.select(sender="@lead"))
    desk.send(*(mail("@docs", "@all", f"Note {number}") for number in range(3)))
    refreshed(page)
    assert abs(button.bounding_box()["y"] - place["y"]) <= 1
    page.mouse.move(0, 0)
    expect(card(page, "@lead")).to_have_count(0)


def test_a_task_that_joins_a_group_is_not_ticked_for_the_answer_in_hand(desk, page):
    desk.send(block("1"), block("2", "@qa"))
    page.get_by_label("Answer them together").fill("Use eu-west.")
    desk.send(block("3", "@docs"))
    expect(page.get_by_role("checkbox", name="@docs")).not_to_be_checked()
    press(page, "Answer")
    expect(page.get_by_text("Answered 2 of 2 tasks.")).to_be_visible()
    assert [task.id for task in desk.operator.tasks.blocked().tasks] == ["3"]


def test_a_groups_draft_passes_to_the_rest_when_its_first_task_is_settled(desk, page):
    desk.send(block("1"), block("2", "@qa"), block("3", "@docs"), block("4", "@lead"))
    page.get_by_label("Answer them together").fill("Use eu-west.")
    page.get_by_role("checkbox", name="@lead").uncheck()
    desk.operator.answer("1", "Yes.")
    expect(page.locator("main > .card h3")).to_have_text(["3 tasks ask the same"])
    page.reload()
    expect(page.locator("main > .card h3")).to_have_text(["3 tasks ask the same"])
    press(page, "Answer")
    expect(page.get_by_text("Answered 2 of 2 tasks.")).to_be_visible()
    assert [task.id for task in desk.operator.tasks.blocked().tasks] == ["4"]
    page.reload()
    expect(page.get_by_label("Answer @lead")).to_have_value("")


def test_a_draft_never_passes_to_a_task_that_it_was_not_ticked_for(desk, page):
    desk.send(block("1"), block("2", "@qa"))
    page.get_by_role("checkbox", name="@qa").uncheck()
    page.get_by_label("Answer them together").fill("Use eu-west.")
    desk.operator.answer("1", "Yes.")
    expect(page.get_by_label("Answer @qa")).to_have_value("")
    page.reload()
    expect(page.get_by_label("Answer @qa")).to_have_value("")
    expect(card(page, "Not sent")).to_contain_text("Use eu-west.")


def test_enter_on_a_tick_box_chooses_no_option(desk, page):
    desk.send(*(block(task_id, blocker={"options": ["Drop it", "Keep it"]}) for task_id in "78"))
    page.get_by_label("Answer them together").fill("Do not drop it.")
    held = hold_back(page, "/answer")
    page.get_by_role("checkbox").first.press("Enter")
    refreshed(page)
    assert held == []


def test_a_note_of_success_goes_when_new_text_is_typed(desk, page):
    desk.send(assign())
    page.goto("/task?id=7")
    page.get_by_text("Write to @builder").click()
    page.get_by_label("Your message").fill("One.")
    press(page, "Send")
    expect(page.get_by_text("Sent to @builder.")).to_be_visible()
    page.get_by_label("Your message").fill("Two.")
    assert page.get_by_text("Sent to @builder.").count() == 0


def test_dismiss_keeps_mail_whose_reply_is_half_typed(desk, page):
    desk.send(mail(to="@operator"))
    page.get_by_label("Reply to @lead").fill("I was going to say")
    press(page, "Dismiss")
    expect(page.get_by_role("alert")).to_contain_text("the box has text")
    assert desk.operator.mail.list().total == 1


def test_a_retry_under_the_pointer_is_refused_once_someone_else_has_retried(desk, page):
    desk.send(assign(), move("@builder", "failed", task={"blocker": {"summary": "No cluster."}}))
    page.goto("/task?id=7")
    page.get_by_role("button", name="Retry", exact=True).hover()
    desk.operator.retry("7")
    expect(page.get_by_text("It was retried as task")).to_be_visible()
    press(page, "Retry")
    expect(page.get_by_role("alert")).to_contain_text("has just been retried")
    assert desk.operator.tasks.list().total == 1
