import json

import pytest

from tests.talk import add, assign, block, kinds, mail, move, reasons, send
from wakeline.engine.worker import Worker

ACK = "Understood. I'll check the routing test and report back."


@pytest.mark.parametrize("body", [ACK, json.dumps({"type": "shutdown_approved", "requestId": "r1"})])
def test_an_acknowledgement_is_quiet(swarm, body):
    send(swarm, mail(body=body))
    assert kinds(swarm, "@builder") == ["(message)"]


@pytest.mark.parametrize("envelope", [mail("@operator"), mail(priority="high"), assign()])
def test_the_operator_high_priority_and_a_move_are_never_quieted(swarm, envelope):
    assert swarm.client(envelope["from"]).send(envelope | {"body": ACK}).woken == ["@builder"]


@pytest.mark.parametrize(
    "question",
    [
        mail("@builder", "@lead", "Can you look at the test?"),
        block(to="@lead"),
        move("@builder", "completed", "@lead", body="Shall I tag it?"),
    ],
)
def test_only_the_first_reply_to_a_question_wakes_whatever_it_says(swarm, question):
    send(swarm, question)
    assert [swarm.client("@lead").send(mail(body=ACK)).woken for _ in range(2)] == [["@builder"], []]


@pytest.mark.parametrize(
    "envelopes",
    [
        [mail(body="Available.", inReplyTo="q1")],
        [mail("@builder", "@lead", "Is acme.dev available?"), mail(body="Available.")],
        [mail("@operator", body="No new work until further notice")],
        [mail(subject="[capacity] disk 98% full", priority="HIGH")],
    ],
)
def test_idle_wording_stops_no_reply_no_operator_and_no_high_priority(swarm, envelopes):
    send(swarm, *envelopes)
    assert (kinds(swarm, "@builder"), reasons(swarm)) == (["message"], [])


@pytest.mark.parametrize("batch_size", [1, 2, 512])
@pytest.mark.parametrize(("was_read", "expected"), [(False, ["queue-full"]), (True, ["queue-full"] * 2)])
def test_a_full_queue_has_the_same_room_in_any_split(swarm, batch_size, was_read, expected):
    redis, queue = swarm.store.redis, swarm.store.keys.wake("@qa")
    pipeline = redis.pipeline(transaction=False)
    for number in range(1, 10_000 + was_read):
        pipeline.xadd(queue, {"ping": "{}"}, id=f"1-{number}")
    pipeline.execute()
    send(swarm, block(to="@qa"))
    if was_read:
        redis.xdel(queue, redis.xrevrange(queue, count=1)[0][0])
    add(swarm, mail(to="@x"), move("@operator", "working"), *[mail(to="@qa", priority="low")] * 2)
    Worker(swarm.store, swarm.settings.policy(), batch_size=batch_size).drain()
    assert reasons(swarm) == expected
