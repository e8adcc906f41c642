"""Every format that was ever released still opens, whole, and goes on working."""

import json

import pytest

from tests.store.sample import DATA, restore, shown
from tests.talk import kinds, mail, move, pings, send
from wakeline.store import Store, tokens
from wakeline.store.keys import FORMAT
from wakeline.testing import TestSwarm, fake_store


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request):
    return json.loads((DATA / f"format-{request.param}.json").read_text())


@pytest.fixture(params=["fakeredis", "redis"])
def swarm(request, sample):
    real = request.param == "redis"
    store = Store.open(request.getfixturevalue("own_server").url, "default") if real else fake_store()
    restore(store, sample)
    return TestSwarm(store)


def without_new_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_keys(now[key], then[key]) for key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_keys, now, then))
    return now


def test_it_shows_all_that_it_showed(swarm, sample):
    for now, then in zip(shown(swarm), sample["shown"], strict=True):
        assert without_new_keys(now, then) == then


def test_tokens_pauses_and_leases_still_hold(swarm, sample):
    assert tokens.find(swarm.store, sample["token"]).agent == "@builder"
    agents = [swarm.operator_client().agents.explain(name) for name in ("@writer", "@builder")]
    assert [agent.standing for agent in agents] == ["paused", "running"]


def test_its_backlog_is_handled_and_its_receipts_stop_duplicates(swarm):
    assert swarm.client("@lead").send(mail(messageId="m-1")).outcome == "duplicate"
    assert pings(swarm, "@writer")[-1]["body"] == "This was still in intake."


def test_its_blocks_are_reminded_of_unblocked_and_withdrawn(swarm):
    swarm.advance(hours=1)
    reminders = [ping.subject for ping in swarm.pings("@operator") if ping.kind == "reminder"]
    assert [subject.rpartition(" for ")[2] for subject in reminders] == ["1.3 h"] * 3

    send(swarm, move("@qa", "completed", task={"id": "open"}))
    assert kinds(swarm, "@builder")[-1] == "unblocked"
    for task_id in ("waits", "left", "right"):
        swarm.client("@operator").answer(task_id, "Go on.")
    assert {"blocked", "reminder", "deadlock"}.isdisjoint(kinds(swarm, "@operator"))


def test_its_questions_go_with_a_hand_over(swarm):
    swarm.client("@operator").assign("waits", "@writer")
    assert [question.message_id for question in swarm.pings("@writer")[-1].earlier] == ["b-1"]
