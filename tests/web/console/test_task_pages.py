from playwright.sync_api import expect

from tests.talk import assign, block, kinds, move, pings
from tests.web.console.desk import card, press
from wakeline.client import task_filter


def test_tasks_are_filtered_and_searched_and_a_wrong_filter_can_be_mended(desk, page):
    desk.send(assign("7"), assign("8", "@qa") | {"body": "Run the Größe tests."}, assign("9", "@qa"))
    desk.send(move("@qa", "completed", task={"id": "9"}))
    rows = page.locator("article h3 a")
    page.goto("/tasks?agent=qa")
    expect(rows).to_have_text(["8"])
    page.get_by_label("State").select_option("all")
    press(page, "Filter")
    expect(rows).to_have_text(["9", "8"])
    page.goto("/tasks?search=größe")
    expect(rows).to_have_text(["8"])
    page.goto("/tasks?search=9")
    expect(rows).to_have_text(["9"])
    page.goto("/tasks?state=soon&search=kept")
    expect(page.get_by_role("alert")).to_contain_text("soon")
    expect(page.get_by_role("searchbox")).to_have_value("kept")


def test_a_search_that_stopped_counting_says_so_and_can_be_paged_past_its_count(desk, page, monkeypatch):
    monkeypatch.setattr(task_filter, "MOST_MATCHES_COUNTED", 1)
    desk.send(*(assign(str(number)) for number in range(30)))
    page.goto("/tasks?search=billing")
    expect(page.locator("#heading .count")).to_have_text("26+")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#heading .count")).to_have_text("30")
    expect(page.locator("article h3 a")).to_have_count(5)


def test_assigning_to_no_such_agent_or_under_a_taken_id_keeps_the_brief(make_desk):
    desk = make_desk({"agents": {"builder": {}, "qa": {}}})
    desk.send(assign(sender="@operator"))
    page = desk.open("/tasks")
    page.get_by_text("Assign a new task").click()
    page.get_by_label("The brief:").fill("Run the tests.\nAll of them.")
    for to, task_id, said in (("@aq", "", "@aq"), ("QA", "7", "exists"), ("QA", "8", "Assigned task '8' to @qa")):
        page.get_by_label("To which agent").fill(to)
        page.get_by_label("Task id").fill(task_id)
        press(page, "Assign")
        expect(page.locator(".note")).to_contain_text(said)
        expect(page.locator("[aria-busy]")).to_have_count(0)
    assert [ping["body"] for ping in pings(desk.swarm, "@qa")] == ["Run the tests.\nAll of them."]


def test_a_task_is_written_about_handed_over_canceled_and_retried_from_its_page(desk, page):
    desk.send(assign())
    page.goto("/task?id=7")
    page.get_by_text("Write to @builder").click()
    page.get_by_label("Your message").fill("Mind the quota.")
    press(page, "Send")
    expect(page.get_by_text("Sent to @builder.")).to_be_visible()
    assert kinds(desk.swarm, "@builder") == ["assigned", "message"]

    page.get_by_text("Hand it over").click()
    page.get_by_label("To which agent").fill("qa")
    press(page, "Hand over")
    expect(page.locator("#facts")).to_contain_text("Assignee @qa")
    page.get_by_text("Cancel it").click()
    page.get_by_label("Why (optional)").fill("Not this week.")
    press(page, "Cancel the task")
    expect(card(page, "Why it ended")).to_contain_text("Not this week.")

    page.get_by_text("Try it again").click()
    page.get_by_label("Another agent").fill("@docs")
    press(page, "Retry")
    page.get_by_text("It was retried as task").get_by_role("link").click()
    expect(page.locator("#facts")).to_contain_text("It is a retry of task 7.")
    assert kinds(desk.swarm, "@docs") == ["assigned"]


def test_a_task_says_which_of_its_dependencies_ended_and_when_it_is_deadlocked(desk, page):
    desk.send(assign("8", "@qa"), assign("9", "@docs"), block(blocker={"waitingOn": ["8", "9"]}))
    desk.send(move("@qa", "completed", task={"id": "8"}), block("9", "@docs", blocker={"waitingOn": ["7"]}))
    page.goto("/task?id=7")
    expect(page.get_by_text("Has ended:")).to_have_text("Has ended: 8")
    expect(page.get_by_text("Waits on 9", exact=True)).to_be_visible()
    expect(page.get_by_role("heading", name="Deadlock")).to_be_visible()


def test_long_ids_that_differ_only_at_their_ends_look_different(desk, page):
    desk.send(*(assign(f"{'release/2027/' * 8}{end}") for end in ("a", "b")))
    page.goto("/tasks")
    assert len(set(page.locator("article h3 a").all_text_contents())) == 2
