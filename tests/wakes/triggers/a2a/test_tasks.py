import json

import pytest
from starlette.responses import JSONResponse

from tests.a2a_agents import FORM, start_a_task
from tests.processes import until
from tests.talk import kinds, pings, wakeline
from wakeline import Client

RESULT = 'report:\nThe report for 2026\n\ndetails:\n{"pages": 12}\n\nFile a.pdf: https://files.example.com/a.pdf'
BOTH_WAYS = pytest.mark.parametrize("streaming", [True, False], ids=["streaming", "polling"])


@BOTH_WAYS
@pytest.mark.parametrize(("version", "binding"), [("1.0", "JSONRPC"), ("0.3", "JSONRPC"), ("1.0", "HTTP+JSON")])
def test_an_assignment_a_question_an_answer_and_a_result(make_team, streaming, version, binding):
    team = make_team(streaming=streaming, version=version, binding=binding)
    team.assign("Research the market.")
    assert team.ping("@operator", "blocked")["blocker"]["requestedInput"] == "Which year?"
    assert kinds(team.live, "@lead") == ["blocked"]

    team.lead.answer("7", "2026")
    assert team.ping("@lead", "closed")["body"] == RESULT
    task = team.lead.task("7")
    assert (task.state, task.history[-1].body, task.history[-1].sender) == ("completed", RESULT, "@researcher")
    first, second = team.agent.messages
    assert first["parts"] == [{"text": "Research the market."}] and second["parts"] == [{"text": "2026"}]
    assert (second["taskId"], second["contextId"]) == (task.remote.task_id, task.remote.context_id)
    assert kinds(team.live, "@lead") == ["closed"] and kinds(team.live, "@operator") == []
    assert task.remote.task_id in wakeline(team.live, "task", "7").out


@BOTH_WAYS
def test_a_form_is_shown_and_a_json_answer_goes_as_data(make_team, streaming):
    team = make_team(streaming=streaming)
    team.assign("Form: expenses.")
    assert json.loads(team.reaches("input-required").blocker.requested_input) == FORM
    team.lead.answer("7", '{"amount": 12.5}')
    team.reaches("completed")
    assert team.agent.messages[-1]["parts"][1] == {"data": {"amount": 12.5}}


@BOTH_WAYS
def test_a_bare_failure_and_a_bare_need_for_authorization_reach_the_operator(make_team, streaming):
    team = make_team(streaming=streaming)
    team.assign("Fail now.")
    team.assign("Sign in.", "8")
    assert "did not say why" in team.ping("@operator", "failed")["blocker"]["summary"]
    assert team.ping("@operator", "blocked")["task"]["state"] == "auth-required"
    team.lead.answer("8", "Done.")
    team.reaches("completed", "8")


def test_the_same_question_asked_again_is_heard_again(team):
    team.assign("Nag me.")
    first = team.reaches("input-required").block_id
    team.lead.answer("7", "Yes.")
    until(lambda: team.lead.task("7").block_id not in (None, first))
    assert len(team.agent.messages) == 2


@BOTH_WAYS
@pytest.mark.parametrize("ending", ["cancel", "hand over"])
def test_a_task_that_is_taken_away_is_canceled_even_while_its_agent_is_paused(make_team, streaming, ending):
    team = make_team(streaming=streaming)
    team.assign("Wait for it.")
    remote_id = team.reaches("working").remote.task_id
    team.operator.agents.pause("@researcher")
    team.lead.cancel("7") if ending == "cancel" else team.lead.assign("7", "@builder")
    until(lambda: team.agent.executor.canceled == [remote_id])
    until(lambda: not team.live.store.redis.scard(team.live.store.keys.followed))
    assert kinds(team.live, "@lead") == kinds(team.live, "@operator") == []


def test_a_task_that_the_agent_cancels_itself_wakes_its_originator(team):
    team.assign("Quit at once.")
    assert team.ping("@lead", "closed")["task"]["state"] == "canceled"
    assert kinds(team.live, "@lead") == ["closed"]


def test_a_task_that_is_handed_over_brings_its_questions_and_answers(team):
    team.lead.assign("7", "@builder", "Wait for the data.")
    Client("@builder", swarm=team.live).block("7", "Two sources.", "Which one?")
    team.lead.answer("7", "The census.")
    team.lead.assign("7", "@researcher", "Yours now.")
    team.reaches("working")
    text = team.agent.messages[0]["parts"][0]["text"]
    assert all(words in text for words in ("Wait for the data.", "Which one?", "The census.", "Yours now."))


@BOTH_WAYS
def test_a_long_task_holds_no_slot_has_no_timeout_and_is_not_called_silent(make_team, streaming):
    team = make_team({"silent_task": 3}, settings={"timeout": 3}, streaming=streaming)
    team.assign("Wait for it.")
    began = team.reaches("working").since
    until(lambda: team.operator.agents.explain("@researcher").standing == "quiet")
    until(lambda: (team.live.now - began).total_seconds() > 4)
    assert team.alerts() == [] and len(team.lead.task("7").history) <= 3
    team.agent.executor.may_go_on.set()
    assert team.ping("@lead", "closed")["body"] == "Done waiting."


def test_a_stream_brings_the_result_without_waiting_for_the_next_poll(make_team):
    team = make_team({"remote_poll": 600})
    team.assign("Wait for it.")
    until(lambda: "SubscribeToTask" in team.agent.calls)
    began = team.live.now
    until(lambda: (team.live.now - began).total_seconds() > 1)
    team.agent.executor.may_go_on.set()
    team.reaches("completed")
    assert team.agent.calls.count("SubscribeToTask") == 1 and team.agent.calls.count("GetTask") <= 4


@BOTH_WAYS
def test_following_resumes_after_a_restart_and_two_hosts_report_once(make_team, streaming):
    team = make_team(streaming=streaming)
    team.assign("Wait for it.")
    team.assign("Wait for this too.", "8")
    team.reaches("working"), team.reaches("working", "8")
    team.stop_hosts()
    team.lead.cancel("8")
    team.start_host(), team.start_host()
    until(lambda: team.agent.executor.canceled)
    team.agent.executor.may_go_on.set()
    team.reaches("completed")
    team.stop_hosts()
    assert kinds(team.live, "@lead") == ["closed"] and len(team.agent.messages) == 2
    assert team.alerts() == []


def test_a_result_over_the_size_limit_is_cut_and_says_so(team):
    team.assign("Flood me.")
    body = team.ping("@lead", "closed")["body"]
    assert body.startswith("é\né\n") and body.endswith("The agent has all of it.]") and len(body) > 400_000


def test_an_agent_that_only_replies_completes_its_task_with_the_reply(team):
    team.assign("Hello there.")
    assert team.ping("@lead", "closed")["body"] == "You said: Hello there."


@pytest.mark.parametrize("query", ["", "?to=@builder"])
def test_an_agent_that_also_pushes_makes_no_second_task(team, query):
    team.agent.push_to(f"{team.site.url}/v1/a2a{query}", token=team.site.token("@researcher"))
    team.assign("Research the market.")
    team.reaches("input-required")
    team.lead.answer("7", "2026")
    assert team.ping("@lead", "closed")["body"] == RESULT
    assert [task.id for task in team.operator.tasks.list(state=["all"]).tasks] == ["7"]
    assert [item.kind for item in team.lead.task("7").history].count("blocked") == 1
    assert pings(team.live, "@builder") == []


def test_a_pushed_task_that_cannot_be_told_from_a_send_waits_for_that_sends_reply(team):
    """These pushes have no history. The first is the send's own task, and the second is not."""
    researcher = team.site.caller("@researcher")
    asks = {"state": "input-required", "message": {"parts": [{"text": "Which year?"}]}}

    def push_first(method):
        if method == "SendMessage":
            for remote_id in ("ours", "other"):
                researcher.post("/v1/a2a", json={"id": remote_id, "status": asks}).raise_for_status()
        task = {"id": "ours", "contextId": "c", "status": asks | {"state": "TASK_STATE_INPUT_REQUIRED"}}
        return JSONResponse({"jsonrpc": "2.0", "id": 1, "result": {"task": task} if method == "SendMessage" else task})

    team.agent.intercept = push_first
    team.assign("Research the market.")
    until(lambda: len(kinds(team.live, "@operator")) == 2)
    assert sorted(task.id for task in team.operator.tasks.list().tasks) == ["7", "other"]


def test_an_answer_gets_back_to_a_task_that_the_agent_began_and_pushed(team):
    team.agent.push_to(f"{team.site.url}/v1/a2a?to=@lead", token=team.site.token("@researcher"))
    start_a_task(team.agent, "Research the market.")
    task_id = team.ping("@lead", "blocked")["task"]["id"]
    team.lead.answer(task_id, "2026")
    assert team.ping("@lead", "closed")["body"] == RESULT


def test_an_answer_is_not_given_to_a_question_that_came_after_it(make_team):
    team = make_team({"remote_poll": 600}, streaming=False)
    team.assign("Nag me.")
    task = team.reaches("input-required")
    team.stop_hosts()
    team.lead.answer("7", "Yes, to the first.")
    start_a_task(team.agent, "Someone else answers.", taskId=task.remote.task_id)
    team.start_host()
    assert "not passed on" in team.ping("@lead", "message")["body"]
    assert team.reaches("input-required").block_id != task.block_id
    assert "Yes, to the first." not in str(team.agent.messages)
