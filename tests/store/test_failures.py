"""A write fails inside a commit."""

import pytest
from structlog.testing import capture_logs

from tests.talk import add, assign, block, kinds, mail, pings, send
from wakeline.engine.loop import Loop
from wakeline.engine.worker import Worker
from wakeline.errors import UnsafeStore


def jam(swarm, key):
    """No id is left after this one, so every XADD fails."""
    last = f"{2**64 - 1}-{2**64 - 1}"
    swarm.store.redis.xadd(key, {"ping": "{}"}, id=last)
    swarm.store.redis.xdel(key, last)


def alerts(swarm):
    return [ping for ping in pings(swarm, "@operator") if ping["extra"].get("topic") == "write-failed"]


def drain(swarm, **options):
    Worker(swarm.store, swarm.settings.policy(), **options).drain()


def test_the_operator_is_woken_once_with_the_words_of_each_lost_ping(swarm):
    key = swarm.store.keys.wake("@builder")
    jam(swarm, key)
    add(swarm, mail(body="The secret word."), assign(), block("8"))
    with capture_logs() as logs:
        drain(swarm)
    swarm.run()
    (alert,) = alerts(swarm)
    assert (alert["kind"], alert["wake"]) == ("stalled", True)
    assert alert["subject"].startswith(f"XADD on {key} failed: ")
    assert all(words in alert["body"] for words in ("secret word", "Deploy the billing", "Name the region."))
    assert "write failed" in str(logs) and "secret word" not in str(logs)
    assert not [name for name in swarm.store.redis.hkeys(swarm.store.keys.meta) if name.startswith(b"failure:")]


def test_a_receipt_does_not_name_an_agent_whose_ping_was_lost(swarm):
    jam(swarm, swarm.store.keys.wake("@lead"))
    odd = '@,["@lead"]'
    receipt = swarm.client("@builder").send(block(odd, to="@lead", messageId=odd))
    assert (receipt.woken, receipt.pinged, receipt.task_id) == (["@operator"], ["@builder", "@operator"], odd)
    assert swarm.operator_client().messages.explain(odd) == [receipt]


def test_a_worker_that_dies_straight_after_the_commit_leaves_the_alert_to_the_next(swarm):
    jam(swarm, swarm.store.keys.wake("@builder"))
    add(swarm, mail())
    with swarm.store.link() as link:
        Loop(link, swarm.settings.policy(), 512, quiet=True).turn(lambda: False, wait=False)
    assert alerts(swarm) == []
    drain(swarm)
    assert len(alerts(swarm)) == 1


def test_in_a_backlog_each_lost_ping_is_quoted_once_and_the_first_does_not_wait(swarm):
    jam(swarm, swarm.store.keys.wake("@builder"))
    add(swarm, *(mail(body=f"<{number}> {'word ' * 1_000}") for number in range(30)), block(sender="@qa"))
    drain(swarm, batch_size=2)
    told = "".join(alert["body"] for alert in alerts(swarm))
    assert [told.count(f"<{number}> {'word ' * 999}") for number in range(30)] == [1] * 30
    assert kinds(swarm, "@operator")[0] == "stalled"


def test_a_dead_letter_that_cannot_be_kept_is_quoted(swarm):
    jam(swarm, swarm.store.keys.dead)
    send(swarm, b"\xff not\nJSON")
    assert "\\xff not\nJSON" in alerts(swarm)[0]["body"]


def test_a_failure_that_loses_no_ping_is_told_once_an_hour(swarm):
    swarm.store.redis.hset(swarm.store.keys.counts, "outcome:delivered", "many")
    for _ in range(3):
        send(swarm, mail(priority="low"))
    assert [alert["subject"].split()[0] for alert in alerts(swarm)] == ["HINCRBY"]
    swarm.advance(minutes=61)
    send(swarm, mail(priority="low"))
    assert len(alerts(swarm)) == 2


def test_without_the_operators_queue_the_worker_stops_and_the_rest_stays_in_intake(swarm):
    redis, keys = swarm.store.redis, swarm.store.keys
    jam(swarm, keys.wake("@operator"))
    add(swarm, mail(), mail(), block(), *[mail()] * 5)
    for _ in range(3):
        with pytest.raises(UnsafeStore, match=r"XADD .*wake:@operator"):
            drain(swarm, batch_size=1)
        assert redis.xlen(keys.intake) == 5
    redis.delete(keys.wake("@operator"))
    swarm.run()
    (alert,) = alerts(swarm)
    assert (alert["body"].count("did not get"), redis.xlen(keys.intake)) == (1, 0)
    assert "Name the region." in alert["body"]
