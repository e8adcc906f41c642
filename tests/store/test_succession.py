"""The operator is renamed while work is open."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.processes import until
from tests.talk import add, assign, block, kinds, mail, move, pings, queues, reasons, send, task
from wakeline.engine.worker import Worker
from wakeline.errors import UsageError
from wakeline.rules.records import Pacing, encode
from wakeline.settings import Settings
from wakeline.store import Store, agents, merge, succession
from wakeline.testing import TestSwarm

TEAM = {"builder": {}, "lead": {}}
VAGUE = move("@builder", "blocked", task={"id": "vague"})


@pytest.fixture
def dana(make_swarm):
    return make_swarm(operator="@dana")


def renamed(swarm, operator, **settings):
    successor = TestSwarm(swarm.store, operator=operator, **settings)
    successor.run()
    return successor


def ids(swarm, agent):
    return list(merge.read_queue(swarm.store, agent))


@pytest.mark.parametrize("old", ["@operator", "@dana"])
def test_open_blocks_follow_the_role_and_wake_its_new_holder(make_swarm, old):
    swarm = make_swarm(operator=old)
    send(swarm, block(), block("8"))
    before, old_ids = pings(swarm, old), ids(swarm, old)
    erin = renamed(swarm, "@erin")
    assert pings(erin, "@erin") == [ping | {"to": "@erin"} for ping in before]
    assert (ids(erin, "@erin"), ids(erin, old)) == (old_ids, [])
    assert erin.store.redis.hkeys(erin.store.keys.tickets) == [b"@erin"]
    assert old not in agents.pinged(erin.store)


def test_the_new_operators_own_pings_stay_in_order_among_them(dana):
    send(dana, mail(to="@erin"), block(), assign("8", to="@erin"), block("9"))
    assert kinds(renamed(dana, "@erin"), "@erin") == ["message", "blocked", "assigned", "blocked"]


def test_ids_are_kept_on_a_queue_that_has_had_later_ones(dana):
    send(dana, block(), mail(to="@erin"))
    dana.client("@erin").ack(ids(dana, "@erin"))
    old_ids = ids(dana, "@dana")
    assert ids(renamed(dana, "@erin"), "@erin") == old_ids


@pytest.mark.parametrize("names", [["@erin"], ["@erin", "@finn"], ["@erin", "@dana"], ["@operator", "@erin"]])
@pytest.mark.parametrize("stays", [False, True])
def test_an_answer_withdraws_the_block_and_its_reminder_after_any_renames(dana, names, stays):
    send(dana, block(to="@dana"))
    dana.advance(minutes=15)
    for name in names:
        swarm = renamed(dana, name, agents=TEAM | {"dana": {}} if stays else {}, timing={"unhandled_ping": 10**6})
    assert kinds(swarm, swarm.operator) == ["blocked", "reminder"]
    swarm.operator_client().answer("7", "eu-west-1")
    assert queues(swarm) == {"@builder": ["resumed"]}


def test_an_alert_about_an_agent_is_still_withdrawn(dana):
    send(dana, mail())
    dana.advance(hours=1)
    erin = renamed(dana, "@erin")
    assert kinds(erin, "@erin") == ["stalled"]
    erin.operator_client().agents.resume("@builder")
    erin.run()
    assert kinds(erin, "@erin") == []


@pytest.mark.parametrize("how", ["discard", "replay", "say it properly"])
def test_refused_distress_is_still_withdrawn(dana, how):
    send(dana, VAGUE)
    erin = renamed(dana, "@erin")
    assert kinds(erin, "@erin") == ["refused"]
    letters = erin.operator_client().dead_letters
    found = letters.select(reason="incomplete-blocker")
    if how == "discard":
        letters.discard(found)
    elif how == "replay":
        letters.replay(found, {"task.state": "working"})
    else:
        send(erin, block("vague"))
    assert "refused" not in kinds(erin, "@erin")


def test_the_new_operator_takes_the_former_ones_part_in_tasks(dana):
    send(dana, assign(sender="@dana"), assign("8", to="@dana"), block("9", to="@dana"))
    erin = renamed(dana, "@erin")
    assert (task(erin).originator, task(erin, "8").assignee, task(erin, "9").asked) == ("@erin", "@erin", ["@erin"])
    assert [erin.operator_client().tasks.open_ids(name) for name in ("@erin", "@dana")] == [["8"], []]
    send(erin, move("@builder", "completed"))
    assert (kinds(erin, "@erin")[-1], kinds(erin, "@dana")) == ("closed", [])


def test_the_former_name_is_no_alias_and_has_no_powers(dana):
    send(dana, assign(sender="@dana"), block(to="@dana"))
    token = dana.operator_client().tokens.create("@dana")
    erin = renamed(dana, "@erin")
    send(erin, move("@dana", "working"), mail(to="@dana"), assign("8", sender="@dana"))
    assert reasons(erin) == ["not-permitted"]
    assert (kinds(erin, "@erin"), kinds(erin, "@dana")) == (["blocked"], ["refused", "message"])
    assert task(renamed(erin, "@erin"), "8").originator == "@dana"
    assert not erin.is_operator(token.agent)


def test_a_former_operator_who_is_still_listed_keeps_what_is_its_own(dana):
    send(dana, assign("1", to="@dana"), block("2"), block("3", to="@dana"), VAGUE, mail(to="@dana"))
    erin = renamed(dana, "@erin", agents=TEAM | {"dana": {}})
    assert kinds(erin, "@erin") == ["blocked", "blocked", "refused", "message"]
    assert kinds(erin, "@dana") == ["assigned", "blocked", "message"]
    assert task(erin, "1").assignee == "@dana"


def test_a_hold_on_the_new_operator_does_not_delay_its_blocks(dana):
    held = Pacing(failures=9, retry_at=2**50)
    dana.store.redis.hset(dana.store.keys.table("pacing"), "@erin", encode(held))
    send(dana, block())
    assert renamed(dana, "@erin").operator_client().agents.explain("@erin").standing == "due"


def test_what_happens_during_the_hand_over_is_not_undone(dana, monkeypatch):
    def interrupted(*arguments):
        real(*arguments)
        if steps:
            steps.pop(0)()

    send(dana, block("1"), block("2"))
    steps = [lambda: send(dana, block("3")), lambda: dana.client("@dana").ack(ids(dana, "@dana")[:1])]
    real = succession._pass_pacing
    monkeypatch.setattr(succession, "_pass_pacing", interrupted)
    assert [ping["task"]["id"] for ping in pings(renamed(dana, "@erin"), "@erin")] == ["2", "3"]


def test_damaged_records_and_foreign_entries_do_not_stop_it(dana):
    redis, keys = dana.store.redis, dana.store.keys
    send(dana, block())
    redis.hset(keys.table("tasks"), "8", '["@dana"')
    redis.xadd(keys.wake("@dana"), {"other": "junk"})
    redis.set(keys.wake("@erin"), "someone else's")
    assert [ping.kind for ping in renamed(dana, "@erin").client("@erin").inbox().pings] == ["blocked"]


def test_a_worker_with_the_former_name_handles_nothing(dana):
    erin = renamed(dana, "@erin")
    add(dana, block())
    with pytest.raises(UsageError, match="made @erin the operator, not @dana"):
        dana.run()
    erin.run()
    assert queues(erin) == {"@builder": ["(blocked)"], "@erin": ["blocked"]}


def test_a_running_worker_takes_the_role_back_once_the_other_has_gone(own_server, monkeypatch):
    store, stop = Store.open(own_server.url, "default"), threading.Event()
    worker = Worker(store, Settings(operator="@dana").policy(), quiet=True)
    worker.prepare()
    erin = renamed(TestSwarm(store, operator="@dana"), "@erin")
    send(erin, block())
    monkeypatch.setattr(succession, "_PRESUMED_DEAD", 1_000)
    with ThreadPoolExecutor() as pool:
        pool.submit(worker.run, stop)
        try:
            until(lambda: kinds(erin, "@dana") == ["blocked"], 10)
        finally:
            stop.set()
