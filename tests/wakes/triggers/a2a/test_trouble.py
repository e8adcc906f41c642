import asyncio

import pytest
from a2a.server.tasks import InMemoryTaskStore
from httpx import URL
from starlette.responses import JSONResponse, RedirectResponse, Response

from tests.processes import until
from tests.talk import kinds, pings
from wakeline import settings
from wakeline.errors import UsageError
from wakeline.runtime import doctor
from wakeline.wakes.triggers import trigger_for
from wakeline.wakes.triggers.a2a.addresses import endpoint

VARIABLE = "WAKELINE_RESEARCHER_A2A_TOKEN"


def alert(team):
    return until(team.alerts)[0]


def test_an_executor_that_raises_at_once_is_told_with_its_cause_and_keeps_back_no_other_task(team):
    team.operator.agents.pause("@researcher")
    team.assign("Crash now.")
    team.assign("Hello there.", "8")
    team.operator.agents.resume("@researcher")
    assert all(words in alert(team) for words in ("-32603", "The index is gone.", "task '7'"))
    team.reaches("completed", "8")
    assert [ping["task"]["id"] for ping in pings(team.live, "@researcher") if ping["wake"]] == ["7"]


def test_a_message_that_is_always_refused_holds_up_no_later_one_and_each_new_refusal_is_told(make_team):
    team = make_team({"retries": [0.05], "hold_after": 2})
    team.assign("Research the market.", "8")
    team.reaches("input-required", "8")
    team.assign("Crash now.")
    until(lambda: "2 in a row" in team.operator.agents.explain("@researcher").why)
    team.lead.answer("8", "2026")
    team.reaches("completed", "8")
    team.lead.send(to="@researcher", body="Hello there.")
    assert team.ping("@lead", "message")["body"] == "You said: Hello there."
    team.assign("Crash again.", "9")
    until(lambda: any("task '9'" in told and "task '7'" in told for told in team.alerts()))


@pytest.mark.parametrize("streaming", [True, False])
def test_an_executor_that_raises_later_fails_its_task(make_team, streaming):
    team = make_team(streaming=streaming)
    team.assign("Explode later.")
    team.reaches("working")
    until(lambda: team.agent.calls.count("GetTask") > 1 or team.agent.has_streamed)
    team.agent.executor.may_go_on.set()
    failure = team.ping("@operator", "failed")
    assert failure["task"]["id"] == "7" and ("The index is gone." in failure["blocker"]["summary"]) == streaming


@pytest.mark.parametrize(
    ("token", "advice"), [(None, "Put its bearer token in"), ("wrong-token", "refuses the token in")]
)
def test_a_refused_token_holds_the_agent_and_names_the_variable(make_team, monkeypatch, token, advice):
    if token:
        monkeypatch.setenv(VARIABLE, token)
    team = make_team(token="right-token")
    team.assign("Hello there.")
    assert f"{advice} {VARIABLE}" in alert(team) and "wrong-token" not in alert(team)
    assert kinds(team.live, "@researcher") == ["assigned"]
    assert VARIABLE in trigger_for(team.live.settings.agents["@researcher"]).problem(team.live.settings)

    monkeypatch.setenv(VARIABLE, "right-token\r\n")
    team.operator.agents.resume("@researcher")
    team.reaches("completed")
    assert trigger_for(team.live.settings.agents["@researcher"]).problem(team.live.settings) is None


def test_a_token_that_the_agent_repeats_is_masked(make_team, monkeypatch):
    monkeypatch.setenv(VARIABLE, "right-token")
    team = make_team(token="right-token")
    team.assign("Hello right-token")
    assert team.ping("@lead", "closed")["body"] == "You said: Hello [masked]"


def test_the_token_does_not_follow_the_card_to_another_origin(make_team, make_agent, monkeypatch):
    monkeypatch.setenv(VARIABLE, "right-token")
    team, elsewhere = make_team(), make_agent()
    team.agent.card_url = elsewhere.url
    team.assign("Research the market.")
    team.reaches("input-required")
    assert set(elsewhere.tokens) == {""} and set(team.agent.tokens) == {"Bearer right-token"}


def test_a_redirect_to_another_origin_is_not_followed(make_team, make_agent):
    team, elsewhere = make_team(), make_agent()
    team.agent.intercept = lambda method: RedirectResponse(elsewhere.url)
    team.assign("Hello there.")
    assert "redirects to" in alert(team) and elsewhere.tokens == []


@pytest.mark.parametrize(
    ("named", "configured", "called"),
    [
        ("http://localhost:9999/", "https://a.example.com/researcher", "https://a.example.com/researcher"),
        ("http://10.0.0.7:8000/rpc", "https://a.example.com", "https://a.example.com/rpc"),
        ("http://a.example.com/rpc", "https://a.example.com", "https://a.example.com/rpc"),
        ("http://0.0.0.0:8000/", "http://127.0.0.1:18000/", "http://127.0.0.1:18000/"),
        ("http://localhost:9999/", "http://127.0.0.1:9999/.well-known/agent-card.json", "http://127.0.0.1:9999/"),
        ("http://localhost:9999/", "http://researcher:8080", "http://researcher:8080"),
        ("http://127.0.0.1:9999/rpc", "http://10.0.0.5", "http://10.0.0.5/rpc"),
        ("https://api.example.com/rpc", "https://a.example.com", "https://api.example.com/rpc"),
    ],
)
def test_a_card_that_names_its_own_side_of_a_proxy_is_called_at_the_configured_origin(named, configured, called):
    assert endpoint(named, URL(configured)) == called


def test_an_unreachable_agent_is_told_at_once_and_its_pings_stay(team):
    team.agent.stop()
    team.assign("Hello there.")
    assert "cannot be reached" in alert(team) and "/researcher" not in alert(team)
    team.agent.start()
    team.operator.agents.resume("@researcher")
    team.reaches("completed")


def test_an_address_with_no_card_says_so(make_team, receiver):
    receiver.refuses = lambda body: 404
    team = make_team(settings={"a2a": f"http://{receiver.address}/nobody"})
    team.assign("Hello there.")
    assert "has no card there" in alert(team)


def test_a_send_whose_fate_is_unknown_is_repeated_under_the_same_id_and_told_once(make_team):
    team = make_team({"retries": [0.05]})
    team.agent.drops = 2
    team.assign("Hello there.")
    team.reaches("completed")
    assert len(team.agent.messages) == 3 and len({message["messageId"] for message in team.agent.messages}) == 1
    (told,) = team.alerts()
    assert "not known whether @researcher got" in told and "504" in told


def test_a_send_that_its_host_did_not_see_through_is_repeated_and_told(team):
    async def hang(scope, receive, send):
        await asyncio.sleep(60)

    team.agent.intercept = lambda method: hang
    team.assign("Hello there.")
    until(lambda: team.agent.calls)
    team.operator.agents.pause("@researcher", kill=True)
    until(lambda: team.operator.agents.explain("@researcher").standing == "paused")
    team.agent.intercept = lambda method: None
    team.operator.agents.resume("@researcher")
    team.reaches("completed")
    assert "not known whether" in alert(team)


def test_an_answer_that_arrived_unconfirmed_is_not_given_to_the_next_question(make_team):
    team = make_team({"retries": [0.3]})
    team.assign("Nag me.")
    first = team.reaches("input-required").block_id
    team.agent.drops = 1
    team.lead.answer("7", "Yes.")
    until(
        lambda: team.lead.task("7").block_id not in (None, first) and "resumed" not in kinds(team.live, "@researcher")
    )
    assert len(team.agent.messages) == 2


def test_a_lost_task_is_told_once_and_its_answer_stays_queued(make_team):
    team = make_team({"remote_poll": 0.1}, streaming=False)
    team.assign("Research the market.")
    team.reaches("input-required")
    team.agent.stop()
    team.agent.tasks = InMemoryTaskStore()
    team.agent.start()
    assert "@researcher has lost task '7'" in alert(team) and "wakeline retry" in alert(team)
    looks = len(team.agent.calls)
    until(lambda: len(team.agent.calls) > looks + 2)
    assert len(team.alerts()) == 1

    team.lead.answer("7", "2026")
    until(lambda: any("knows no such task" in told and "pings are kept" in told for told in team.alerts()))
    assert "resumed" in kinds(team.live, "@researcher")


def test_an_outage_is_one_alert_for_all_of_an_agents_tasks_and_is_withdrawn_when_it_ends(make_team):
    team = make_team({"remote_poll": 0.05}, streaming=False)
    for task_id in "789":
        team.assign("Wait for it.", task_id)
        team.reaches("working", task_id)
    team.agent.intercept = lambda method: Response(status_code=503)
    assert "cannot follow" in alert(team) and "503" in alert(team) and len(team.alerts()) == 1
    team.agent.intercept = lambda method: None
    until(lambda: not team.alerts())


def test_an_agent_that_will_not_cancel_is_told_of(team):
    team.assign("Wait for it.")
    team.reaches("working")
    refusal = JSONResponse({"jsonrpc": "2.0", "id": 1, "error": {"code": -32004, "message": "cancel not supported"}})
    team.agent.intercept = lambda method: refusal if method == "CancelTask" else None
    team.lead.cancel("7")
    assert "would not cancel task '7'" in alert(team) and "cancel not supported" in alert(team)


def test_a_webhook_that_is_an_a2a_agent_fails_and_names_the_trigger(make_agent, hosted):
    live = hosted({"retries": [600]}, researcher={"webhook": make_agent().url})
    live.store.redis.xadd(live.store.keys.intake, {"from": "@lead", "to": "@researcher", "body": "Look at this."})
    assert "`a2a`" in until(lambda: pings(live, "@operator"))[0]["body"]
    assert kinds(live, "@researcher") == ["message"]


def test_two_agents_whose_tokens_would_share_a_variable_are_refused(tmp_path):
    (tmp_path / "w.toml").write_text('[agents.a-b]\na2a = "http://a"\n[agents.a_b]\na2a = "http://b"\n')
    with pytest.raises(UsageError, match="WAKELINE_A_B_A2A_TOKEN"):
        settings.load(tmp_path / "w.toml")


@pytest.mark.parametrize(("token", "level"), [(None, "warning"), ("wrong-token", "error")])
def test_the_doctor_blames_a_token_only_if_it_has_one_to_try(make_team, monkeypatch, token, level):
    team = make_team(token="right-token")
    if token:
        monkeypatch.setenv(VARIABLE, token)
    (finding,) = (each for each in doctor.examine(team.live, None, 1) if VARIABLE in each.text)
    assert finding.level == level and "wakeline.toml" not in finding.fix
