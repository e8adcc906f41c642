"""A question stays in sight until it is answered, and an answer applies to exactly that question, once."""

from datetime import timedelta

import pytest

from tests.talk import add, assign, block, clear, dead, kinds, mail, move, pings, queues, reasons, send, task
from wakeline import Client, Refused, Settled, UsageError
from wakeline.client.swarm import Swarm

DROP = {"requestedInput": "May I drop the database?"}
REGIONS = {"options": ["eu-west", "us-east"]}


def earlier(ping):
    return [(each["blocker"]["requestedInput"], each["answer"]) for each in ping.get("earlier", [])]


def test_whoever_was_asked_escalates_with_both_questions(swarm):
    send(swarm, assign(sender="@pm"), block(to="@lead"))
    clear(swarm)
    swarm.client("@lead").block(7, "I cannot tell either.", "Which budget pays?")
    assert queues(swarm) == {"@builder": ["(blocked)"], "@operator": ["blocked"]}
    (ping,) = pings(swarm, "@operator")
    assert (ping["blocker"]["requestedInput"], earlier(ping)) == ("Which budget pays?", [("Name the region.", None)])
    swarm.operator_client().answer(7, "Europe's.")
    assert queues(swarm) == {"@builder": ["resumed"], "@lead": ["(resumed)"]}


def test_passing_the_same_question_on_wakes_the_operator_and_not_the_assignee(swarm):
    send(swarm, assign(), block(to="@lead"))
    clear(swarm)
    send(swarm, block(sender="@lead"))
    assert queues(swarm) == {"@operator": ["message"]}


def test_two_unanswered_questions_are_seen_and_answered_together(swarm):
    send(swarm, block())
    assert "2 open questions" in swarm.client("@builder").send(block(blocker=DROP)).warning
    swarm.advance(minutes=15)
    assert [earlier(ping) for ping in pings(swarm, "@operator")] == [[("Name the region.", None)]] * 2
    assert [each.blocker.requested_input for each in task(swarm).earlier] == ["Name the region."]
    swarm.operator_client().answer(7, "eu-west, and no.")
    assert earlier(pings(swarm, "@builder")[-1]) == [("Name the region.", None)]
    send(swarm, block())
    assert task(swarm).earlier == []


def test_a_corrected_question_replaces_the_old(swarm):
    send(swarm, block(), block(blocker={"retry": "Soon."}))
    assert [earlier(ping) for ping in pings(swarm, "@operator")] == [[]]


def test_new_words_on_an_open_block_reach_the_operator(swarm):
    send(swarm, block())
    clear(swarm)
    send(swarm, block(body="Still waiting."), move("@builder", "input-required", body="Now the key is gone too."))
    assert kinds(swarm, "@operator") == ["(message)", "message"]


def test_an_expiry_quotes_the_open_question(swarm):
    send(swarm, block() | {"task": block()["task"] | {"expiresAt": "2001-01-01"}})
    assert [(ping["kind"], ping["blocker"]["requestedInput"]) for ping in pings(swarm, "@operator")] == [
        ("closed", "Name the region.")
    ]


@pytest.mark.parametrize("answer", [{"body": "Yes"}, {"option": 1}])
def test_a_resent_answer_is_a_duplicate_and_approves_nothing_newer(swarm, answer):
    operator = swarm.operator_client()
    send(swarm, block(blocker=REGIONS))
    outcomes = [operator.answer(7, messageId="a1", **answer).outcome for _ in range(2)]
    send(swarm, block(blocker=DROP | {"options": ["Yes"]}))
    outcomes.append(operator.answer("#7", message_id="a1", **answer).outcome)
    assert (outcomes, task(swarm).state) == (["delivered", "duplicate", "duplicate"], "input-required")


def test_a_resent_answer_to_refused_distress_approves_no_later_block(swarm):
    send(swarm, move("@builder", "blocked", body="Help."))
    swarm.operator_client().answer(7, "Yes", messageId="a1")
    send(swarm, block(blocker=DROP))
    assert swarm.operator_client().answer(7, "Yes", messageId="a1").outcome == "duplicate"


def test_a_resent_assignment_or_retry_is_a_duplicate_though_its_envelope_would_differ(swarm):
    lead = swarm.client("@lead")
    outcomes = []
    for _ in range(2):
        outcomes.append(lead.assign(7, "@builder", expires_at=timedelta(hours=4), messageId="m1").outcome)
        swarm.advance(seconds=1)
    lead.cancel(7)
    outcomes += [lead.retry(7, messageId="m2").outcome for _ in range(2)]
    assert outcomes == ["delivered", "duplicate"] * 2


@pytest.mark.parametrize(
    ("settling", "said", "by"),
    [
        (move("@lead", "working"), "was answered by @lead", "@lead"),
        (move("@lead", "canceled"), "@lead ended the task", "@lead"),
        (assign(to="@qa", assignee="@qa"), "@lead handed the task over", "@lead"),
        (block(blocker={"retry": "Soon."}), "was replaced by @builder", "@builder"),
        (block(blocker=DROP), "joined by a newer one", None),
    ],
)
def test_an_answer_to_a_settled_question_sends_nothing_and_says_who_settled_it(swarm, settling, said, by):
    send(swarm, assign(), block(messageId="b1"), settling)
    before = queues(swarm)
    with pytest.raises(Settled, match=said) as error:
        swarm.operator_client().answer(7, "Yes", block_id="b1")
    assert (error.value.by, queues(swarm), dead(swarm)) == (by, before, [])


def test_an_answer_that_loses_the_race_to_the_worker_reaches_nobody(swarm):
    send(swarm, assign(), block())
    add(swarm, move("@lead", "working", body="No."), block(blocker=DROP))
    with pytest.raises(Settled, match="answered by @lead"):
        swarm.operator_client().answer(7, "Yes")
    assert [ping["body"] for ping in pings(swarm, "@builder") if ping["from"] == "@operator"] == []
    assert task(swarm).blocker.requested_input == DROP["requestedInput"]


def test_a_resend_that_is_queued_behind_the_first_is_a_duplicate(swarm):
    send(swarm, block())
    no_worker = Client("@operator", swarm=Swarm(swarm.store, swarm.settings), wait=0)
    no_worker.answer(7, "Yes", messageId="a1")
    no_worker.answer(7, "Yes", messageId="a1")
    swarm.run()
    assert (kinds(swarm, "@builder"), dead(swarm)) == (["resumed"], [])


@pytest.mark.parametrize("second", [block("8", "@qa", "@lead", messageId=1), block("8", to="@lead", messageId=1)])
@pytest.mark.parametrize("days_between", [0, 8])
def test_a_reply_to_an_id_that_two_blocks_share_is_refused_as_ambiguous(swarm, second, days_between):
    send(swarm, block(to="@lead", messageId=1))
    swarm.advance(days=days_between)
    send(swarm, second, {"from": "@lead", "inReplyTo": 1, "body": "Yes", "task": {"state": "working"}})
    assert (reasons(swarm), task(swarm).state, task(swarm, "8").state) == (["ambiguous"], *["input-required"] * 2)


@pytest.mark.parametrize("reminders", [[900], []])
def test_a_block_is_found_by_its_id_however_old_it_is(make_swarm, reminders):
    swarm = make_swarm(timing={"reminders": reminders})
    send(swarm, block(messageId="b1"))
    swarm.advance(days=20)
    send(swarm, {"from": "@operator", "inReplyTo": "b1", "body": "Yes", "task": {"state": "working"}})
    assert task(swarm).state == "working"


@pytest.mark.parametrize(
    ("task_id", "reason"), [(None, "unknown-task"), ("typo", "unknown-task"), ("7", "stale-state")]
)
def test_an_answer_to_an_unknown_question_resumes_nothing_and_makes_no_task(swarm, task_id, reason):
    send(swarm, assign(), block(), move("@lead", "working", task={"id": task_id}, inReplyTo="long-gone"))
    assert (reasons(swarm), kinds(swarm, "@lead")) == ([reason], ["refused"])
    assert swarm.operator_client().stats.status().tasks == {"input-required": 1}


def test_an_agent_that_gives_every_block_the_same_id_gets_no_old_answer_to_a_new_one(swarm):
    late_yes = move("@operator", "working", body="Yes", inReplyTo=1)
    send(swarm, block(messageId=1), late_yes, block(messageId=1, blocker=DROP), late_yes)
    assert task(swarm).state == "input-required"
    name = pings(swarm, "@operator")[0]["messageId"]
    send(swarm, {"from": "@operator", "inReplyTo": name, "body": "No", "task": {"state": "working"}})
    assert task(swarm).state == "working"


def test_a_hand_over_carries_the_questions_and_answers(swarm):
    send(swarm, assign(), block(blocker=DROP), move("@operator", "working", body="Never drop customers."), block())
    receipt = swarm.client("@lead").assign(7, "@qa", "Other work")
    expected = [("May I drop the database?", "Never drop customers."), ("Name the region.", None)]
    assert [earlier(ping) for ping in pings(swarm, "@qa")] == [expected]
    assert [(ping["wake"], earlier(ping)) for ping in pings(swarm, "@operator")] == [(True, expected)]
    assert "was @builder's" in receipt.warning and "question was withdrawn" in receipt.warning


def test_a_task_with_no_id_is_also_known_by_its_first_message(swarm):
    send(swarm, move("@lead", "submitted", "@builder", {"id": None}, messageId="m1"))
    assert swarm.client("@builder").done("m1").task_id == task(swarm, "m1").id == "@lead/m1"
    assert swarm.client("@stranger").start("m1").task_id == "m1"
    swarm.advance(days=31)
    assert not swarm.store.redis.exists(swarm.store.keys.table("message_tasks"))


def test_only_the_originator_and_the_operator_set_a_deadline(swarm):
    send(swarm, assign(expiresAt="2999-01-01"))
    for envelope in (block(to="@qa"), move("@qa", "working"), move("@builder", "working")):
        envelope["task"]["expiresAt"] = "2001-01-01"
        assert "`task.expiresAt` was ignored" in swarm.client(envelope["from"]).send(envelope).warning
    assert (task(swarm).state, task(swarm).expires_at.year) == ("working", 2999)


@pytest.mark.parametrize(
    ("answer", "choice", "body"),
    [
        ({"option": 2}, "us-east", "us-east"),
        ({"option": 1, "body": "It is cheaper."}, "eu-west", "It is cheaper."),
        ({"body": " EU-West\r\n"}, "eu-west", " EU-West\r\n"),
        ({"body": "2"}, None, "2"),
        ({"body": "Neither."}, None, "Neither."),
    ],
)
def test_an_answer_chooses_an_option_or_is_free_text(swarm, answer, choice, body):
    swarm.client("@builder").block(7, "No region.", "Which?", options=["eu-west", " ", "us-east", "eu-west"])
    swarm.operator_client().answer(7, **answer)
    (ping,) = pings(swarm, "@builder")
    assert (ping["choice"], ping["body"], task(swarm).history[-1].choice) == (choice, body, choice)


def test_an_option_that_was_not_offered_answers_nothing(swarm):
    send(swarm, block(blocker=REGIONS), move("@operator", "working", task={"option": 3}))
    with pytest.raises(UsageError, match="from 1 to 2"):
        swarm.operator_client().answer(7, option=0)
    assert (reasons(swarm), task(swarm).state) == (["invalid-envelope"], "input-required")


@pytest.mark.parametrize("options", [list("abcdefghijk"), ["x" * 201]])
def test_too_many_or_too_long_options_are_refused_and_heard(swarm, options):
    with pytest.raises(Refused, match="options"):
        swarm.client("@builder").block(7, "No region.", "Which?", options=options)
    assert "Which?" in pings(swarm, "@operator")[0]["body"]


@pytest.mark.parametrize("ending", [move("@lead", "canceled"), assign(to="@qa", assignee="@qa")])
def test_a_report_on_work_that_was_taken_away_is_kept_and_wakes_nobody(swarm, ending):
    send(swarm, assign(), ending)
    receipt = swarm.client("@builder").done(7, "It is deployed.")
    assert (receipt.woken, dead(swarm), task(swarm).history[-1].body) == ([], [], "It is deployed.")
    assert "did not become completed" in receipt.warning
    send(swarm, block())
    assert (kinds(swarm, "@operator"), kinds(swarm, "@builder")[-1]) == (["refused"], "(refused)")


def test_reminders_go_on_once_the_awaited_task_has_stalled(make_swarm):
    swarm = make_swarm(timing={"unhandled_ping": 10**8})
    send(swarm, move("@qa", "working", task={"id": "8"}), block(blocker={"waitingOn": ["8"]}))
    for _ in range(10):
        swarm.advance(minutes=30)
    assert kinds(swarm, "@operator") == ["blocked", "stalled", "reminder"]


@pytest.mark.parametrize("order", ["abc", "bca", "cba"])
def test_a_deadlock_that_outlasts_one_of_its_cycles_is_still_reported(swarm, order):
    waits = {"a": ["b", "c"], "b": ["a"], "c": ["a"]}
    send(swarm, *(block(name, f"@{name}", blocker={"waitingOn": waits[name]}) for name in order))
    swarm.operator_client().cancel("b")
    assert [sorted(each.task_ids) for each in swarm.operator_client().tasks.deadlocks()] == [["a", "c"]]
    assert kinds(swarm, "@operator").count("deadlock") == 1
    swarm.operator_client().cancel("c")
    assert "deadlock" not in kinds(swarm, "@operator")


@pytest.mark.parametrize(
    "aside", [mail("@builder", "@lead", task={"id": 7}), move("@builder", "input-required", body="May I fix a typo?")]
)
@pytest.mark.parametrize("task_id", ["7", None])
def test_an_answer_to_a_side_question_leaves_the_block_open_and_makes_no_task(swarm, aside, task_id):
    send(swarm, assign(), block(blocker=DROP), aside | {"messageId": "m2"})
    send(swarm, move("@lead", "working", task={"id": task_id}, inReplyTo="m2", body="Yes"))
    assert (reasons(swarm), swarm.operator_client().stats.status().tasks) == (["stale-state"], {"input-required": 1})


@pytest.mark.parametrize("to", ["@qa", None])
def test_a_reply_to_mail_never_answers_a_block_that_shares_its_id(swarm, to):
    send(swarm, block(to="@lead", messageId=1), mail("@qa", "@lead", messageId=1))
    send(swarm, move("@lead", "working", to, {"id": None}, inReplyTo=1, body="Yes"))
    assert task(swarm).state == "input-required"


def test_an_answer_resent_with_a_fresh_timestamp_approves_nothing_newer(swarm):
    def yes(day):
        return move("@operator", "working", body="Yes", messageId="a1", timestamp=f"2027-01-0{day}")

    send(swarm, block(), yes(1), block(blocker=DROP), yes(2))
    assert (reasons(swarm), task(swarm).state) == (["stale-state"], "input-required")


def test_two_requests_for_approval_are_two_questions(swarm):
    wishes = ["Drop the table.", "Bump lodash."]
    send(swarm, *(block(blocker={"summary": wish, "requestedInput": "Approve or deny."}) for wish in wishes))
    assert [each.blocker.summary for each in task(swarm).earlier] == wishes[:1]


def test_a_block_that_is_resent_after_its_escalation_is_only_a_repeat(swarm):
    send(swarm, assign(), block(to="@lead"), block(sender="@lead", blocker=DROP, messageId="up"))
    assert swarm.client("@builder").send(block(to="@operator")).woken == []
    assert swarm.operator_client().answer(7, "No.", block_id="up").woken == ["@builder"]


def test_a_wait_goes_on_behind_a_newer_question(swarm):
    send(swarm, assign(), assign("8", "@qa"), block(blocker={"waitingOn": ["8"]}), block(sender="@lead", blocker=DROP))
    send(swarm, move("@qa", "completed", task={"id": "8"}))
    assert [(ping["kind"], ping["extra"]) for ping in pings(swarm, "@builder")][-1] == (
        "unblocked",
        {"ended": {"8": "completed"}},
    )


def test_a_question_behind_a_wait_is_still_reminded_of(make_swarm):
    swarm = make_swarm(timing={"unhandled_ping": 10**8})
    send(swarm, assign("8", "@qa"), block(blocker=DROP), block(blocker={"waitingOn": ["8"]}))
    swarm.advance(minutes=15)
    assert kinds(swarm, "@operator") == ["blocked", "reminder"]


def test_a_report_is_late_even_in_the_millisecond_of_the_ending(swarm):
    send(swarm, assign(), move("@builder", "working"), move("@operator", "rejected"), move("@builder", "completed"))
    assert dead(swarm) == []


def test_a_deadlock_that_comes_and_goes_leaves_nothing_on_its_other_members(swarm):
    send(swarm, block("a", "@a", blocker={"waitingOn": ["b"]}))
    sizes = set()
    for _ in range(3):
        send(swarm, block("b", "@b", blocker={"waitingOn": ["a"]}), move("@b", "working", task={"id": "b"}))
        sizes.add(swarm.store.redis.hstrlen(swarm.store.keys.table("tasks"), "a"))
    assert len(sizes) == 1


def test_a_callers_own_failed_condition_is_a_refusal_and_not_a_settled_question(swarm):
    send(swarm, block())
    with pytest.raises(Refused, match="not blocked"):
        swarm.operator_client().answer(7, "Yes", task={"expectedState": "blocked"})


def test_refused_distress_is_answered_once(swarm):
    letter_id = swarm.client("@builder").send_many([move("@builder", "blocked")])[0].dead_letter_id
    swarm.operator_client().answer(letter_id, "Try again.")
    with pytest.raises(Settled):
        swarm.operator_client().answer(letter_id, "Try again.")


@pytest.mark.parametrize("key", ["reply_to", "inReplyToId", "inRepyTo", "blockId", "expectedBlock"])
def test_an_answer_that_names_its_question_under_a_wrong_key_approves_no_other(swarm, key):
    send(swarm, block(messageId="q1"), move("@operator", "working", body="Yes"), block(blocker=DROP, messageId="q2"))
    send(swarm, move("@operator", "working", body="Yes", **{key: "q1"}))
    assert task(swarm).state == "input-required"
    send(swarm, move("@operator", "working", body="No", **{key: "q2"}))
    assert task(swarm).state == "working"


def test_an_answer_resent_in_other_words_approves_no_other_question(swarm):
    send(swarm, block(), move("@operator", "working", body="Yes", messageId="a1"), block(blocker=DROP))
    send(swarm, move("@operator", "working", body="Yes.", messageId="a1"))
    assert (task(swarm).state, reasons(swarm)) == ("input-required", ["stale-state"])


def test_a_blocks_id_leads_to_its_task_until_that_is_forgotten(swarm):
    send(swarm, *(block(blocker={"summary": f"Step {n}."}, messageId=f"q{n}") for n in range(25)))
    send(swarm, move("@builder", "completed"))
    assert swarm.store.redis.hlen(swarm.store.keys.table("message_tasks")) == 20
    swarm.advance(days=100)
    assert swarm.store.redis.hlen(swarm.store.keys.table("message_tasks")) == 0


def test_an_assignee_that_withdraws_its_question_is_warned_and_those_asked_can_see_it(swarm):
    send(swarm, block(to="@lead"))
    receipt = swarm.client("@builder").send(move("@builder", "working", body="Still waiting."))
    assert "withdrew the open question" in receipt.warning
    assert queues(swarm) == {"@lead": ["(resumed)"], "@operator": ["(resumed)"]}


def test_mail_in_reply_to_a_block_is_told_that_it_answered_nothing(swarm):
    send(swarm, block(messageId="q1"))
    receipt = swarm.client("@operator").send(mail("@operator", body="eu-west", inReplyTo="q1"))
    assert "still input-required" in receipt.warning


def test_an_answer_that_names_two_options_is_refused_and_a_bare_number_earns_a_hint(swarm):
    send(swarm, block(blocker=REGIONS))
    with pytest.raises(Refused, match="give one of them"):
        swarm.client("@operator").answer(7, "US-east.", option=1)
    assert "free text" in swarm.client("@operator").answer(7, "2").warning


@pytest.mark.parametrize("key", ["in_reply_to", "reply_to", "blockId", "expected_block"])
def test_a_call_that_names_its_question_under_a_wrong_keyword_approves_no_other(swarm, key):
    send(swarm, block(messageId="q1"), move("@operator", "working", body="Yes"), block(blocker=DROP, messageId="q2"))
    assert "was answered by @operator" in swarm.client("@operator").answer(7, "Yes", **{key: "q1"}).warning
    assert task(swarm).state == "input-required"


def test_an_answer_whose_in_reply_to_is_a_list_is_refused(swarm):
    send(swarm, block(), move("@operator", "working", body="Yes", inReplyTo=["older"]))
    assert (task(swarm).state, reasons(swarm)) == ("input-required", ["invalid-envelope"])


def test_a_reply_to_mail_whose_id_is_also_a_tasks_resumes_nothing(swarm):
    send(swarm, block(), mail("@qa", "@operator", messageId="7"))
    send(swarm, {"from": "@operator", "to": "@qa", "inReplyTo": "7", "body": "Yes", "task": {"state": "working"}})
    assert (task(swarm).state, reasons(swarm)) == ("input-required", ["ambiguous"])


def test_an_option_may_be_a_number_in_quotes(swarm):
    send(swarm, block(blocker=REGIONS), move("@operator", "working", task={"option": "2"}))
    assert pings(swarm, "@builder")[-1]["choice"] == "us-east"
