import pytest
from acp import schema

from tests.processes import until
from tests.talk import add, assign, kinds, mail, move, pings, wakeline
from tests.wakes.watching import is_gone
from wakeline.runtime import doctor

BLOCK = {"taskId": "7", "newState": "input-required", "blocker": {"summary": "No region.", "requestedInput": "Which?"}}
IN_A_DAY = {"retries": [86_400], "try_later": 86_400}


def test_it_reports_through_tools_that_need_no_approval_and_that_the_prompt_names(acp):
    builder = acp([["note_environment"], ["done", "7", "Deployed."]])
    add(builder.live, assign())
    assert builder.episodes()[0].ending == "succeeded"
    (prompt,) = builder.seen("prompt")
    assert "transition_task" in prompt and "wakeline done" not in prompt
    assert [(ping["from"], ping["body"]) for ping in pings(builder.live, "@lead")] == [("@builder", "Deployed.")]
    assert kinds(builder.live, "@operator") == [] and "WAKELINE_REDIS_URL" not in builder.seen("environment")[0]


def test_all_that_wakeline_sends_fits_the_protocols_schema(acp):
    builder = acp([["run", "make"], ["ask", "Which?", {}]], [["done", "7"]])
    add(builder.live, assign())
    builder.operator.approvals.allow(builder.approval().id)
    builder.episodes()
    builder.operator.answer("7", "That one.")
    builder.episodes(2)
    requests = {
        "initialize": schema.InitializeRequest,
        "session/new": schema.NewSessionRequest,
        "session/resume": schema.ResumeSessionRequest,
        "session/set_mode": schema.SetSessionModeRequest,
        "session/prompt": schema.PromptRequest,
        "session/cancel": schema.CancelNotification,
    }
    assert set(builder.methods()) == set(requests)
    for message in builder.seen("received"):
        if "method" in message:
            requests[message["method"]].model_validate(message["params"])
        elif "outcome" in message["result"]:
            schema.RequestPermissionResponse.model_validate(message["result"])


@pytest.mark.parametrize(("keys", "mode"), [({}, "default"), ({"mode": "edits"}, "edits")])
def test_each_episode_sets_the_mode_which_by_default_is_one_that_asks(acp, keys, mode):
    builder = acp(keys=keys)
    for number in (1, 2):
        add(builder.live, mail())
        builder.episodes(number)
    modes = [each["params"]["modeId"] for each in builder.seen("received") if each.get("method") == "session/set_mode"]
    assert modes == [mode, mode]


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"mode": "acceptEdits"}, "set `mode` to one of auto, default, edits"),
        ({"acp": ["codex-acp"], "env": {"PATH": "/nowhere"}}, "npm install -g @agentclientprotocol/codex-acp@"),
    ],
)
def test_an_unknown_mode_or_a_missing_adapter_is_named_by_doctor_and_the_first_wake(acp, keys, fix):
    builder = acp(keys=keys, timing=IN_A_DAY)
    assert any(fix in finding.text for finding in doctor.examine(builder.live, None, 0) if finding.level == "error")
    add(builder.live, assign())
    assert fix in until(lambda: pings(builder.live, "@operator"))[0]["body"]
    assert (builder.seen("prompt"), kinds(builder.live, "@builder")) == ([], ["assigned"])


def test_a_plain_question_is_asked_once_more_to_report_and_then_becomes_the_tasks_question(acp):
    builder = acp(
        [["say", "Looking."], ["tool", "get_task", {"taskId": "7"}], ["say", "Which ", "region?"]], [["say", "OK."]]
    )
    add(builder.live, assign())
    (told,) = until(lambda: pings(builder.live, "@operator"))
    assert (told["kind"], told["blocker"]["requestedInput"]) == ("blocked", "Which region?")
    assert "You have not reported" in builder.seen("prompt")[1] and len(set(builder.seen("session"))) == 1


def test_an_agent_that_reports_when_asked_to_wakes_no_operator(acp):
    builder = acp([["say", "All deployed."]], [["done", "7"]])
    add(builder.live, assign())
    builder.episodes()
    assert (kinds(builder.live, "@lead"), kinds(builder.live, "@operator")) == (["closed"], [])


def test_an_agent_that_has_handed_out_work_is_not_asked_to_report(acp):
    builder = acp([["tool", "add_message", assign("8", "@lead")], ["say", "I wait for the lead."]])
    add(builder.live, assign())
    builder.episodes()
    assert (len(builder.seen("prompt")), kinds(builder.live, "@operator")) == (1, [])


def test_its_own_question_is_a_block_with_options(acp):
    choices = [{"const": name, "title": name} for name in ("eu", "us")]
    form = {"q": {"type": "string", "oneOf": choices}, "q_custom": {"type": "string", "title": "Other"}}
    builder = acp([["ask", "Which region?", form]], [["done", "7"]])
    add(builder.live, assign())
    builder.episodes()
    (told,) = pings(builder.live, "@operator")
    assert (told["blocker"]["requestedInput"], told["blocker"]["options"]) == ("Which region?", ["eu", "us"])
    builder.operator.answer("7", option=2)
    builder.episodes(2)
    assert "> us" in builder.seen("prompt")[1] and len(set(builder.seen("session"))) == 1


@pytest.mark.parametrize(
    ("steps", "when"),
    [
        ([["fail", {"code": -32603, "message": "Limit.", "data": {"errorKind": "rate_limit"}}]], "with growing delays"),
        ([["fail", {"code": 429, "message": "Limit."}]], "with growing delays"),
        (
            [["fail", {"code": -32003, "message": "Limit.", "data": {"resetsAt": "2200-01-01T00:00:00Z"}}]],
            "at the reset",
        ),
        (
            [
                [
                    "notify",
                    "quota/status_update",
                    {"pools": [{"meters": [{"usedPercent": 100, "resetsAt": "2200-01-01T00:00Z"}]}]},
                ],
                ["fail", {"code": -32003, "message": "Limit."}],
            ],
            "at the reset",
        ),
    ],
)
def test_a_usage_limit_is_no_failure_and_gives_one_short_notice(acp, steps, when):
    builder = acp(steps, timing=IN_A_DAY)
    add(builder.live, assign())
    assert builder.episodes()[0].ending == "limited"
    (told,) = pings(builder.live, "@operator")
    assert (when in told["subject"], told["body"], kinds(builder.live, "@builder")) == (True, "Limit.", ["assigned"])


@pytest.mark.parametrize(
    "error",
    [{"code": -32000, "message": "Authentication required"}, {"code": 400, "message": "API key not valid."}],
)
def test_a_bad_key_holds_the_agent_at_once_and_resume_goes_on_in_the_same_conversation(acp, error):
    builder = acp([["fail", error]], [["done", "7"]])
    add(builder.live, assign())
    builder.episodes()
    assert builder.operator.agents.explain("@builder").standing == "held"
    assert [ping["extra"]["topic"] for ping in pings(builder.live, "@operator")] == ["sign-in"]
    builder.operator.agents.resume("@builder")
    assert builder.episodes(2)[1].ending == "succeeded" and len(set(builder.seen("session"))) == 1


def test_a_crash_is_a_failure_with_its_cause_and_keeps_the_conversation(acp):
    builder = acp([["crash"]], [["done", "7"]])
    add(builder.live, assign())
    first, second = builder.episodes(2)
    assert ("exited with code 1" in first.error, first.output, second.ending) == (True, "Out of memory.", "succeeded")
    assert len(set(builder.seen("session"))) == 1


@pytest.mark.parametrize("step", [["await_cancel"], ["await_file", "never"]], ids=["heeds it", "does not"])
def test_a_hang_is_sent_a_cancel_and_then_killed_and_the_operator_is_told(acp, step):
    builder = acp([step], keys={"timeout": 1}, timing=IN_A_DAY)
    add(builder.live, assign())
    assert builder.episodes()[0].timed_out and is_gone(builder.seen("busy")[0])
    assert ("session/cancel" in builder.methods()) == (step == ["await_cancel"])
    assert "timeout" in pings(builder.live, "@operator")[0]["body"]


@pytest.mark.parametrize("tools", [[], [["begin_tool"]]], ids=["thinking", "using a tool"])
def test_an_agent_that_would_forget_a_cancelled_turn_is_cancelled_only_to_stop_a_tool(acp, tools):
    keys = {"timeout": 1, "env": {"AGENT_NAME": "gemini-cli"}}
    builder = acp([*tools, ["await_cancel"]], keys=keys, timing=IN_A_DAY)
    add(builder.live, assign())
    assert builder.episodes()[0].timed_out
    assert ("session/cancel" in builder.methods()) == bool(tools)


def test_logs_show_messages_and_tool_calls_as_they_happen_without_secrets(acp, tmp_path):
    steps = [["say", "The key is s3cret-", "s3cret.\n"], ["done", "7", "With s3cret-s3cret."], ["await_file", "go"]]
    builder = acp(steps, keys={"env": {"API_KEY": "s3cret-s3cret"}})
    add(builder.live, assign())
    until(lambda: builder.seen("busy"))
    until(
        lambda: (
            "The key is [masked].\n[tool: wakeline: transition_task]" in wakeline(builder.live, "logs", "builder").out
        )
    )
    assert pings(builder.live, "@lead")[0]["body"] == "With [masked]."
    (tmp_path / "go").touch()


def test_cost_is_shown_for_the_episode_the_day_and_the_task_and_holds_the_agent(acp):
    turns = [[["spend", 1_000, 0.25], ["tool", "transition_task", BLOCK]], [["spend", 500, 0.75], ["done", "7"]]]
    builder = acp(*turns, keys={"max_cost_per_day": 0.7})
    add(builder.live, assign())
    builder.episodes()
    builder.operator.answer("7", "eu")
    assert [episode.spent.money for episode in builder.episodes(2)] == [{"USD": 0.25}, {"USD": 0.5}]
    for command in (["task", "7"], ["agents"], ["explain", "@builder"]):
        assert "1,500 tokens, 0.75 USD" in wakeline(builder.live, *command).out
    assert builder.operator.agents.explain("@builder").standing == "held"


def test_an_agent_that_names_no_price_has_none_and_doctor_says_that_its_cost_limit_is_idle(acp):
    builder = acp([["spend", 1_000]], keys={"max_cost_per_day": 5})
    add(builder.live, mail())
    assert builder.episodes()[0].spent.money == {}
    assert any("names no price" in finding.text for finding in doctor.examine(builder.live, None, 0))


def test_a_question_is_heard_even_if_a_tool_call_follows_it(acp):
    builder = acp([["say", "Which region?"], ["begin_tool"]])
    add(builder.live, assign())
    assert until(lambda: pings(builder.live, "@operator"))[0]["blocker"]["requestedInput"] == "Which region?"


def test_money_is_not_counted_twice_when_a_crash_makes_the_agent_forget_some(acp):
    builder = acp([["spend", 1, 5.0]], [["spend", 1, 6.0], ["crash"]], [["spend", 1, 5.25]])
    add(builder.live, mail())
    builder.episodes()
    add(builder.live, mail(body="And the other tests."))
    assert [episode.spent.money["USD"] for episode in builder.episodes(3)] == [5, 1, 0.25]


def test_a_lead_that_asks_in_plain_words_once_all_its_work_is_back_is_heard(acp):
    def hand_out(task_id):
        return ["tool", "add_message", {"to": "@qa", "body": "Test it.", "task": {"id": task_id, "state": "submitted"}}]

    builder = acp([hand_out("8"), hand_out("9")], [["say", "One is in."]], [["say", "Shall I deploy?"]], qa={})
    add(builder.live, assign())
    for number, task_id in enumerate("89", start=1):
        builder.episodes(number)
        add(builder.live, move("@qa", "completed", task={"id": task_id}, body="It passes."))
    (ping,) = until(lambda: pings(builder.live, "@operator"))
    assert (ping["task"]["id"], ping["blocker"]["requestedInput"]) == ("7", "Shall I deploy?")


def test_so_is_an_agent_that_asks_once_its_mail_has_been_answered(acp):
    ask_qa = ["tool", "add_message", {"to": "@qa", "body": "Which tests fail?"}]
    builder = acp([ask_qa], [["say", "May I skip them?"]], qa={})
    add(builder.live, assign())
    builder.episodes()
    add(builder.live, mail("@qa", body="The login tests fail."))
    assert until(lambda: pings(builder.live, "@operator"))[0]["blocker"]["requestedInput"] == "May I skip them?"
