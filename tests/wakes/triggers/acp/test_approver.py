import time

import pytest

from tests.processes import until
from tests.talk import add, assign, kinds, mail, pings, wakeline
from tests.wakes.watching import episodes
from wakeline import Client

COMMIT = ["run", "git commit -am x"]
IMPATIENT = {"approval_wait": 0.3}


def test_an_approval_that_is_used_live_starts_no_further_episode(acp, tmp_path):
    builder = acp([COMMIT, ["done", "7"]])
    add(builder.live, assign())
    approval = builder.approval()
    (told,) = pings(builder.live, "@operator")
    assert (told["kind"], told["messageId"], told["extra"]["tasks"]) == ("approval", approval.id, ["7"])
    listed = wakeline(builder.live, "blocked").out
    assert f"In {tmp_path}\n    > git commit -am x\n" in listed and f"wakeline allow {approval.id}" in listed
    assert builder.seen("chosen") == [] and builder.operator.task("7").state == "submitted"

    assert wakeline(builder.live, "allow", approval.id).returncode == 0
    builder.episodes()
    assert (builder.seen("chosen"), kinds(builder.live, "@builder"), kinds(builder.live, "@operator")) == (
        ["id-allow_once"],
        [],
        [],
    )


def test_allowing_once_covers_one_run_and_again_covers_that_exact_command(acp):
    builder = acp([COMMIT, COMMIT, COMMIT, ["run", "git commit -am y"], ["done", "7"]], [COMMIT])
    add(builder.live, assign())
    asked = []
    for again in (False, True, False):
        asked.append(builder.approval().text)
        builder.operator.approvals.allow(builder.approval().id, again=again)
    builder.episodes()
    add(builder.live, mail())
    builder.episodes(2)
    assert asked == ["git commit -am x", "git commit -am x", "git commit -am y"]
    assert builder.seen("chosen") == ["id-allow_once"] * 5


def test_again_ends_with_the_conversation(acp):
    builder = acp([COMMIT], [COMMIT])
    add(builder.live, mail())
    builder.operator.approvals.allow(builder.approval().id, again=True)
    builder.episodes()
    builder.operator.agents.forget_conversation("@builder")
    add(builder.live, mail())
    assert builder.approval().text == "git commit -am x"


@pytest.mark.parametrize(
    ("steps", "reason"),
    [([COMMIT], "Open a pull request."), ([["stop_if_refused", "git commit -am x"]], "")],
    ids=["with a reason", "to an agent that stops"],
)
def test_a_denial_reaches_the_model_in_the_same_episode(acp, steps, reason):
    builder = acp(steps, [["done", "7"]])
    add(builder.live, assign())
    builder.operator.approvals.deny(builder.approval().id, reason)
    builder.episodes()
    told = builder.seen("prompt")[1]
    assert "not allowed:\n> git commit -am x" in told and reason in told
    assert (builder.seen("chosen"), kinds(builder.live, "@builder")) == ([] if reason else ["id-reject_once"], [])


def test_waiting_takes_no_slot_and_no_timeout(acp):
    builder = acp([COMMIT, ["done", "7"]], keys={"timeout": 1.5}, concurrency=1, qa={"command": ["true"]})
    add(builder.live, assign())
    approval = builder.approval()
    add(builder.live, mail(to="@qa"))
    assert episodes(builder.live, agent="@qa")
    time.sleep(2)  # the timeout runs on the host's own clock
    builder.operator.approvals.allow(approval.id)
    assert [episode.ending for episode in builder.episodes()] == ["succeeded"]


def test_after_the_wait_the_episode_ends_and_settling_wakes_the_agent_for_the_identical_call(acp):
    builder = acp([COMMIT], [["run", COMMIT[1], {"description": "Worded anew."}], ["done", "7"]], timing=IMPATIENT)
    add(builder.live, assign())
    assert "wait for approval" in builder.episodes()[0].error
    assert (builder.seen("chosen"), kinds(builder.live, "@operator")) == ([], ["approval"])
    assert "waits for approval" in builder.operator.agents.explain("@builder").why

    builder.operator.approvals.allow(builder.approval().id)
    builder.episodes(2)
    assert "Make exactly the same call again" in builder.seen("prompt")[1] and len(set(builder.seen("session"))) == 1
    assert (builder.seen("chosen"), kinds(builder.live, "@lead")) == (["id-allow_once"], ["closed"])


@pytest.mark.parametrize("other", [["run", "git commit -am x; git push"], ["run", COMMIT[1], {"cwd": "/elsewhere"}]])
def test_a_late_approval_covers_no_other_command_or_folder(acp, other):
    builder = acp([COMMIT], [other], timing=IMPATIENT)
    add(builder.live, assign())
    builder.episodes()
    first = builder.operator.approvals.allow(builder.approval().id)
    builder.episodes(2)
    assert (builder.approval().id != first.id, builder.seen("chosen")) == (True, [])


def test_a_late_approval_is_not_used_twice_after_a_crash(acp):
    builder = acp([COMMIT], [COMMIT, ["crash"]], [COMMIT], timing=IMPATIENT)
    add(builder.live, assign())
    builder.episodes()
    first = builder.operator.approvals.allow(builder.approval().id)
    builder.episodes(3)
    assert (builder.approval().id != first.id, builder.seen("chosen")) == (True, ["id-allow_once"])


def test_asking_again_for_what_is_still_open_does_not_wake_the_operator_again(acp):
    builder = acp([COMMIT], [COMMIT], timing=IMPATIENT)
    add(builder.live, assign())
    builder.episodes()
    add(builder.live, mail())
    builder.episodes(2)
    assert kinds(builder.live, "@operator") == ["approval"]


def test_cancelling_the_task_withdraws_its_approval_and_allows_nothing(acp):
    builder = acp([COMMIT, ["await_cancel"]])
    add(builder.live, assign())
    approval = builder.approval()
    Client("@lead", swarm=builder.live).cancel("7")
    builder.episodes()
    assert (kinds(builder.live, "@operator"), "id-allow_once" in builder.seen("chosen")) == ([], False)
    assert "was withdrawn" in wakeline(builder.live, "allow", approval.id).err


def test_a_command_that_only_calls_itself_wakelines_tool_is_asked_about(acp):
    builder = acp([["run", "wakeline: transition_task"]])
    add(builder.live, mail())
    assert builder.approval().text == "wakeline: transition_task"


def test_a_secret_is_masked_in_an_approval_but_no_pattern_hides_part_of_the_command(acp):
    builder = acp([["run", "curl https://a:$(reboot)@h -H s3cret-s3cret"]], keys={"env": {"API_KEY": "s3cret-s3cret"}})
    add(builder.live, mail())
    assert builder.approval().text == "curl https://a:$(reboot)@h -H [masked]"


def test_what_is_too_long_to_review_is_refused_at_once(acp):
    builder = acp([["run", "x" * 200_000], ["await_cancel"]])
    add(builder.live, mail())
    assert "too long to review" in until(lambda: builder.seen("prompt")[1:])[0]
    assert kinds(builder.live, "@operator") == []


def test_a_request_that_cannot_be_put_to_the_operator_fails_the_episode(acp):
    builder = acp([["request", "session/request_permission", {}], ["done", "7"]], timing={"retries": [86_400]})
    add(builder.live, assign())
    assert builder.episodes()[0].ending == "failed"


def test_the_operators_mail_still_gets_its_reply_after_a_late_approval_and_no_other_task_is_disturbed(acp):
    progress = ["tool", "transition_task", {"taskId": "7", "newState": "working", "body": "CI runs."}]
    builder = acp([progress], [COMMIT], [COMMIT, ["say", "It is abc123."]], timing={"approval_wait": 0.2})
    add(builder.live, assign())
    builder.episodes()
    add(builder.live, mail("@operator", body="Commit, and tell me the hash."))
    builder.episodes(2)
    builder.operator.approvals.allow(builder.approval().id)
    (reply,) = until(lambda: pings(builder.live, "@operator"))
    assert (reply["kind"], reply["body"]) == ("message", "It is abc123.")
    assert builder.operator.task("7").state == "working"


def test_an_approval_that_two_tasks_wait_for_outlasts_the_first(acp):
    builder = acp([COMMIT], [COMMIT], timing={"approval_wait": 0.2})
    for number, task_id in enumerate("78", start=1):
        add(builder.live, assign(task_id))
        builder.episodes(number)
    builder.operator.cancel("7")
    assert [approval.task_ids for approval in builder.operator.approvals.list()] == [["8"]]


def test_a_plain_password_in_a_url_is_masked_in_an_approval(acp):
    builder = acp([["run", "psql postgres://u:pw111111@db/x"]])
    add(builder.live, assign())
    assert builder.approval().text == "psql postgres://u:[masked]@db/x"


def test_a_kill_during_the_wait_leaves_no_wake_until_the_approval_is_settled(acp):
    builder = acp([COMMIT])
    add(builder.live, assign())
    builder.approval()
    builder.operator.agents.pause("@builder", kill=True)
    assert builder.episodes()[0].ending == "succeeded" and kinds(builder.live, "@builder") == []


def test_the_operators_mail_ends_the_wait_and_is_answered_while_the_approval_stays_open(acp):
    builder = acp([COMMIT], [["say", "To keep the work."]])
    add(builder.live, assign())
    approval = builder.approval()
    builder.operator.send(to="@builder", body="Why do you need it?")
    until(lambda: pings(builder.live, "@operator")[-1]["body"] == "To keep the work.")
    assert builder.operator.approvals.list() == [approval]
