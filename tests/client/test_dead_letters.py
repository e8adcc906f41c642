import pytest

from tests.talk import clear, dead, kinds, mail, move, pings, queues, reasons, send, task
from wakeline import Client
from wakeline.client import dead_letters
from wakeline.client import operator as oversight
from wakeline.client.dead_letters import Filter
from wakeline.client.swarm import Swarm
from wakeline.engine.worker import Worker
from wakeline.store import meta

MEND = {"task.blocker.summary": "No region.", "task.blocker.requestedInput": "Name it."}


def replay(swarm, changes=None, **options):
    rows = dead_letters.select(swarm, Filter())
    return [item.result for item in dead_letters.replay(swarm, rows, changes, **{"wait": 5} | options)]


def test_the_list_groups_filters_and_pages_with_faults_before_spam(swarm):
    send(swarm, move("@a", "canceled"), *[mail("@b", "@all")] * 12)
    swarm.advance(hours=1)
    send(swarm, mail("@a", "@all"))
    found = dead_letters.page(swarm, Filter(), size=2)
    assert [(g.sender, g.reason, g.count) for g in found.groups] == [
        ("@a", "unknown-task", 1),
        ("@b", "broadcast", 12),
        ("@a", "broadcast", 1),
    ]
    assert [(letter.sender, letter.reason) for letter in found.letters] == [("@a", "unknown-task"), ("@a", "broadcast")]
    assert len(dead_letters.page(swarm, Filter(), number=7, size=2).letters) == 2
    wanted = [Filter(sender="A"), Filter(reason="BROADCAST"), Filter(since=meta.now(swarm.store) - 60_000)]
    assert [dead_letters.page(swarm, each).total for each in wanted] == [2, 13, 1]


def test_a_replay_overrules_the_idle_filter(swarm):
    send(swarm, mail(body="Standing by."))
    assert [result.outcome for result in replay(swarm)] == ["delivered"]
    assert (queues(swarm), dead(swarm)) == ({"@builder": ["message"]}, [])


def test_a_mended_replay_settles_the_distress(swarm):
    send(swarm, move("@builder", "blocked"))
    replay(swarm, MEND)
    assert queues(swarm) == {"@builder": ["(blocked)"], "@operator": ["blocked"]}
    assert (oversight.blocked(swarm).distress, dead(swarm)) == ([], [])


def test_a_replay_that_fails_again_wakes_nobody_and_is_not_doubled(swarm):
    send(swarm, move("@builder", "blocked"))
    clear(swarm)
    swarm.advance(minutes=20)
    assert [result.reason for result in replay(swarm)] == ["incomplete-blocker"]
    assert (queues(swarm), reasons(swarm)) == ({}, ["incomplete-blocker"])


@pytest.mark.parametrize("batch_size", [1, 512])
def test_two_replays_of_one_letter_deliver_once_even_if_nobody_waits_for_them(swarm, batch_size):
    send(swarm, mail(to="@all"))
    for agent in ("@a", "@b"):
        replay(Swarm(swarm.store, swarm.settings), {"to": agent}, wait=0)
    assert reasons(swarm) == ["broadcast"]
    Worker(swarm.store, swarm.settings.policy(), batch_size=batch_size).drain()
    assert (kinds(swarm, "@a"), kinds(swarm, "@b"), dead(swarm)) == (["message"], [], [])


def test_a_dry_run_foretells_the_outcome_and_changes_nothing(swarm):
    send(swarm, move("@builder", "blocked"))
    before = queues(swarm)
    assert [result.woken for result in replay(swarm, MEND, dry_run=True)] == [["@operator"]]
    assert (queues(swarm), reasons(swarm)) == (before, ["incomplete-blocker"])


def test_flat_fields_can_be_replayed(swarm):
    swarm.store.redis.xadd(swarm.store.keys.intake, {"from": "@builder", "task": '{"id": 7, "state": "blocked"}'})
    swarm.run()
    replay(swarm, MEND)
    assert task(swarm).state == "blocked"


def test_a_replay_cannot_turn_a_vouched_sender_into_the_one_it_claimed(swarm):
    Client("@x", swarm=swarm, vouch=True).send_many([mail("@operator", "@all")])
    replay(swarm, {"to": "@builder"})
    assert pings(swarm, "@builder")[0]["from"] == "@x"


def test_discarding_distress_takes_it_from_the_operator(swarm):
    send(swarm, move("@builder", "blocked"))
    dead_letters.discard(swarm, dead_letters.select(swarm, Filter()))
    assert (kinds(swarm, "@operator"), oversight.blocked(swarm).distress, dead(swarm)) == ([], [], [])
