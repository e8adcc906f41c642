from datetime import timedelta

import pytest

from tests.talk import add, assign, block, clear, kinds, mail, move, pings, queues, reasons, send, task
from wakeline import NotFound
from wakeline.store import meta
from wakeline.store import tasks as task_store

NEVER = 10**8


@pytest.fixture
def swarm(make_swarm):
    return make_swarm(timing={"unhandled_ping": NEVER})


def waits(task_id, *others):
    return block(task_id, f"@{task_id}", blocker={"waitingOn": list(others)})


def test_a_task_expires_at_its_deadline(swarm):
    send(swarm, assign(expiresAt=(swarm.now + timedelta(minutes=10)).isoformat()))
    swarm.advance(minutes=9)
    assert task(swarm).state == "submitted"
    swarm.advance(minutes=1)
    assert queues(swarm) == {"@builder": ["(closed)"], "@lead": ["closed"], "@operator": ["closed"]}


@pytest.mark.parametrize(
    "text", ["2031-01-02T10:00:00", "2031-01-02 12:00+02:00", "2031-01-02t10:00:00z", "20310102T100000Z"]
)
def test_a_deadline_is_utc_unless_it_says_otherwise(swarm, text):
    send(swarm, assign(expiresAt=text))
    assert task(swarm).expires_at.isoformat() == "2031-01-02T10:00:00+00:00"


@pytest.mark.parametrize(("sent_after", "state"), [(10, "completed"), (90, "expired")])
def test_a_completion_races_the_deadline_by_when_it_was_sent_not_handled(swarm, sent_after, state):
    now = meta.now(swarm.store)
    deadline = (swarm.now - timedelta(seconds=40)).isoformat()
    for seconds, envelope in ((0, assign(expiresAt=deadline)), (sent_after, move("@builder", "completed"))):
        add(swarm, envelope, at=now - 100_000 + seconds * 1000)
    swarm.run()
    assert task(swarm).state == state


def test_reminders_come_on_schedule_and_replace_each_other(swarm):
    send(swarm, block())
    seen = []
    for minutes in (14, 1, 44, 1, 180, 20 * 60, 24 * 60):
        swarm.advance(minutes=minutes)
        seen.append([ping["subject"].rpartition(" for ")[2] for ping in pings(swarm, "@operator")[1:]])
    assert seen == [[], ["15 min"], ["15 min"], ["1 h"], ["4 h"], ["24 h"], ["2 d"]]


def test_an_answer_cancels_the_reminders(swarm):
    send(swarm, block())
    swarm.advance(minutes=15)
    send(swarm, move("@operator", "working"), move("@builder", "completed"))
    swarm.advance(days=2)
    assert kinds(swarm, "@operator") == []


def test_nobody_is_reminded_while_all_that_is_waited_on_is_active(swarm):
    send(swarm, assign("b", "@b"), waits("a", "b"), waits("c", "missing"))
    clear(swarm)
    swarm.advance(minutes=15)
    assert [ping["task"]["id"] for ping in pings(swarm, "@operator")] == ["c"]


def test_the_last_dependency_to_end_unblocks_and_says_how_each_ended(swarm):
    send(swarm, assign("b", "@b"), assign("c", "@c"), waits("a", "b", "#c"), move("@b", "completed", task={"id": "b"}))
    assert kinds(swarm, "@a") == ["(blocked)"]
    send(swarm, move("@lead", "canceled", task={"id": "c"}))
    assert pings(swarm, "@a")[-1]["extra"] == {"ended": {"b": "completed", "c": "canceled"}}
    assert (kinds(swarm, "@a"), task(swarm, "a").state) == (["(blocked)", "unblocked"], "input-required")


def test_waiting_on_what_already_ended_unblocks_at_once(swarm):
    send(swarm, move("@b", "completed", task={"id": "b"}), waits("a", "b"))
    assert kinds(swarm, "@a") == ["(blocked)", "unblocked"]


def test_a_cycle_is_reported_once_and_withdrawn_when_any_member_moves(swarm):
    send(swarm, waits("a", "b"), waits("b", "c"), waits("c", "a"), waits("d", "a"))
    assert [p["extra"]["cycle"] for p in pings(swarm, "@operator") if p["kind"] == "deadlock"] == [["c", "a", "b"]]
    send(swarm, move("@b", "working", task={"id": "b"}))
    assert "deadlock" not in kinds(swarm, "@operator")
    assert task_store.deadlocks(swarm.store) == []


def test_an_unhandled_wake_is_reported_once_and_withdrawn_when_handled(make_swarm):
    swarm = make_swarm()
    send(swarm, mail(), mail(to="@qa", priority="low"))
    swarm.advance(minutes=14)
    assert kinds(swarm, "@operator") == []
    for _ in range(3):
        swarm.advance(minutes=16)
    assert [ping["extra"]["agent"] for ping in pings(swarm, "@operator")] == ["@builder"]
    builder = swarm.client("@builder")
    builder.ack(builder.inbox())
    swarm.advance(minutes=1)
    assert kinds(swarm, "@operator") == []


def test_an_hours_silence_on_a_task_is_reported_once_and_any_word_resets_it(swarm):
    send(swarm, assign())
    swarm.advance(minutes=50)
    send(swarm, mail("@builder", "@lead", task={"id": 7}))
    swarm.advance(minutes=50)
    assert kinds(swarm, "@operator") == []
    swarm.advance(minutes=11)
    swarm.advance(hours=5)
    assert kinds(swarm, "@operator") == ["stalled"]
    send(swarm, move("@builder", "working"))
    assert kinds(swarm, "@operator") == []


def test_a_storm_of_faults_wakes_the_operator_once_and_spam_does_not(swarm):
    send(swarm, *[mail(to="@all")] * 30, *[move("@lead", "canceled")] * 19)
    assert kinds(swarm, "@operator") == []
    send(swarm, *[b"?"] * 30)
    assert [ping["body"] for ping in pings(swarm, "@operator")] == [
        "19 from @lead: unknown-task\n1 from unknown sender: malformed"
    ]


def test_only_spam_and_finished_tasks_age_out(swarm):
    send(swarm, mail(to="@all"), mail(body="Standing by."), b"?", assign(), move("@builder", "completed"), block("8"))
    swarm.advance(days=6)
    send(swarm, mail(to="@all"))
    swarm.advance(days=1, seconds=1)
    assert reasons(swarm) == ["malformed", "broadcast"]
    swarm.advance(days=22)
    assert (reasons(swarm), task(swarm).state) == (["malformed"], "completed")
    swarm.advance(days=1)
    with pytest.raises(NotFound):
        task(swarm)
    assert swarm.store.redis.hlen(swarm.store.keys.table("history")) == 1
    assert (task(swarm, "8").state, kinds(swarm, "@builder")) == ("input-required", ["(blocked)"])


def test_the_originator_changes_the_deadline_by_a_repeat(swarm):
    soon, later = ((swarm.now + timedelta(minutes=minutes)).isoformat() for minutes in (10, 30))
    send(swarm, assign(expiresAt=soon), move("@lead", "submitted", task={"expiresAt": later}))
    swarm.advance(minutes=29)
    assert task(swarm).state == "submitted"
    swarm.advance(minutes=1)
    assert task(swarm).state == "expired"
