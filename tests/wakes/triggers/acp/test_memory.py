import pytest

from tests.talk import add, assign, mail, pings, wakeline
from wakeline.store import meta

BLOCK = {"taskId": "7", "newState": "input-required", "blocker": {"summary": "No region.", "requestedInput": "Which?"}}
BLOCKS = [["tool", "transition_task", BLOCK]]


def after(builder, hours):
    meta.move_clock(builder.live.store, round(hours * 3_600_000))


@pytest.mark.parametrize("by", ["resume", "load"])
def test_the_conversation_goes_on_for_as_long_as_a_task_is_open(acp, by):
    builder = acp(BLOCKS, [], [], arguments=[by])
    add(builder.live, assign())
    builder.episodes()
    after(builder, hours=30)
    builder.operator.answer("7", "eu")
    assert builder.episodes(2)[1].output == ""  # an old message that is replayed is not its last words
    assert len(set(builder.seen("session"))) == 1 and "Your open tasks" not in builder.seen("prompt")[1]


@pytest.mark.parametrize(("hours", "sessions"), [(0.9, 1), (1.1, 2)])
def test_with_no_open_task_it_goes_on_for_an_hour(acp, hours, sessions):
    builder = acp([["done", "7"]], [["done", "8"]])
    add(builder.live, assign())
    builder.episodes()
    after(builder, hours)
    add(builder.live, assign("8"))
    builder.episodes(2)
    assert len(set(builder.seen("session"))) == sessions


@pytest.mark.parametrize("loss", ["its files are gone", "it cannot resume", "--afresh"])
def test_a_new_session_gets_the_briefs_questions_and_answers(acp, tmp_path, loss):
    builder = acp(
        BLOCKS, [["tool", "transition_task", BLOCK | {"messageId": "b-2"}]], arguments=["never"] * ("cannot" in loss)
    )
    add(builder.live, assign())
    builder.episodes()
    builder.operator.answer("7", "Use eu-west-1.")
    builder.episodes(2)
    if loss == "--afresh":
        assert wakeline(builder.live, "resume", "@builder", "--afresh").returncode == 0
    for session in tmp_path.glob("*.session") if "gone" in loss else ():
        session.unlink()
    add(builder.live, mail())
    builder.episodes(3)
    recap = builder.seen("prompt")[2].partition("# 2 pings")[0]
    assert all(words in recap for words in ("> Deploy the billing service.", "> Which?", "> Use eu-west-1."))
    assert builder.seen("session")[2] != builder.seen("session")[1]


def test_its_answer_to_the_operators_mail_goes_back_to_the_operator(acp):
    builder = acp([["say", "Two tests are left."]])
    receipt = builder.operator.send(to="@builder", body="How far are you?")
    builder.episodes()
    (reply,) = pings(builder.live, "@operator")
    assert (reply["body"], reply["extra"]) == ("Two tests are left.", {"inReplyTo": receipt.message_id})
