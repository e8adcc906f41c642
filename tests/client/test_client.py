import asyncio
from concurrent.futures import ThreadPoolExecutor
from secrets import token_hex

import pytest

from tests.processes import free_port
from tests.talk import assign, block, kinds, mail, move, pings, send, task
from wakeline import AsyncClient, Client, NotFound, Queued, Refused, Unreachable, UsageError
from wakeline.testing import TestSwarm


def test_a_task_lives_through_the_common_moves(swarm):
    lead, builder = swarm.client("@lead"), swarm.client("@builder")
    assert lead.assign(7, "@builder", "Deploy it.").woken == ["@builder"]
    builder.start(7)
    assert builder.block(7, "No region.", "Name it.", to="@lead").woken == ["@lead", "@operator"]
    lead.answer(7, "eu-west")
    builder.fail(7, "The cluster is gone.")
    assert [lead.retry(7).task_id, lead.retry(7, to="@qa").task_id] == ["7-retry", "7-retry2"]
    builder.done("7-retry")
    lead.cancel("7-retry2")
    assert [item.state for item in lead.task(7).history] == [
        "submitted",
        "working",
        "input-required",
        "working",
        "failed",
    ]
    assert lead.task("7-retry").history[0].body == "Deploy it."


def test_a_refusal_is_raised_with_its_reason_and_detail(swarm):
    with pytest.raises(Refused) as refusal:
        swarm.client("@builder").block(7, "No region.", "")
    assert (refusal.value.reason, "requestedInput" in refusal.value.detail) == ("incomplete-blocker", True)


def test_an_answer_needs_a_block(swarm):
    send(swarm, assign(), block("8"))
    operator = swarm.client("@operator")
    for task_id, block_id in (("7", None), ("typo", None), ("8", "no-such-block")):
        with pytest.raises(NotFound):
            operator.answer(task_id, "Yes.", block_id=block_id)
    assert (task(swarm).state, task(swarm, "8").state) == ("submitted", "input-required")


def test_an_answer_to_refused_distress_writes_to_its_sender(swarm):
    send(swarm, move("@builder", "stuck", body="Which region?"))
    assert swarm.client("@operator").answer(7, "eu-west").woken == ["@builder"]
    assert "Which region?" in pings(swarm, "@builder")[-1]["extra"]["youWrote"]


def test_with_no_worker_a_message_is_queued_and_not_lost(server):
    client = Client("@lead", redis_url=server.url, swarm=token_hex(6), wait=0.05)
    result = client.send(mail())
    assert isinstance(result, Queued)
    assert TestSwarm(client.swarm.store).client("@lead").send(mail(messageId=result.message_id)).outcome == "duplicate"


def test_an_unreachable_redis_names_the_message_id_and_hides_the_password():
    with pytest.raises(Unreachable) as error:
        Client("@lead", redis_url=f"redis://:hunter2@127.0.0.1:{free_port()}").send(mail())
    assert error.value.message_id and "hunter2" not in str(error.value)


def test_what_json_cannot_hold_is_a_usage_error(swarm):
    with pytest.raises(UsageError, match="JSON"):
        swarm.client("@lead").send(mail(body="\ud83d"))


def test_waiting_on_an_inbox_ends_only_with_a_waking_ping(live):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(Client("@builder", swarm=live).inbox, 30)
        for priority in ("low", "normal"):
            Client("@lead", swarm=live).send(mail(priority=priority))
        assert [ping.wake for ping in waiting.result(10).pings] == [False, True]


def test_the_async_client_does_the_same(live):
    async def converse():
        async with AsyncClient("@builder", swarm=live) as builder, AsyncClient("@operator", swarm=live) as operator:
            digest, _ = await asyncio.gather(operator.inbox(wait=30), builder.block(7, "No region.", "Name it."))
            assert await operator.ack(digest) == 1
            await operator.answer(digest.pings[0].task.id, "eu-west")

    asyncio.run(converse())
    assert kinds(live, "@builder") == ["resumed"]


def test_the_testing_swarm_works_as_its_docstring_shows():
    swarm = TestSwarm()
    swarm.client("@builder").block("7", "No region.", "Name the region.")
    swarm.advance(minutes=15)
    assert [ping.kind for ping in swarm.pings("@operator")] == ["blocked", "reminder"]
    assert swarm.dead_letters() == []
