import pytest

from tests.episodes import claim
from tests.talk import assign, block, clear, kinds, mail, move, pings, send, task
from wakeline.digests import chat, select
from wakeline.store import leases
from wakeline.wakes.record import episode_record
from wakeline.wakes.result import EpisodeResult


def run(swarm, words="Which region?", says=(), ending="succeeded"):
    swarm.advance(seconds=3)
    held, digest = claim(swarm), select.collect(swarm.store, "@builder")
    swarm.advance(milliseconds=5)
    send(swarm, *says)
    result = EpisodeResult(ending, output=words, final_message=words)
    record = episode_record(held, digest, result, answers_for_tasks=True)
    leases.finish(swarm.store, held, record, [ping.id for ping in digest.pings])
    swarm.advance(milliseconds=5)


@pytest.mark.parametrize("says", [[], [move("@builder", "working")], [mail("@builder", "@qa", priority="low")]])
def test_with_no_report_they_become_the_question_and_the_answer_wakes_the_agent(swarm, says):
    send(swarm, assign())
    run(swarm, says=says)
    assert (task(swarm).state, task(swarm).blocker.requested_input) == ("input-required", "Which region?")
    assert (kinds(swarm, "@operator"), kinds(swarm, "@lead")) == (["blocked"], ["(blocked)"])
    assert swarm.operator_client().answer("7", "eu").woken == ["@builder"]


@pytest.mark.parametrize(
    "said",
    [
        move("@builder", "working", body="CI runs, and will write."),
        assign("8", "@qa", "@builder"),
        mail("@builder", "@qa"),
    ],
    ids=["a report", "work handed out", "waking mail"],
)
@pytest.mark.parametrize("words", ["I wait.", ""])
def test_an_agent_that_has_reported_or_will_be_woken_by_a_reply_is_left_alone(swarm, said, words):
    send(swarm, assign())
    run(swarm, words, says=[said])
    assert (task(swarm).blocker, kinds(swarm, "@operator")) == (None, [])


def test_a_task_that_was_resumed_or_unblocked_is_treated_like_one_that_was_assigned(swarm):
    send(swarm, assign("7"), assign("8"), assign("9", "@qa"), block("7"), block("8", blocker={"waitingOn": ["9"]}))
    clear(swarm)
    send(swarm, move("@lead", "working", body="eu"), move("@qa", "completed", task={"id": "9"}))
    run(swarm)
    assert [(task(swarm, name).last_words, task(swarm, name).earlier) for name in "78"] == [(True, [])] * 2


def test_the_operator_is_woken_once_for_an_episode_with_several_tasks(swarm):
    send(swarm, assign("7"), assign("8"))
    run(swarm)
    first, second = pings(swarm, "@operator")
    assert first["wake"] and second["wake"] and first["at"] == second["at"]


def test_an_answer_that_came_during_the_episode_is_not_overridden(swarm):
    send(swarm, assign("8"), assign("9", "@qa"), block("8", blocker={"waitingOn": ["9"]}))
    clear(swarm)
    send(swarm, move("@qa", "completed", task={"id": "9"}))
    run(swarm, says=[move("@lead", "working", task={"id": "8"}, body="eu")])
    assert (task(swarm, "8").state, kinds(swarm, "@operator"), kinds(swarm, "@builder")) == ("working", [], ["resumed"])


def test_marking_it_done_gives_the_originator_the_whole_of_the_words(swarm):
    words = "Deployed a service.\n" * 200 + "Anything else?"
    send(swarm, assign())
    run(swarm, words)
    on_the_phone = chat.render(swarm.client("@operator").inbox(), "http://console")
    assert "Anything else?" in on_the_phone and "wakeline done 7" in on_the_phone
    swarm.operator_client().done("7")
    assert [(ping["kind"], ping["body"]) for ping in pings(swarm, "@lead")] == [("closed", words)]


def test_marking_an_ordinary_block_done_invents_no_result(swarm):
    send(swarm, assign(), block())
    swarm.operator_client().done("7")
    assert pings(swarm, "@lead")[-1]["body"] == ""


def test_with_no_final_words_the_task_is_stalled(swarm):
    send(swarm, assign())
    run(swarm, "")
    assert (task(swarm).state, kinds(swarm, "@operator")) == ("submitted", ["stalled"])


def test_the_words_of_an_episode_that_failed_are_no_question(swarm):
    send(swarm, assign())
    run(swarm, "Traceback", ending="failed")
    assert task(swarm).state == "submitted"


@pytest.mark.parametrize(
    ("woken_by", "says", "heard"),
    [
        ([mail("@operator")], [], ["Two are left."]),
        ([mail("@operator")], [mail("@builder", "@operator", "Three.")], ["Three."]),
        ([mail("@operator"), assign()], [], [""]),  # as its question, and not twice
        ([mail("@lead")], [], []),
    ],
)
def test_they_answer_the_operators_mail_unless_the_operator_has_heard_from_the_agent(swarm, woken_by, says, heard):
    send(swarm, *woken_by)
    run(swarm, "Two are left.", says)
    assert [ping["body"] for ping in pings(swarm, "@operator")] == heard
