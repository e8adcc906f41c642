import pytest

from tests.talk import BLOCKER, add, assign, block, clear, kinds, mail, move, pings, queues, reasons, send, task
from wakeline.engine.worker import Worker
from wakeline_contracts.states import STATES

WAITING = {"input-required", "auth-required", "blocked"}
FINISHES = {"completed", "failed", "rejected"}
# Written out again on purpose: the test must not read the table that it checks.
ALLOWED = {
    "@builder": {"working"} | WAITING | FINISHES,
    "@lead": {"working", "canceled"} | WAITING,
    "@qa": {"working"} | WAITING,
    "@operator": {"working", "canceled"} | WAITING | FINISHES,
    "@stranger": set(),
}


@pytest.mark.parametrize("sender", ALLOWED)
def test_from_a_block_each_role_makes_exactly_its_own_moves(swarm, sender):
    made = set()
    for state in set(STATES) - {"input-required"}:
        send(swarm, assign(state), block(state, to="@qa"), move(sender, state, task={"id": state, "blocker": BLOCKER}))
        made |= {task(swarm, state).state} & {state}
    assert made == ALLOWED[sender] - {"input-required"}


def test_a_late_answer_does_not_resolve_a_newer_block(swarm):
    send(swarm, block(to="@lead", messageId="old"), block(blocker={"requestedInput": "Approve it."}, messageId="new"))
    send(swarm, move("@lead", "working", "@qa", inReplyTo="old", body="Use eu-west."))
    assert task(swarm).block_id == "new"
    assert queues(swarm) == {"@builder": ["(blocked)", "message"], "@lead": ["blocked"], "@operator": ["blocked"]}


def test_a_late_answer_does_not_start_a_task_that_was_handed_over(swarm):
    send(swarm, assign(), block(messageId="old"), assign(to="@qa", assignee="@qa"))
    send(swarm, move("@operator", "working", inReplyTo="old", body="Use eu-west."))
    assert (task(swarm).state, kinds(swarm, "@qa")) == ("submitted", ["assigned", "message"])


def test_repeats_move_nothing_and_the_assignees_are_quiet(swarm):
    send(swarm, assign(), move("@builder", "working"))
    clear(swarm)
    send(swarm, move("@builder", "working", body="Half done."), move("@lead", "working", body="Hurry."))
    assert queues(swarm) == {"@builder": ["message"], "@lead": ["(message)"]}
    assert [item.body for item in task(swarm).history[-2:]] == ["Half done.", "Hurry."]


def test_the_same_block_again_wakes_nobody_again(swarm):
    send(swarm, assign(), block(to="@lead"))
    clear(swarm)
    send(swarm, block(to="@lead"), block(to="@operator"))
    assert queues(swarm) == {"@lead": ["(message)"], "@operator": ["(message)"]}


def test_half_a_new_question_is_refused_and_heard(swarm):
    send(swarm, block(), move("@builder", "input-required", task={"blocker": {"summary": "Now the key is gone."}}))
    assert (reasons(swarm), kinds(swarm, "@operator")) == (["incomplete-blocker"], ["blocked", "refused"])


def test_a_large_blocker_comes_back_whole_with_the_answer(swarm):
    send(swarm, block(blocker={"summary": "x" * 50_000}))
    send(swarm, move("@operator", "working", body="Go on."))
    assert pings(swarm, "@builder")[0]["blocker"]["summary"] == "x" * 50_000


def test_an_older_timestamp_from_the_same_sender_is_stale(swarm):
    def at(sender, state, time):
        return move(sender, state, task={"status": {"timestamp": time}, "blocker": BLOCKER})

    send(
        swarm,
        at("@builder", "blocked", "2027-01-02T10:00:00.000200Z"),
        at("@builder", "working", "2027-01-02T10:00:00.000100Z"),
    )
    assert (task(swarm).state, reasons(swarm)) == ("blocked", ["stale-state"])
    send(swarm, at("@operator", "working", "2027-01-02T09:00:00Z"))
    assert task(swarm).state == "working"


@pytest.mark.parametrize(
    ("state", "keys", "expected"),
    [
        ("completed", {"body": "Thanks!"}, "closed"),
        ("completed", {"wakeSuppressed": True}, "(closed)"),
        ("completed", {"wakeSuppressed": True, "priority": "HIGH"}, "closed"),
        ("rejected", {"priority": "low"}, "closed"),
    ],
)
def test_only_a_completion_can_be_muted(swarm, state, keys, expected):
    send(swarm, assign(), move("@builder", state, **keys))
    assert kinds(swarm, "@lead") == [expected]


def test_the_operators_thanks_may_be_an_approval(swarm):
    send(swarm, mail("@operator", body="Thanks"))
    assert kinds(swarm, "@builder") == ["message"]


def test_a_full_queue_turns_away_only_muted_mail(swarm):
    pipeline = swarm.store.redis.pipeline(transaction=False)
    for number in range(1, 10_000):
        pipeline.xadd(swarm.store.keys.wake("@builder"), {"ping": "{}"}, id=f"1-{number}")
    pipeline.execute()
    results = swarm.client("@lead").send_many([mail(priority="low"), mail(priority="low"), mail()])
    assert [result.reason for result in results] == [None, "queue-full", None]


def test_a_sender_is_told_again_after_fifteen_minutes(swarm):
    send(swarm, move("@lead", "canceled"), move("@lead", "canceled"))
    swarm.advance(minutes=15, seconds=1)
    send(swarm, move("@lead", "canceled"))
    assert kinds(swarm, "@lead") == ["refused", "refused"]


def test_refused_distress_stays_until_that_sender_is_heard_on_that_task(swarm):
    send(swarm, assign(), move("@builder", "blocked"), move("@builder", "working"), block("8"))
    assert [distress.task_id for distress in swarm.operator_client().tasks.blocked().distress] == ["7"]
    assert "refused" not in kinds(swarm, "@builder")
    send(swarm, move("@builder", "failed", task={"blocker": BLOCKER}))
    assert (swarm.operator_client().tasks.blocked().distress, kinds(swarm, "@operator")) == ([], ["blocked", "failed"])


def test_the_operators_own_refused_distress_gives_it_one_ping(swarm):
    send(swarm, move("@operator", "blocked"))
    assert queues(swarm) == {"@operator": ["refused"]}


@pytest.mark.parametrize("written", ["fix-login", "FIX-LOGIN", "9f3c2a1b"])
@pytest.mark.parametrize("state", ["completed", "input-required"])
def test_a_slip_in_an_id_still_moves_the_senders_own_task(swarm, written, state):
    send(swarm, assign("Fix-Login") | {"messageId": "9f3c2a1b"})
    blocker = BLOCKER if state != "completed" else None
    receipt = swarm.client("@builder").send(task={"id": written, "state": state, "blocker": blocker}, body="There.")
    assert (receipt.task_id, task(swarm, "Fix-Login").state) == ("Fix-Login", state)
    assert "taken to mean" in receipt.warning


def test_a_result_under_an_unknown_id_is_told_that_nobody_has_it(swarm):
    send(swarm, assign("fix-login"))
    receipt = swarm.client("@builder").send(task={"id": "fix-logn", "state": "completed"}, body="Done.")
    assert "nobody was told" in receipt.warning and "'fix-login'" in receipt.warning
    assert not swarm.client("@qa").send(task={"id": "FIX-LOGIN", "state": "completed"}, body="Done.").warning
    assert task(swarm, "fix-login").state == "submitted"


def test_a_wordless_working_from_the_originator_wakes_nobody(swarm):
    send(swarm, assign(), move("@builder", "working"))
    clear(swarm)
    send(swarm, move("@lead", "working"))
    assert queues(swarm) == {"@builder": ["(message)"]}


@pytest.mark.parametrize(("message_id", "to"), [("1", None), ("9f3c2a1b", "@docs")])
def test_other_work_that_happens_to_have_a_messages_id_is_a_task_of_its_own(swarm, message_id, to):
    send(swarm, assign() | {"messageId": message_id})
    send(swarm, move("@builder", "completed", to, {"id": message_id}, body="The docs are done."))
    assert (task(swarm).state, task(swarm, message_id).state) == ("submitted", "completed")


@pytest.mark.parametrize("batch_size", [1, 2, 512])
def test_a_slip_is_mended_however_the_messages_are_batched(swarm, batch_size):
    add(swarm, mail(), mail(), assign("Fix-A", "@qa"), assign("Fix-A", assignee="@builder"))
    add(swarm, move("@builder", "completed", task={"id": "fix-a"}, body="Done."))
    Worker(swarm.store, swarm.settings.policy(), batch_size=batch_size, quiet=True).drain()
    assert task(swarm, "Fix-A").state == "completed"
