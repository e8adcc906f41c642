from playwright.sync_api import expect

from tests.episodes import claim
from tests.processes import until
from tests.talk import assign, block, dead, kinds, mail, move, pings
from tests.web.console.desk import card, press, refreshed
from tests.web.console.scene import DIFF
from wakeline.digests import select
from wakeline.rules.records import ApprovalRequest
from wakeline.store import approvals, leases
from wakeline.wakes.record import episode_record
from wakeline.wakes.result import EpisodeResult


def run_episode(desk, result):
    held, digest = until(lambda: claim(desk.swarm)), select.collect(desk.swarm.store, "@builder")
    record = episode_record(held, digest, result, answers_for_tasks=True)
    leases.finish(desk.swarm.store, held, record, [ping.id for ping in digest.pings if result.ending == "succeeded"])


def test_a_first_visit_says_what_to_do_next_until_there_is_a_task(make_desk):
    desk = make_desk({"agents": {"builder": {}}})
    page = desk.page
    expect(page.locator("#first-steps b")).to_have_text(["Add an agent.", "Connect a phone.", "Send a first task."])
    expect(page.locator(".is-done")).to_contain_text("Add an agent.")
    desk.send(assign(sender="@operator"))
    expect(page.locator("#first-steps")).to_have_count(0)


def test_a_question_shows_whole_with_its_earlier_one_and_an_option_is_a_button(desk, page):
    newer = {"summary": "See the message.", "requestedInput": "Which account?", "options": ["Ours", "Theirs"]}
    desk.send(block(), block(blocker=newer, body="Billing has `two` accounts."))
    expect(page.locator(".earlier")).to_contain_text("Name the region.")
    expect(card(page, "Which account?").locator("code")).to_have_text("two")
    expect(page).to_have_title("(1) Needs you · Wakeline")
    press(page, "Theirs")
    expect(page.get_by_text("Woke @builder.")).to_be_visible()
    assert pings(desk.swarm, "@builder")[-1]["choice"] == "Theirs"


def test_like_blocks_share_a_card_and_only_the_ticked_are_answered(desk, page):
    desk.send(block("1"), block("2", "@qa"), block("3", "@docs"), block("4", "@lead", body="Mine is about tests."))
    group = card(page, "3 tasks ask the same")
    group.get_by_role("checkbox", name="@qa").uncheck()
    group.get_by_label("Answer them together").fill("Use eu-west.")
    press(group, "Answer")
    expect(page.get_by_text("Answered 2 of 2 tasks.")).to_be_visible()
    assert [task.id for task in desk.operator.tasks.blocked().tasks] == ["2", "4"]


def test_like_approvals_stay_apart_and_show_their_diff(desk, page):
    for agent in ("builder", "qa"):
        approvals.ask(desk.swarm.store, f"@{agent}", ApprovalRequest(f"ap-{agent}", DIFF, "/srv/shop", "print", []))
    first, second = card(page, "@builder asks"), card(page, "@qa asks")
    expect(first.locator(".added").last).to_have_text("+  replicas: 6")
    press(first, "Allow")
    expect(page.get_by_text("Allowed what @builder asked.")).to_be_visible()
    assert [approval.agent for approval in desk.operator.approvals.list()] == ["@qa"]
    second.get_by_label("Why not").fill("Too many.")
    press(second, "Deny")
    expect(page.get_by_text("Denied what @qa asked.")).to_be_visible()
    assert "Too many." in str(pings(desk.swarm, "@qa"))


def test_last_words_are_marked_done(desk, page):
    desk.send(assign(), mail(priority="high"))
    run_episode(desk, EpisodeResult("succeeded", output="It is deployed.", final_message="It is deployed."))
    press(card(page, "It is deployed."), "Mark done")
    expect(page.get_by_text("Marked task '7' done.")).to_be_visible()
    assert desk.operator.task("7").state == "completed"


def test_a_failed_task_and_a_held_agent_are_listed_and_counted_and_an_errors_end_shows(desk, page):
    desk.send(assign("8", "@qa"), move("@qa", "failed", task={"id": "8", "blocker": {"summary": "The disk is full."}}))
    desk.send(mail(priority="high"))
    run_episode(desk, EpisodeResult("signed-out", error="Loading…\n" * 300 + "Invalid API key."))
    expect(card(page, "held").locator("pre")).to_contain_text("Invalid API key.")
    expect(page.get_by_role("heading", level=1)).to_have_text("Needs you 2")
    press(card(page, "The disk is full."), "Dismiss")
    press(card(page, "held"), "Resume")
    expect(page.get_by_role("heading", level=1)).to_have_text("Needs you")


def test_a_stalled_task_is_listed_until_its_assignee_speaks(desk, page):
    desk.send(assign(), mail(priority="high"))
    run_episode(desk, EpisodeResult("succeeded"))
    expect(card(page, "ended its episode with no word")).to_be_visible()
    desk.send(move("@builder", "working", body="Still at it."))
    expect(page.get_by_text("Nothing is blocked.")).to_be_visible()


def test_a_questions_own_keys_and_later_remarks_show(desk, page):
    keys = {"payment": {"from": "savings", "to": "ACME", "amount": 500}, "status": "limit exceeded"}
    desk.send(block(**keys), block(body="Careful: this is production."))
    expect(card(page, "Name the region.")).to_contain_text("@builder added")
    for words in ("payment.from: savings", "payment.to: ACME", "status: limit exceeded", "this is production"):
        expect(card(page, "Name the region.")).to_contain_text(words)


def test_mail_is_read_whole_and_replied_to(desk, page):
    desk.send(mail(to="@operator", body="Long words. " * 2_000 + "Shall I go on?"))
    page.get_by_role("link", name="Read all").click()
    expect(page.locator("main")).to_contain_text("Shall I go on?")
    page.get_by_label("Reply to @lead").fill("Go on.")
    press(page, "Reply")
    expect(page.get_by_text("Replied. Woke @lead.")).to_be_visible()
    expect(page.get_by_text("Nothing is blocked.")).to_be_visible()
    assert [ping["body"] for ping in pings(desk.swarm, "@lead")] == ["Go on."]


def test_refused_distress_is_readable_shows_once_and_goes_when_it_is_answered(desk, page):
    desk.send(*[b'{"from": "@qa", "task": {"id": "8", "state": "stuck"}, "body": "No \\"quota\\" left."}'] * 2)
    refused = card(page, "@qa seems stuck")
    expect(refused).to_contain_text("sent 2 times")
    expect(refused.locator(".question")).to_contain_text('No "quota" left.')
    assert "{" not in refused.locator(".question").text_content()
    refused.get_by_label("Answer @qa").fill("It is raised.")
    press(refused, "Answer")
    expect(page.get_by_text("Nothing is blocked.")).to_be_visible()
    assert (kinds(desk.swarm, "@qa")[-1], len(dead(desk.swarm))) == ("message", 2)


def test_a_block_that_moves_up_from_page_two_is_still_answered_there(desk, page):
    desk.send(*(block(f"{number:02}", blocker={"summary": f"Matter {number}."}) for number in range(27)))
    page.get_by_role("link", name="Next").click()
    card(page, "Matter 25.").get_by_label("Answer @builder").fill("Use eu-west.")
    desk.operator.answer("00", "Yes.")
    refreshed(page)
    assert "settled" not in page.locator("main").text_content()
    press(card(page, "Matter 25."), "Answer")
    expect(page.get_by_text("Answered task '25'.")).to_be_visible()


def test_the_chart_agrees_with_status_and_a_refused_replay_adds_nothing(desk, page):
    new = [mail(body=f"Look at part {number}.", messageId=f"m{number}") for number in range(10)]
    desk.send(*new, *new[:6], *[mail(to="@all")] * 3)
    desk.operator.dead_letters.replay(desk.operator.dead_letters.select())
    page.reload()
    legend = page.locator(".legend").first.locator("span").all_text_contents()
    shown = {outcome: int(count) for count, outcome in map(str.split, legend) if count != "0"}
    assert shown == desk.operator.stats.status().outcomes
    assert sum(shown.values()) == 19
