"""Agents that keep to the specification, but not to the usual path through it."""

import gzip
import itertools
import json

import pytest
from starlette.responses import JSONResponse, Response

from tests.a2a_agents import start_a_task
from tests.processes import until
from tests.talk import kinds, pings
from wakeline import Client
from wakeline.store import remote_tasks

QUICK_POLLS = {"remote_poll": 0.05}
NOT_FOUND = {"jsonrpc": "2.0", "id": 1, "error": {"code": -32001, "message": "No such task."}}


def words(*parts):
    return {"messageId": "m", "role": "ROLE_AGENT", "parts": list(parts)}


def remote(state, **status):
    return {"id": "r1", "contextId": "c", "status": {"state": f"TASK_STATE_{state}"} | status}


def result(value):
    return {"jsonrpc": "2.0", "id": 1, "result": value}


def always_shows(team, task):
    team.agent.intercept = lambda method: JSONResponse(result({"task": task} if method == "SendMessage" else task))


def looks_again(team, times=5):
    before = team.agent.calls.count("GetTask")
    until(lambda: team.agent.calls.count("GetTask") >= before + times)


def test_a_question_is_heard_although_a_slow_clock_stamped_it(make_team):
    team = make_team(QUICK_POLLS, streaming=False)
    always_shows(team, remote("WORKING", timestamp="2027-01-02T10:00:01Z"))
    team.assign("Size the market.")
    team.reaches("working")
    always_shows(
        team, remote("INPUT_REQUIRED", timestamp="2027-01-02T10:00:00.900Z", message=words({"text": "Which?"}))
    )
    assert team.reaches("input-required").blocker.summary == "Which?"


def test_a_task_with_no_state_gives_no_sign_of_life(make_team):
    team = make_team({"silent_task": 1}, streaming=False)
    always_shows(team, remote("WORKING"))
    team.assign("Size the market.")
    team.reaches("working")
    always_shows(team, remote("UNSPECIFIED"))
    assert "no word from @researcher" in until(team.alerts)[0]


def test_a_form_is_the_same_question_in_any_order_of_its_keys(make_team):
    team = make_team(QUICK_POLLS, streaming=False)
    form = dict.fromkeys(["year", "market", "currency", "amount", "region", "unit"], "string")
    always_shows(team, remote("INPUT_REQUIRED", message=words({"data": form})))
    team.assign("Size the market.")
    assert list(json.loads(team.reaches("input-required").blocker.summary)) == sorted(form)


def test_a_question_is_open_again_if_the_answer_gets_only_a_message(make_team):
    team = make_team(QUICK_POLLS, streaming=False)
    team.assign("Research the market.")
    first = team.reaches("input-required").block_id
    refusal = JSONResponse(result({"message": words({"text": "That is no year."})}))
    team.agent.intercept = lambda method: refusal if method == "SendMessage" else None
    team.lead.answer("7", "Blue.")
    until(lambda: team.lead.task("7").block_id not in (None, first))
    assert team.ping("@lead", "message")["body"] == "That is no year."
    team.agent.intercept = lambda method: None
    team.lead.answer("7", "2026")
    team.reaches("completed")


def test_a_bare_state_that_an_answer_does_not_change_is_asked_again_once(make_team):
    team = make_team(QUICK_POLLS, streaming=False)
    always_shows(team, remote("AUTH_REQUIRED"))
    team.assign("Size the market.")
    first = team.reaches("auth-required").block_id
    team.lead.answer("7", "I have signed in.")
    until(lambda: team.lead.task("7").block_id not in (None, first))
    looks_again(team)
    assert [item.kind for item in team.lead.task("7").history] == ["assigned", "blocked", "resumed", "blocked"]


def test_an_agent_that_goes_on_without_saying_so_has_not_asked_again(make_team):
    team = make_team(QUICK_POLLS, streaming=False)
    team.assign("Draft the report.")
    team.reaches("input-required")
    team.lead.answer("7", "2026")
    until(lambda: len(team.agent.messages) == 2)
    looks_again(team)
    team.agent.executor.may_go_on.set()
    team.reaches("completed")
    assert [item.kind for item in team.lead.task("7").history].count("blocked") == 1


def test_a_refusal_does_not_answer_the_question_that_was_put_to_the_agent(team):
    always_shows(team, remote("REJECTED"))
    Client("@builder", swarm=team.live).block("9", "No region.", "Name it.", to="@researcher")
    assert team.ping("@builder", "message")["body"] == "[rejected]"
    assert team.operator.task("9").state == "input-required" and kinds(team.live, "@operator") == ["blocked"]


def test_two_agents_that_fail_at_everything_do_not_wake_each_other_for_ever(make_team, make_agent):
    critic = make_agent()
    team = make_team(more_agents={"critic": {"a2a": critic.url}})
    always_shows(team, remote("FAILED"))
    critic.intercept = lambda method: JSONResponse(result({"task": remote("FAILED") | {"id": "r2"}}))
    Client("@critic", swarm=team.live).send(to="@researcher", body="Hello there.")
    until(lambda: kinds(team.live, "@operator") == ["failed", "failed"])
    assert not any(ping["wake"] for ping in pings(team.live, "@researcher"))


def test_work_that_is_handed_over_and_back_is_not_ended_by_its_first_remote_task(team):
    team.assign("Wait for it.")
    first = team.reaches("working").remote.task_id
    team.stop_hosts()
    team.lead.assign("7", "@builder")
    team.lead.assign("7", "@researcher", "Use the new figures.")
    team.operator.agents.pause("@researcher")
    team.agent.executor.may_go_on.set()
    team.start_host()
    until(lambda: not remote_tasks.followed(team.live.store))
    assert team.lead.task("7").state == "submitted"
    team.operator.agents.resume("@researcher")
    assert team.reaches("completed").remote.task_id != first


def test_a_pushed_task_that_is_canceled_gets_a_cancel_and_no_message(team):
    team.agent.push_to(f"{team.site.url}/v1/a2a?to=@lead", token=team.site.token("@researcher"))
    task_id = start_a_task(team.agent, "Research the market.")
    team.ping("@lead", "blocked")
    team.operator.cancel(task_id)
    until(lambda: "CancelTask" in team.agent.calls)
    assert len(team.agent.messages) == 1


def test_a_task_that_only_one_of_two_replicas_knows_is_not_lost(make_team):
    team = make_team(QUICK_POLLS, streaming=False)
    team.assign("Research the market.")
    team.reaches("input-required")
    replies = itertools.cycle([None, JSONResponse(NOT_FOUND)])
    team.agent.intercept = lambda method: next(replies)
    looks_again(team, 10)
    assert team.alerts() == []


def test_a_cancel_during_an_outage_does_not_tell_of_the_outage_again(make_team):
    team = make_team(QUICK_POLLS, streaming=False)
    team.assign("Wait for it.")
    team.reaches("working")
    team.agent.intercept = lambda method: Response(status_code=503)
    told = team.ping("@operator", "stalled")
    team.lead.cancel("7")
    until(lambda: team.agent.calls.count("CancelTask") > 8)
    assert pings(team.live, "@operator") == [told]


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_result_past_the_limit_is_told_once_with_its_task_and_not_fetched_again(make_team, is_packed):
    team = make_team(QUICK_POLLS, streaming=False)
    always_shows(team, remote("WORKING"))
    team.assign("Size the market.")
    team.reaches("working")
    body = json.dumps(result(remote("COMPLETED", message=words({"text": "x" * 34_000_000})))).encode()
    reply = Response(gzip.compress(body, 1), headers={"content-encoding": "gzip"}) if is_packed else Response(body)
    team.agent.intercept = lambda method: reply
    assert "for task '7' is too large" in until(team.alerts)[0]
    assert remote_tasks.followed(team.live.store) == []


def test_a_packed_reply_is_read(team):
    body = gzip.compress(json.dumps(result({"message": words({"text": "Twelve."})})).encode())
    team.agent.intercept = lambda method: Response(body, headers={"content-encoding": "gzip"})
    team.assign("Size the market.")
    assert team.ping("@lead", "closed")["body"] == "Twelve."


@pytest.mark.parametrize("answer", ['{"a": 1' + "0" * 400 + "}", '{"a":' * 40 + "1" + "}" * 40], ids=["large", "deep"])
def test_an_answer_to_a_form_that_protobuf_cannot_hold_goes_as_text(team, answer):
    team.assign("Form for the refund.")
    team.reaches("input-required")
    team.lead.answer("7", answer)
    team.reaches("completed")
    assert team.agent.messages[-1]["parts"] == [{"text": answer}]
