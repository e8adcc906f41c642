import json

import pytest

from tests.talk import BLOCKER, assign, block, dead, kinds, mail, move, pings, queues, reasons, send, task

LIMIT = 1024 * 1024


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def test_a_ping_has_exactly_the_documented_shape(swarm):
    send(swarm, assign(), block(to="@lead", messageId="b-17", subject="Stuck", partOfThread=3))
    (ping,) = pings(swarm, "@operator")
    assert ping.pop("at").endswith("Z")
    assert ping == {
        "v": 1,
        "kind": "blocked",
        "wake": True,
        "to": "@operator",
        "from": "@builder",
        "priority": "high",
        "messageId": "b-17",
        "subject": "Stuck",
        "body": "",
        "extra": {"partOfThread": 3},
        "task": {"id": "7", "state": "input-required", "priorState": "submitted", "originator": "@lead"}
        | {"assignee": "@builder", "asked": ["@lead"], "extra": {}},
        "blocker": BLOCKER | {"options": [], "retry": None, "artifactLink": None, "waitingOn": []},
    }


@pytest.mark.parametrize(
    ("envelope", "named"),
    [
        (mail(to=["@a", 5]), "`to`"),
        (mail(to=" "), "`to`"),
        (mail(sender=""), "`from`"),
        (mail(body={"a": 1}), "`body`"),
        (mail(body=" "), "`body`"),
        (mail(priority="urgent"), "`priority`"),
        (mail(wakeSuppressed="yes"), "`wakeSuppressed`"),
        (mail(wakeSuppressed=1), "`wakeSuppressed`"),
        (mail(messageId=True), "`messageId`"),
        (mail(task=[1]), "`task` has the wrong type; send an object"),
        (mail(task={"blocker": BLOCKER}), "`task.state`"),
        (move("@b", 3), "`task.state`"),
        (move("@b", "working", task={"id": {}}), "`task.id`"),
        (move("@b", "working", task={"expiresAt": "02/01/2027"}), "`task.expiresAt`"),
        (move("@b", "working", task={"expectedState": "busy"}), "`task.expectedState`"),
        (move("@b", "working", task={"status": {"timestamp": 5}}), "`task.status.timestamp`"),
        (move("@b", "blocked", task={"blocker": "help"}), "`task.blocker`"),
        (block(blocker={"waitingOn": "8"}), "`task.blocker.waitingOn` has the wrong type; send a list"),
    ],
)
def test_an_invalid_envelope_is_refused_with_the_key_named(swarm, envelope, named):
    send(swarm, envelope)
    assert reasons(swarm) == ["invalid-envelope"]
    assert named in dead(swarm)[0]["detail"].decode()


def test_each_limit_holds_exactly(swarm):
    room = LIMIT - len(json.dumps(mail(body="")))
    for at_limit, over in (
        (mail(body="x" * room), mail(body="x" * (room + 1))),
        (mail(deep=nested(63)), mail(deep=nested(64))),
        (mail(messageId="m" * 512), mail(messageId="m" * 513)),
        (assign("#" + "t" * 512), assign("t" * 513)),
    ):
        before = reasons(swarm)
        send(swarm, at_limit, over)
        assert reasons(swarm) == [*before, "too-large"]
        assert dead(swarm)[-1]["envelope"] == json.dumps(over).encode()
    assert kinds(swarm, "@lead") == ["refused"]


def test_an_oversized_block_wakes_the_operator_wherever_its_state_stands(swarm):
    send(swarm, {"from": "@builder", "body": "x" * 2 * LIMIT, "task": {"state": "blocked"}, "log": "y" * LIMIT})
    assert queues(swarm) == {"@builder": ["refused"], "@operator": ["refused"]}


def test_oversized_flat_fields_are_kept_as_a_json_object(swarm):
    fields = {"from": "@builder", "to": "@lead", "body": "x" * 2 * LIMIT}
    swarm.store.redis.xadd(swarm.store.keys.intake, fields)
    swarm.run()
    assert (reasons(swarm), json.loads(dead(swarm)[0]["envelope"])) == (["too-large"], fields)


def test_bytes_that_are_not_utf8_are_kept_exactly(swarm):
    raw = json.dumps(block()).encode("utf-16")
    send(swarm, raw)
    assert [(letter["reason"], letter["from"], letter["envelope"]) for letter in dead(swarm)] == [
        (b"malformed", b"", raw)
    ]
    assert queues(swarm) == {"@operator": ["refused"]}


def test_a_block_in_a_code_fence_is_refused_by_name_and_still_heard(swarm):
    send(swarm, f"```json\n{json.dumps(block())}\n```".encode())
    assert b"Markdown code fence" in dead(swarm)[0]["detail"]
    assert queues(swarm) == {"@operator": ["refused"]}


def test_a_byte_order_mark_and_crlf_change_nothing(swarm):
    send(swarm, b"\xef\xbb\xbf" + json.dumps(block(), indent=1).replace("\n", "\r\n").encode() + b"\r\n")
    assert kinds(swarm, "@operator") == ["blocked"]


@pytest.mark.parametrize("line", ["- **{}:** {}", "{}: {}", "* **{}**: {}", "1. __{}:__ {}", "  **{}:**{}"])
def test_labelled_lines_are_read_however_they_are_marked_up(swarm, line):
    values = {
        "task/issue id": "`#41`\r\nnot the id",
        "BLOCKER SUMMARY": "Down.\r\nSince noon.",
        "Exact Requested Input": "*A* mirror.",
    }
    body = "\r\n".join(line.format(*item) for item in values.items())
    send(swarm, {"from": "@builder", "body": body, "task": {"state": "blocked", "blocker": {"summary": " "}}})
    blocker = task(swarm, "41").blocker
    assert (blocker.summary, blocker.requested_input) == ("Down.\nSince noon.", "*A* mirror.")


def test_an_a2a_v03_task_stands_as_it_is_and_loses_nothing(swarm):
    parts = [{"kind": "text", "text": "Sign in."}, {"kind": "data", "data": {"url": "https://example.com"}}]
    status = {"state": "auth-required", "message": {"parts": parts}}
    send(swarm, {"from": "@builder", "task": {"kind": "task", "id": "t", "contextId": "c", "status": status}})
    (ping,) = pings(swarm, "@operator")
    assert ping["body"] == ping["blocker"]["requestedInput"] == 'Sign in.\n{"url": "https://example.com"}'
    assert ping["task"]["extra"] == {"kind": "task", "contextId": "c", "status": status}


def test_a_task_without_a_state_rides_along_as_extra(swarm):
    send(swarm, mail(task={"id": 7}))
    assert [(ping["task"], ping["extra"]) for ping in pings(swarm, "@builder")] == [(None, {"task": {"id": 7}})]


def test_a_reply_prefers_the_message_that_its_recipient_sent(swarm):
    send(swarm, *(block(name, f"@{name}", "@lead", messageId=1) for name in "abc"))
    send(swarm, mail(to="@b", inReplyTo=1, task={"state": "working"}))
    assert [task(swarm, name).state for name in "abc"] == ["input-required", "working", "input-required"]


def test_a_new_assignment_never_takes_the_task_that_it_replies_to(swarm):
    send(swarm, block(messageId="b"), mail(messageId="m", inReplyTo="b", task={"state": "submitted"}))
    assert (task(swarm).state, task(swarm, "@lead/m").state) == ("input-required", "submitted")


def test_a_duplicate_is_known_even_after_its_id_was_used_for_something_else(swarm):
    first = mail(messageId=1, body="First.")
    send(
        swarm, first, mail(messageId=1, body="Second."), mail("@qa", messageId=1), dict(reversed(first.items())), first
    )
    assert len(pings(swarm, "@builder")) == 3
    swarm.advance(days=7, seconds=1)
    send(swarm, first)
    assert len(pings(swarm, "@builder")) == 4


def test_a_refused_message_may_be_sent_again(swarm):
    cancel = move("@lead", "canceled", messageId="c")
    send(swarm, cancel, assign(), cancel)
    assert task(swarm).state == "canceled"


def test_a_receipt_warns_of_a_recipient_that_never_spoke(swarm):
    lead = swarm.client("@lead")
    assert "never been heard from" in lead.send(to="@bilder", body="Deploy it.").warning
    send(swarm, mail("@builder", "@lead"))
    assert lead.send(to="@builder", body="Deploy it.").warning is None


def test_mail_to_the_worker_is_dropped_but_a_block_to_it_is_heard(swarm):
    send(swarm, mail(to="@wakeline", messageId="m"), block(to="@wakeline"))
    assert swarm.operator_client().messages.explain("m")[0].outcome == "dropped"
    assert queues(swarm) == {"@builder": ["(blocked)"], "@operator": ["blocked"]}


def test_only_listed_agents_may_send_but_a_strangers_block_is_heard(make_swarm):
    swarm = make_swarm(operator="@dana", agents={"lead": {}})
    send(swarm, block(sender="@ghost"), mail("@operator", "@lead"))
    assert (reasons(swarm), queues(swarm)) == (["unknown-sender"], {"@dana": ["refused"], "@lead": ["message"]})
    assert pings(swarm, "@lead")[0]["from"] == "@dana"


@pytest.mark.parametrize(
    ("envelope", "outcome"),
    [
        (mail(body="**NO_REPLY**"), "dropped"),
        ({"from": "@b", "task": {"type": "ping"}}, "dropped"),
        ({"from": "@b", "type": "idle_notification", "summary": "Fixed the login."}, "dead-lettered"),
        (mail(type="capacity_advert"), "dead-lettered"),
        (mail(body="HEARTBEAT_OK, but the disk is nearly full"), "delivered"),
        (move("@b", "completed", body="I'm idle and ready for the next task."), "delivered"),
    ],
)
def test_idle_signals_are_dropped_only_when_they_say_nothing_else(swarm, envelope, outcome):
    assert swarm.client("@lead").send_many([envelope])[0].outcome == outcome


@pytest.mark.parametrize(
    "signal",
    [{"body": "NO_REPLY[FAIL] quota"}, {"body": '{"type": "heartbeat", "completedStatus": "blocked"}', "to": "@all"}],
)
def test_a_signal_that_reports_trouble_wakes_the_operator_even_if_muted(swarm, signal):
    send(swarm, {"from": "@builder", "priority": "low"} | signal)
    assert queues(swarm) == {"@operator": ["message"]}
