from datetime import timedelta

import pytest

from tests.talk import assign, clear, dead, kinds, mail, move, pings, queues, reasons, send, task
from wakeline import Client, NotFound, Operator, UsageError
from wakeline.client.swarm import Swarm
from wakeline.engine.worker import Worker
from wakeline.testing import TestSwarm

MEND = {"task.blocker.summary": "No region.", "task.blocker.requestedInput": "Name it."}


def replay(swarm, changes=None, **options):
    letters = Operator(swarm=swarm).dead_letters
    return [item.result for item in letters.replay(letters.select(), changes, **options)]


def test_the_list_groups_filters_and_pages_with_faults_before_spam(swarm):
    send(swarm, move("@a", "canceled"), *[mail("@b", "@all")] * 12)
    swarm.advance(hours=1)
    send(swarm, mail("@a", "@all"))
    letters = swarm.operator_client().dead_letters
    found = letters.list(size=2)
    assert [(g.sender, g.reason, g.count) for g in found.groups] == [
        ("@a", "unknown-task", 1),
        ("@b", "broadcast", 12),
        ("@a", "broadcast", 1),
    ]
    assert [(letter.sender, letter.reason) for letter in found.letters] == [("@a", "unknown-task"), ("@a", "broadcast")]
    assert len(letters.list(page=7, size=2).letters) == 2
    wanted = [{"sender": "A"}, {"reason": "BROADCAST"}, {"since": swarm.now - timedelta(minutes=1)}]
    assert [letters.list(**each).total for each in wanted] == [2, 13, 1]


def test_a_replay_overrules_the_idle_filter(swarm):
    send(swarm, mail(body="Standing by."))
    assert [result.outcome for result in replay(swarm)] == ["delivered"]
    assert (queues(swarm), dead(swarm)) == ({"@builder": ["message"]}, [])


def test_a_mended_replay_settles_the_distress(swarm):
    send(swarm, move("@builder", "blocked"))
    replay(swarm, MEND)
    assert queues(swarm) == {"@builder": ["(blocked)"], "@operator": ["blocked"]}
    assert (swarm.operator_client().tasks.blocked().distress, dead(swarm)) == ([], [])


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
    letters = swarm.operator_client().dead_letters
    letters.discard(letters.select())
    assert (kinds(swarm, "@operator"), swarm.operator_client().tasks.blocked().distress, dead(swarm)) == ([], [], [])


def test_a_letter_is_found_by_id_and_read_as_text_or_exactly(swarm):
    send(swarm, b"\xff{")
    letters = swarm.operator_client().dead_letters
    (key,) = letters.select()
    assert (key.reason, key.sender, letters.find([key.id, "1-1"])) == ("malformed", "", [key])
    assert (letters.show(key.id).envelope, letters.raw(key.id)) == ("\\xff{", b"\xff{")


def test_what_cannot_be_meant_is_an_error(swarm):
    send(swarm, b"{")
    letters = swarm.operator_client().dead_letters
    with pytest.raises(NotFound):
        letters.show("1-1")
    with pytest.raises(UsageError, match="is no reason"):
        letters.select(reason="boring")
    with pytest.raises(UsageError, match="no keys to set"):
        letters.replay(letters.select(), {"to": "@qa"})


def test_following_starts_at_the_call_and_not_at_the_first_read(live):
    client = Client(swarm=live)
    client.send_many([mail("@early", "@all")])
    arriving = Operator(swarm=live).dead_letters.follow()
    client.send_many([mail("@late", "@all")])
    assert next(arriving).sender == "@late"


def test_a_renamed_agents_letters_are_found_under_either_name(swarm):
    send(swarm, mail("@old", "@all"), mail("@qa", "@all"))
    renamed = TestSwarm(swarm.store, agents={"new": {"aliases": ["old"]}, "qa": {}}).operator_client()
    assert [len(renamed.dead_letters.select(sender=name)) for name in ("old", "@new", "")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("envelope", "woken"),
    [
        (assign(to="@biulder", assignee="@biulder"), {"@builder": ["assigned"]}),
        (assign(to=None, assignee="@biulder"), {"@builder": ["assigned"]}),
        (assign(to="@qa", assignee="@biulder"), {"@builder": ["assigned"], "@qa": ["(assigned)"]}),
        (mail(to=["@qa", "@biulder"]), {"@builder": ["message"], "@qa": ["message"]}),
    ],
)
def test_a_new_recipient_replaces_only_the_names_that_are_wrong(make_swarm, envelope, woken):
    swarm = make_swarm(agents={"lead": {}, "builder": {}, "qa": {}})
    send(swarm, envelope)
    replay(swarm, {"to": "@builder"})
    assert {agent: found for agent, found in queues(swarm).items() if agent != "@lead"} == woken


def test_long_and_short_letters_are_replayed_whole_and_in_order(swarm):
    bodies = [f"{number} " + "x" * size for number, size in enumerate([10, 900_000, 9_000, *[900_000] * 5, 10])]
    send(swarm, *(mail(to="@all", body=body) for body in bodies))
    replay(swarm, {"to": "@qa"})
    assert [ping.body for ping in swarm.pings("@qa")] == bodies
