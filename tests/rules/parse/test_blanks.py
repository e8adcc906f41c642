import pytest

from tests.talk import BLOCKER, assign, block, kinds, mail, move, pings, queues, reasons, send, task

NO_BLOCKER = {"summary": "", "requestedInput": " ", "options": [""], "retry": "", "artifactLink": "", "waitingOn": []}
NO_TASK = {"id": "", "state": "", "assignee": "", "expiresAt": " ", "expectedState": " ", "expectedBlock": ""}
NO_TASK |= {"option": 0, "blocker": NO_BLOCKER}
NO_KEYS = {"subject": "", "inReplyTo": "", "messageId": " ", "priority": "", "cc": [], "wakeSuppressed": ""}


@pytest.mark.parametrize(
    "blank", [NO_TASK, {"state": " "}, {"blocker": {}}, {"status": {"state": ""}}, {}, "", '{"state": ""}']
)
def test_mail_with_a_blank_task_is_plain_mail(swarm, blank):
    send(swarm, mail(task=blank, **NO_KEYS))
    assert (reasons(swarm), queues(swarm)) == ([], {"@builder": ["message"]})
    assert pings(swarm, "@builder")[0]["extra"] == {}


def test_a_move_is_not_held_to_its_blank_keys(swarm):
    report = NO_TASK | {"id": "7", "state": "completed"}
    send(swarm, assign(), move("@builder", "completed", to="", task=report, **NO_KEYS))
    (ping,) = pings(swarm, "@lead")
    assert (ping["kind"], ping["extra"], ping["task"]["extra"], kinds(swarm, "@operator")) == ("closed", {}, {}, [])


def test_a_block_may_leave_its_lists_blank(swarm):
    send(swarm, block(blocker={"options": "", "waitingOn": ""}))
    assert kinds(swarm, "@operator") == ["blocked"]


@pytest.mark.parametrize("filled", [{"blocker": NO_BLOCKER | BLOCKER}, {"state": "input-required"}, {"state": "stuck"}])
def test_distress_among_blanks_is_still_heard(swarm, filled):
    send(swarm, mail(task=NO_TASK | filled))
    assert kinds(swarm, "@operator") == ["refused"]


def test_option_0_chooses_nothing_and_is_no_answer_by_itself(swarm):
    send(swarm, assign(), block(blocker={"options": ["eu-west", "us-east"]}))
    send(swarm, move("@lead", "working", task={"option": 0}))
    assert (reasons(swarm), task(swarm).state) == (["invalid-envelope"], "input-required")
    send(swarm, move("@lead", "working", task={"option": 0}, body="Neither: use ap-south."))
    ping = pings(swarm, "@builder")[-1]
    assert (ping["kind"], ping.get("choice")) == ("resumed", None)


def test_a_blank_under_an_unknown_key_is_passed_on(swarm):
    send(swarm, mail(reviewers=[], task={"state": "", "id": "7", "labels": []}))
    assert pings(swarm, "@builder")[0]["extra"] == {"reviewers": [], "task": {"id": "7", "labels": []}}


def test_a_null_in_a_list_is_left_out(swarm):
    send(swarm, block(to=["@lead", None], blocker={"options": ["eu", None, "us"], "waitingOn": [None, "8"]}))
    (ping,) = swarm.pings("@lead")
    assert (ping.blocker.options, ping.blocker.waiting_on) == (["eu", "us"], ["8"])


def test_options_beside_a_blockers_empty_list_are_its_own(swarm):
    send(swarm, block(blocker={"options": []}, options=["eu", "us"]))
    assert swarm.pings("@operator")[0].blocker.options == ["eu", "us"]
