import pytest

from tests.talk import assign, block, kinds, mail, pings, queues, reasons, send, task

SIX = [f"@a{number}" for number in range(6)]


@pytest.mark.parametrize("to", [["@b", "C", "@b"], "@b, @c"])
def test_a_few_named_agents_are_no_broadcast_and_cc_is_quiet(swarm, to):
    send(swarm, mail(to=to, cc=["@qa", "@b"]))
    assert queues(swarm) == {"@b": ["message"], "@c": ["message"], "@qa": ["(message)"]}
    assert len(pings(swarm, "@qa")[0]["extra"]["to"]) > 1


def test_more_than_five_are_a_broadcast_but_a_block_to_them_is_still_heard(swarm):
    send(swarm, mail(to=SIX), mail(to=SIX[:3], cc=SIX[3:]), block(to=SIX))
    assert (reasons(swarm), kinds(swarm, "@operator"), kinds(swarm, "@a0")) == (["broadcast"] * 2, ["blocked"], [])


def test_a_block_asks_them_all_and_any_of_them_may_answer(swarm):
    send(swarm, block(to=["@b", "@c"]))
    assert kinds(swarm, "@b") == kinds(swarm, "@c") == ["blocked"]
    swarm.client("@c").answer(7, "eu-west")
    assert queues(swarm) == {"@builder": ["resumed"]}


def test_an_assignment_to_several_needs_an_assignee(swarm):
    send(swarm, assign("1", ["@b", "@c"]), assign("2", ["@b", "@c"], assignee="@c"))
    assert (reasons(swarm), task(swarm, "2").assignee) == (["invalid-envelope"], "@c")
    assert (kinds(swarm, "@b"), kinds(swarm, "@c")) == (["(assigned)"], ["assigned"])


def test_a_copy_that_cannot_be_sent_is_named_and_the_message_goes_on(swarm):
    receipt = swarm.client("@lead").send(mail(cc="qa@example.com"))
    assert receipt.woken == ["@builder"] and "'qa@example.com' got no copy" in receipt.warning


@pytest.mark.parametrize("key", ["message_id", "messageID", "Message-Id"])
def test_another_spelling_of_a_known_key_is_that_key(swarm, key):
    receipts = [swarm.client("@lead").send(to="@builder", body="Deploy it.", **{key: "x"}) for _ in range(2)]
    send(swarm, mail(body="Deploy it.", **{key: "x"}))
    assert [(receipt.message_id, receipt.outcome) for receipt in receipts] == [("x", "delivered"), ("x", "duplicate")]
    assert [ping["extra"] for ping in pings(swarm, "@builder")] == [{}]


@pytest.mark.parametrize(
    ("envelope", "meant"),
    [
        (mail(mesageId="x"), "`messageId`"),
        (mail(prioirty="high"), "`priority`"),
        (mail(reply_to="x"), "`inReplyTo`"),
        (mail(subject="One", Subject="Two"), "`subject`"),
        (assign(asignee="@qa"), "`assignee`"),
        (block(blocker={"choices": ["A"]}), "`options`"),
    ],
)
def test_a_near_miss_of_a_known_key_is_named_on_the_receipt(swarm, envelope, meant):
    assert f"did you mean {meant}?" in swarm.client(envelope["from"]).send(envelope).warning


def test_an_unrelated_key_earns_no_warning(swarm):
    assert swarm.client("@lead").send(mail(to="@operator", relatedTickets=[1], thread="t", tags=[])).warning is None
