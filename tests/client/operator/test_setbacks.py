from datetime import timedelta

import pytest

from tests.talk import assign, kinds, move, reasons, send, task


def listed(swarm):
    return {each.task.id: each.task.state for each in swarm.operator_client().setbacks.list().setbacks}


def test_a_bad_end_is_listed_unless_the_operator_made_it_or_it_is_another_originators_business(swarm):
    operator, builder = swarm.operator_client(), swarm.client("@builder")
    send(swarm, *map(assign, "abcd"), assign("e", sender="@operator"))
    operator.assign("f", "@builder", "Soon.", expires_at=timedelta(minutes=1))
    builder.fail("a", "The disk is full.")
    operator.fail("b", "It is hopeless.")
    builder.done("c")
    send(swarm, *(move("@builder", "rejected", task={"id": task_id}, body="Not mine.") for task_id in "de"))
    swarm.advance(minutes=2)
    assert listed(swarm) == {"a": "failed", "e": "rejected", "f": "expired"}
    assert operator.setbacks.list().setbacks[-1].report.blocker.summary == "The disk is full."
    swarm.advance(days=31)
    assert operator.setbacks.list().total == 0


def test_a_dismissed_failure_returns_with_a_new_cause_and_only_a_partys_retry_ends_it(swarm):
    operator, builder = swarm.operator_client(), swarm.client("@builder")
    builder.fail("7", "The disk is full.")
    assert (operator.setbacks.dismiss("7"), listed(swarm)) == (True, {})
    builder.fail("7", "The network is down.")
    swarm.client("@qa").retry("7")
    assert listed(swarm) == {"7": "failed"}
    retry = operator.retry("7").task_id
    assert (listed(swarm), task(swarm).retried_as, task(swarm, retry).retry_of) == ({}, retry, "7")


def test_the_second_of_two_retries_under_one_id_hands_nothing_over(swarm):
    swarm.client("@builder").fail("7", "The disk is full.")
    send(swarm, *(assign("7-retry", to, "@operator", assignee=to) | {"retryOf": "7"} for to in ("@qa", "@docs")))
    assert (task(swarm, "7-retry").assignee, kinds(swarm, "@docs"), reasons(swarm)) == ("@qa", [], ["stale-state"])


@pytest.mark.parametrize("state", ["working", "completed"])
def test_a_silent_task_is_listed_with_its_cause_until_it_moves(swarm, state):
    send(swarm, assign())
    swarm.advance(days=1)
    (setback,) = swarm.operator_client().setbacks.list().setbacks
    assert "no word from @builder" in setback.stall
    send(swarm, move("@builder", state))
    assert listed(swarm) == {}
