"""However an agent says that it is stuck, the operator hears."""

import json

import pytest

from tests.talk import BLOCKER, assign, block, clear, dead, kinds, mail, move, pings, queues, reasons, send, task

A2A_STATUS = {"state": "TASK_STATE_INPUT_REQUIRED", "message": {"parts": [{"text": "Name the region."}]}}
LINES = "- **Task ID:** 7\n- **Blocker Summary:** No region.\n- **Exact Requested Input:** Name the region."


@pytest.mark.parametrize(
    "keys",
    [
        {"task": {"id": "7", "status": "blocked", "blocker": BLOCKER}},
        {"task": {"id": "7", "newState": "InputRequired", "blocker": BLOCKER}},
        {"task": {"id": "7", "state": "blocked"} | BLOCKER},
        {"task": {"id": "7", "state": "blocked"}, "blocker": BLOCKER},
        {"Task": {"ID": "7", "State": "blocked", "Blocker": {"Summary": "?", "requested_input": "Name the region."}}},
        {"task": json.dumps({"id": "7", "state": "blocked", "blocker": BLOCKER})},
        {"task": {"id": "7", "state": "blocked", "blocker": json.dumps(BLOCKER)}},
        {"task": 7, "state": "blocked", "blocker": BLOCKER},
        {"task_id": "7", "new_state": "input_required"} | BLOCKER,
        {"taskId": "7", "status": "blocked", "blocker": BLOCKER},
        {"kind": "task", "id": "7", "contextId": "c", "status": A2A_STATUS},
        {"statusUpdate": {"taskId": "7", "status": A2A_STATUS}},
        {"task.id": "7", "task.state": "input-required", "blocker": BLOCKER},
        {"body": LINES},
        {"task": {"id": "7"}, "body": LINES + "\nNew State: auth-required"},
    ],
    ids=json.dumps,
)
def test_a_misshapen_block_whose_meaning_is_plain_is_a_block(swarm, keys):
    send(swarm, {"from": "@builder"} | keys)
    assert queues(swarm) == {"@builder": ["(blocked)"], "@operator": ["blocked"]}
    assert task(swarm).blocker.requested_input == "Name the region."


@pytest.mark.parametrize(
    "keys",
    [
        {"task": {"id": "7", "status": "blocked"}, "to": "@lead", "body": "Help."},
        {"state": "blocked", "body": "Help."},
        {"blocker": BLOCKER},
        {"result": {"task": {"id": "7", "status": {"state": "input-required"}}}},
        {"to": "@lead", "body": {"status": "blocked"}},
        {"status": "failed", "error": "Help."},
        {"task": {"id": "7", "status": "stuck"}},
    ],
    ids=json.dumps,
)
def test_one_whose_meaning_is_not_is_refused_distress(swarm, keys):
    send(swarm, {"from": "@builder"} | keys)
    assert kinds(swarm, "@operator") == ["refused"]
    assert len(swarm.operator_client().tasks.blocked().distress) == 1


@pytest.mark.parametrize(
    "keys",
    [
        {"type": "heartbeat", "status": "blocked", "error": "No quota."},
        {"type": "heartbeat", "error": "No quota."},
        {"type": "idle_notification", "idleReason": "blocked"},
        {"body": '{"type": "idle_notification", "idleReason": "needs_input"}'},
        {"body": '{"type": "permission_request", "tool_name": "Bash"}'},
        {"subject": "[blocked] The key is missing"},
        {"subject": "🚨 [builder] [Blocked: credentials]"},
        {"subject": "**BLOCKED:** no key", "priority": "low"},
        {"blocker": BLOCKER, "body": "See the blocker."},
        {"body": "See the keys.", "status": ["blocked"]},
        {"body": "See the keys.", "status": {"value": "blocked"}},
        {"body": "See the keys.", "blocker": "No credentials"},
        {"body": "See the keys.", "isBlocked": True},
        {"subject": "Task blocked: #12"},
        {"subject": "Task #12 is blocked"},
        {"body": "The nightly run.", "checks": [{"name": "lint", "status": "failed"}]},
    ],
    ids=json.dumps,
)
def test_a_sign_of_trouble_wakes_its_recipient_and_the_operator(swarm, keys):
    send(swarm, {"from": "@builder", "to": "@lead"} | keys)
    assert queues(swarm) == {"@lead": ["message"], "@operator": ["message"]}


@pytest.mark.parametrize(
    "keys",
    [
        {"body": "I was blocked yesterday, but it is mended."},
        {"subject": "Blocked users can still post"},
        {"subject": "Re: [blocked] The key is missing"},
        {"subject": "Unblocked: task 7"},
        {"status": "completed", "taskId": "7"},
        {"priorState": "blocked"},
        {"blocker": "None", "blocked": False},
    ],
    ids=json.dumps,
)
def test_prose_and_other_keys_are_not_guessed_at(swarm, keys):
    send(swarm, mail() | keys)
    assert queues(swarm) == {"@builder": ["message"]}


@pytest.mark.parametrize("state", ["working", "completed"])
def test_a_blocker_beside_a_state_that_takes_none_reaches_the_operator(swarm, state):
    send(swarm, assign())
    receipt = swarm.client("@builder").send(move("@builder", state, task={"blocker": BLOCKER}))
    (ping,) = pings(swarm, "@operator")
    assert (ping["wake"], ping["blocker"]["requestedInput"], task(swarm).state) == (True, "Name the region.", state)
    assert "report input-required" in receipt.warning


def test_an_answer_that_quotes_its_question_or_has_a_blank_blocker_is_no_trouble(swarm):
    send(swarm, assign(), block(), move("@lead", "working", task={"blocker": BLOCKER}))
    send(swarm, move("@builder", "completed", task={"blocker": {"summary": "", "requestedInput": ""}}))
    assert kinds(swarm, "@operator") == []


def test_the_same_trouble_wakes_the_operator_once_in_a_while(swarm):
    for minutes in (0, 5, 5, 6):
        swarm.advance(minutes=minutes)
        send(swarm, {"from": "@builder", "type": "heartbeat", "status": "blocked", "at": swarm.now.isoformat()})
    assert kinds(swarm, "@operator") == ["message", "(message)", "(message)", "message"]


def test_one_refused_block_sent_many_times_is_one_ping_and_one_row_with_a_count(swarm):
    send(swarm, *(move("@builder", "blocked", body="Help.", messageId=number) for number in range(60)))
    swarm.advance(minutes=1)
    send(swarm, *(move("@builder", "blocked", body="Help.", messageId=f"m{number}") for number in range(40)))
    (distress,) = swarm.operator_client().tasks.blocked().distress
    assert (kinds(swarm, "@operator"), distress.times, len(dead(swarm))) == (["refused"], 100, 100)


def test_refused_distress_that_comes_again_after_its_answer_is_heard_again(swarm):
    send(swarm, move("@builder", "blocked", body="Help."))
    swarm.operator_client().answer(7, "Try again.")
    assert (swarm.operator_client().tasks.blocked().distress, kinds(swarm, "@operator")) == ([], [])
    send(swarm, move("@builder", "blocked", body="Help."))
    assert kinds(swarm, "@operator") == ["refused"]


def test_a_new_failure_of_a_finished_task_is_heard_and_a_mere_resend_is_not(swarm):
    builder = swarm.client("@builder")
    woken = [builder.fail("nightly", summary).woken for summary in ("Disk full", "Disk full", "Bucket deleted")]
    clear(swarm)
    swarm.advance(days=1)
    assert [*woken, builder.fail("nightly", "Disk full").woken] == [["@operator"], [], ["@operator"], ["@operator"]]
    assert pings(swarm, "@operator")[0]["blocker"]["summary"] == "Disk full"


def test_an_oversized_block_is_heard_under_any_of_the_states_keys(swarm):
    padding = "x" * 1024 * 1024
    send(swarm, *({"from": "@a", "log": padding, "task": {key: "blocked"}} for key in ("status", "newState")))
    assert (reasons(swarm), kinds(swarm, "@operator")) == (["too-large"] * 2, ["refused"] * 2)


@pytest.mark.parametrize(
    "keys", [{"subject": "[blocked] No key"}, {"body": '{"type": "permission_request"}'}, {"body": LINES}, BLOCKER]
)
def test_a_progress_note_in_the_words_of_a_block_wakes_the_operator(swarm, keys):
    send(swarm, move("@builder", "working"), move("@builder", "working", **keys))
    assert kinds(swarm, "@operator") == ["message"]


def test_an_answer_under_the_blocks_own_subject_is_no_trouble(swarm):
    send(swarm, assign(), block(), move("@lead", "working", subject="Task blocked: #7", body=LINES))
    assert kinds(swarm, "@operator") == []


def test_distress_that_differs_only_in_a_long_number_is_different(swarm):
    numbers = [1736000001, 1736000942]
    send(swarm, *(move("@builder", "blocked", task={"id": number}) for number in numbers))
    for number in numbers:
        swarm.client("@builder").fail("nightly", f"Charged account {number} twice.")
    assert kinds(swarm, "@operator") == ["refused", "refused", "failed", "failed"]


@pytest.mark.parametrize(
    "keys",
    [
        {"status": "blocked on credentials"},
        {"status": "⛔ BLOCKED: no key"},
        {"status": "waiting_for_user"},
        {"idleReason": "permission_prompt"},
        {"blocked": True},
        {"blockedBy": ["12"]},
        {"status": "stalled"},
        {"healthy": False},
        {"exitCode": 137},
        {"blockers": ["no key"]},
        {"lastError": "disk full"},
        {"errors": ["disk full"]},
        {"body": "Task ID: 7\nNew State: blocked\nBlocker Summary: Disk full."},
    ],
    ids=json.dumps,
)
def test_a_heartbeat_that_reports_trouble_in_any_key_wakes_the_operator(swarm, keys):
    send(swarm, {"from": "@builder", "type": "heartbeat"} | keys)
    assert kinds(swarm, "@operator") in (["message"], ["refused"])


@pytest.mark.parametrize(
    "keys",
    [
        {"error": "none"},
        {"errors": {"count": 0}},
        {"exitCode": 0, "ok": True},
        {"blockers": ["N/A"]},
        {"status": "unblocked"},
    ],
    ids=json.dumps,
)
def test_a_heartbeat_that_reports_the_absence_of_trouble_is_dropped(swarm, keys):
    send(swarm, {"from": "@builder", "type": "heartbeat"} | keys)
    assert (queues(swarm), dead(swarm)) == ({}, [])


@pytest.mark.parametrize(
    "keys",
    [
        {"subject": "Blocked on a missing key"},
        {"subject": "Status: blocked"},
        {"subject": "[needs-input] region"},
        {"type": "task_blocked"},
        {"body": '```json\n{"type": "permission_request"}\n```\n'},
    ],
    ids=json.dumps,
)
def test_mail_that_opens_by_saying_it_is_blocked_wakes_the_operator_too(swarm, keys):
    send(swarm, mail() | keys)
    assert queues(swarm) == {"@builder": ["message"], "@operator": ["message"]}


def test_a_template_filled_in_with_none_names_no_blocker(swarm):
    send(swarm, assign(), move("@builder", "completed", task={"blocker": "none"}))
    send(swarm, mail(body="Done.\nBlocker Summary: none\nExact Requested Input: N/A"))
    assert queues(swarm) == {"@builder": ["message"], "@lead": ["closed"]}


def test_refused_distress_keeps_a_cause_that_stands_under_the_senders_own_key(swarm):
    send(swarm, {"from": "@builder", "status": "blocked", "error": "Disk full."})
    assert "Disk full." in pings(swarm, "@operator")[0]["body"]


def test_a_counter_does_not_make_repeated_distress_new(swarm):
    for n in range(3):
        send(swarm, {"from": "@builder", "type": "heartbeat", "status": "blocked", "seq": n, "uptime": 5 * n})
        send(swarm, move("@qa", "blocked", body=f"No key (attempt {n})."))
    assert [kind for kind in kinds(swarm, "@operator") if "(" not in kind] == ["message", "refused"]


@pytest.mark.parametrize("subject", ["[RESOLVED] Blocked on credentials", "BLOCKED: none", "Blocked on nothing"])
def test_a_subject_that_denies_a_block_raises_no_alarm(swarm, subject):
    send(swarm, mail(subject=subject))
    assert queues(swarm) == {"@builder": ["message"]}
