import re
from datetime import timedelta

import pytest

from tests.talk import kinds, task
from wakeline import Client
from wakeline.client.swarm import Swarm
from wakeline.digests import prompt
from wakeline.errors import Unreachable


def test_each_assignment_without_an_id_gets_a_short_one_of_its_own(swarm):
    ids = {swarm.client("@lead").assign(None, "@builder", "Fix it.").task_id for _ in range(3)}
    assert len(ids) == 3 and all(re.fullmatch("[a-z][a-z2-9]{6}", task_id) for task_id in ids)
    assert {task(swarm, task_id).assignee for task_id in ids} == {"@builder"}


def test_a_made_up_id_steps_around_a_task_that_has_it(swarm):
    lead = swarm.client("@lead")
    first = lead.assign(None, "@builder", "Fix it.", messageId="m1").task_id
    swarm.advance(days=8)  # the receipt is past retention, so the same call is new work
    for key in swarm.store.redis.keys(swarm.store.keys.expiring["receipts"] + "*"):
        swarm.store.redis.delete(key)  # Redis expires them by its own clock, which has not moved
    second = lead.assign(None, "@builder", "Fix it.", messageId="m1")
    assert second.outcome == "delivered"
    assert second.task_id != first and len(task(swarm, first).history) == 1


def test_the_same_message_id_is_a_duplicate_that_names_the_same_task(swarm):
    unwaiting = Client("@lead", swarm=Swarm(swarm.store, swarm.settings), wait=0)  # no worker runs for its sends
    results = [
        client.assign(None, "@builder", "Fix it.", expires_at=timedelta(hours=4), message_id="m1")
        for client in (unwaiting, unwaiting, swarm.client("@lead"), unwaiting)
    ]
    assert [result.outcome for result in results] == ["queued", "queued", "duplicate", "duplicate"]
    assert len({result.task_id for result in results}) == 1
    assert task(swarm, results[0].task_id).expires_at and kinds(swarm, "@builder") == ["assigned"]


def test_sending_again_after_a_lost_reply_makes_no_second_task(swarm, monkeypatch):
    def post_and_lose_the_reply(*arguments):
        Swarm.post(swarm, *arguments)
        raise Unreachable("The connection broke.")

    with monkeypatch.context() as patch, pytest.raises(Unreachable) as raised:
        patch.setattr(swarm, "post", post_and_lose_the_reply)
        swarm.client("@lead").assign(None, "@builder", "Fix it.")
    again = swarm.client("@lead").assign(None, "@builder", "Fix it.", messageId=raised.value.message_id)
    assert (again.outcome, kinds(swarm, "@builder")) == ("duplicate", ["assigned"])


def test_the_assignee_sees_a_retrys_reason_beside_the_brief_in_later_episodes_too(swarm):
    lead, qa = swarm.client("@lead"), swarm.client("@qa")
    lead.assign("7", "@builder", "Deploy it.")
    swarm.client("@builder").fail("7", "No cluster.")
    lead.retry("7", "The cluster is back.", to="@qa")
    qa.ack(qa.inbox())
    qa.block("7-retry", "No region.", "Name it.")
    lead.answer("7-retry", "Use eu.")
    assert "tried again: The cluster is back.\n>\n> Deploy it." in prompt.render(qa.inbox())
    assert task(swarm, "7-retry").subject == "Deploy it."
