import json

import msgspec
import pytest
from a2a import types

from tests.a2a_agents import start_a_task
from tests.processes import until
from tests.talk import assign, dead, kinds, move, pings, send
from wakeline import Client, Operator
from wakeline.client.remote.pushes import take_push
from wakeline.rules.records import RemoteIds


def status(state, *parts, timestamp=None, message_id="m", task_id="t"):
    parts = [{"text": part} if type(part) is str else part for part in parts]
    written = {"state": state, "timestamp": timestamp}
    if parts:
        written["message"] = {"messageId": message_id, "role": "ROLE_AGENT", "parts": parts}
    return {"statusUpdate": {"taskId": task_id, "contextId": "c", "status": written}}


def artifact(*parts, append=False, artifact_id="a"):
    parts = [{"text": part} if type(part) is str else part for part in parts]
    return {
        "artifactUpdate": {"taskId": "t", "artifact": {"artifactId": artifact_id, "parts": parts}, "append": append}
    }


def push(swarm, *events, to="@lead", agent="@researcher"):
    client = Client(agent, swarm=swarm.client(agent).swarm, vouch=True)
    return [take_push(client, json.dumps(event).encode(), to).outcome for event in events]


def task(swarm, task_id="t"):
    return swarm.client("@operator").task(task_id)


@pytest.mark.parametrize("to", [None, "@lead"])
def test_the_sdks_own_pushes_bring_the_question_and_the_result_and_no_progress(site, make_agent, to):
    agent, operator = make_agent(), Operator(swarm=site.live)
    credentials = types.AuthenticationInfo(scheme="Bearer", credentials=site.token("@researcher"))
    agent.push_to(f"{site.url}/v1/a2a" + (f"?to={to}" if to else ""), authentication=credentials)
    task_id = start_a_task(agent, "Research the market.")
    assert operator.task(task_id).assignee == "@researcher"
    assert kinds(site.live, "@operator") == ["blocked"] and kinds(site.live, "@lead") == (["blocked"] if to else [])

    start_a_task(agent, "2026", taskId=task_id)
    until(lambda: operator.task(task_id).state == "completed")
    history = [item.body for item in operator.task(task_id).history]
    assert "Reading the sources." in history and "The report for 2026" in history[-1] and "a.pdf" in history[-1]
    assert [ping["body"] for ping in pings(site.live, "@lead") if ping["wake"]] == (history[-1:] if to else [])
    assert "progress" not in str(kinds(site.live, "@lead")) and dead(site.live) == []


@pytest.mark.parametrize("header", ["A2A-Notification-Token", "X-A2A-Notification-Token"])
def test_the_token_may_come_in_either_sdks_header(site, header):
    reply = site.caller().post("/v1/a2a", json=status("working"), headers={header: site.token("@researcher")})
    assert reply.status_code == 200


@pytest.mark.parametrize(
    ("event", "shown"),
    [
        (status("TASK_STATE_INPUT_REQUIRED", {"data": {"field": "amount"}}), '{"field": "amount"}'),
        (status("input-required", {"kind": "file", "file": {"name": "a.png", "uri": "https://x/a"}}), "https://x/a"),
        (status("input-required", {"raw": "YSxiCjEsMg==", "filename": "a.csv"}), "a,b\n1,2"),
        (status("input-required", {"raw": "/9j/4AAQ", "filename": "a.jpg"}), "came with no link"),
        (status("auth-required"), "needs to be authorized"),
        (status("failed"), "did not say why"),
    ],
)
@pytest.mark.parametrize("is_pushed", [True, False], ids=["pushed", "as an envelope"])
def test_a_state_with_no_text_is_accepted_and_shows_what_it_has(swarm, event, shown, is_pushed):
    if is_pushed:
        push(swarm, event)
    else:
        swarm.client("@researcher").send(task=event["statusUpdate"])
    (ping,) = pings(swarm, "@operator")
    assert ping["kind"] in ("blocked", "failed") and shown in ping["blocker"]["summary"]


def test_a_form_that_is_a_plain_choice_gives_options(swarm):
    push(swarm, status("input-required", "Which?", {"data": {"options": ["EU", "US"]}}))
    assert (task(swarm).blocker.summary, task(swarm).blocker.options) == ("Which?", ["EU", "US"])


def test_artifacts_are_appended_replaced_and_then_forgotten(swarm):
    push(swarm, status("working"), artifact("A draft"), artifact("The fi"), artifact("nal", append=True))
    assert pings(swarm, "@lead") == []
    push(swarm, status("completed"))
    assert [ping["body"] for ping in pings(swarm, "@lead")] == ["The final"] == [task(swarm).history[-1].body]
    assert swarm.store.redis.keys(f"{swarm.store.keys.prefix}remote-artifact*") == []


def test_a_question_comes_with_the_draft_that_it_is_about(swarm):
    push(swarm, status("working"), artifact("Dear Sir"), status("input-required", "May I send this?"))
    assert pings(swarm, "@operator")[0]["body"] == "Dear Sir"


def test_a_whole_task_of_0_3_has_its_result_with_it(swarm):
    artifacts = [{"artifactId": "a", "parts": [{"kind": "text", "text": "42"}]}]
    whole = {"kind": "task", "id": "t", "artifacts": artifacts}
    push(swarm, whole | {"status": {"state": "working"}}, whole | {"status": {"state": "completed"}})
    assert [ping["body"] for ping in pings(swarm, "@lead")] == ["42"]


def test_pushed_artifacts_past_the_limit_are_cut_and_say_so(swarm):
    push(swarm, status("working"), *[artifact("x" * 700_000, append=True)] * 4, status("completed"))
    assert pings(swarm, "@lead")[0]["body"].endswith("The agent has all of it.]")


def test_an_artifact_after_the_end_is_kept_in_the_history(swarm):
    push(swarm, status("completed"), artifact("Late."))
    assert task(swarm).history[-1].body == "Late."


@pytest.mark.parametrize(("to", "reader"), [("@lead", "@lead"), (None, "@operator")])
def test_a_message_wakes_its_reader_once_and_is_in_its_tasks_history(swarm, to, reader):
    message = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "It is 42."}]}
    push(swarm, status("working"), *[{"message": message | {"taskId": "t"}}] * 2, *[{"message": message}] * 2, to=to)
    assert [(ping["body"], ping["wake"]) for ping in pings(swarm, reader)] == [("It is 42.", True)] * 2
    push(swarm, status("completed"), to=to)
    assert [item.body for item in task(swarm).history] == ["", "It is 42.", "It is 42."]


@pytest.mark.parametrize("timestamp", [None, "2027-01-02T10:00:00Z"])
def test_a_repeated_push_does_not_reopen_an_answered_question(swarm, timestamp):
    asking = status("input-required", "Which branch?", timestamp=timestamp)
    push(swarm, asking)
    swarm.client("@lead").answer("t", "main")
    assert push(swarm, asking) == ["duplicate"] and task(swarm).state == "working"


@pytest.mark.parametrize(
    "again",
    [
        [status("working"), status("input-required", "Which branch?")],
        [status("input-required", "Which branch?", message_id="m2")],
        [status("input-required", "Which branch?", timestamp="2027-01-02T10:00:00Z")],
    ],
    ids=["after working", "under a new id", "with a new time"],
)
def test_a_question_that_is_really_asked_again_is_heard(swarm, again):
    push(swarm, status("working"), status("input-required", "Which branch?"))
    swarm.client("@lead").answer("t", "main")
    push(swarm, *again)
    assert kinds(swarm, "@operator") == ["blocked"]


def test_a_push_that_comes_late_does_not_withdraw_a_question(swarm):
    asking = status("input-required", "Which?", timestamp="2027-01-02T10:00:01Z")
    assert push(swarm, asking, status("working", timestamp="2027-01-02T10:00:00Z")) == ["delivered", "duplicate"]
    assert task(swarm).state == "input-required" and dead(swarm) == []


def test_progress_that_says_nothing_new_is_a_sign_of_life(swarm):
    for _ in range(3):
        push(swarm, status("working"))
        swarm.advance(minutes=40)
    assert pings(swarm, "@operator") == [] and len(task(swarm).history) == 1


def test_two_agents_may_use_the_same_id(swarm):
    push(swarm, status("working"))
    push(swarm, status("input-required", "Which?"), agent="@critic")
    assert (task(swarm).state, task(swarm, "@critic/t").state) == ("working", "input-required")


def test_an_agent_may_push_under_the_id_of_a_task_that_it_was_given(swarm):
    swarm.client("@lead").send(assign("t", "@researcher"))
    swarm.client("@researcher").start("t")
    push(swarm, status("submitted"), artifact("42"), status("completed"), to=None)
    assert [ping["body"] for ping in pings(swarm, "@lead")] == ["42"] and dead(swarm) == []


def test_a_canceled_task_wakes_whoever_awaits_its_result(swarm):
    push(swarm, status("working"), status("canceled"))
    assert kinds(swarm, "@lead") == ["closed"]


def test_a_push_in_wakelines_own_shape_keeps_its_blocker(swarm):
    blocker = {"summary": "No region.", "requestedInput": "Name it."}
    push(swarm, {"task": {"id": "t", "state": "input-required", "blocker": blocker}})
    assert task(swarm).blocker.requested_input == "Name it."


def test_labelled_lines_in_a_status_message_fill_the_blocker(swarm):
    push(swarm, status("input-required", "Blocker Summary: No region.\nExact Requested Input: Name it."))
    assert task(swarm).blocker.requested_input == "Name it."


def test_a_result_for_nobody_goes_to_the_operator_with_the_name_it_was_meant_for(swarm):
    push(swarm, status("working"), artifact("The report."), status("completed"), to="the lead")
    assert task(swarm).state == "completed" and dead(swarm) == []
    assert [(ping["body"], ping["extra"]) for ping in pings(swarm, "@operator")] == [
        ("The report.", {"meantFor": "the lead"})
    ]


@pytest.mark.parametrize("ending", [[], [move("@lead", "canceled", task={"id": "t"})]])
def test_a_wordless_step_leaves_no_trace_even_if_the_task_was_canceled_meanwhile(swarm, ending):
    send(swarm, assign("t", "@researcher"), *ending)
    before = len(task(swarm).history)
    report = json.dumps(move("@researcher", "submitted", task={"id": "t"}))
    control = json.dumps({"sender": "@researcher", "remote": RemoteIds("r", "c")}, default=msgspec.to_builtins)
    swarm.store.redis.xadd(swarm.store.keys.intake, {"envelope": report, "wakeline:control": control})
    swarm.run()
    assert dead(swarm) == [] and len(task(swarm).history) == before
    assert task(swarm).remote.task_id == "r"
