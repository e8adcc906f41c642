from tests.talk import assign, block, mail, move, pings, send
from wakeline.digests import prompt, select


def test_a_digest_puts_distress_first_and_leaves_what_does_not_fit(swarm):
    send(
        swarm, *(mail(body=f"{number} " + "word " * 1_000) for number in range(30)), block(sender="@qa", to="@builder")
    )
    builder = swarm.client("@builder")
    digest = builder.inbox()
    assert [digest.pings[0].kind, digest.pings[1].body[:2]] == ["blocked", "0 "]
    assert len(prompt.render(digest)) < select.MOST_CHARS + 2_000
    builder.ack(digest)
    assert len(pings(swarm, "@builder")) == digest.remaining > 0


def test_a_resumed_agent_reads_its_brief_its_question_and_the_answer(swarm):
    send(swarm, assign(), block())
    builder = swarm.client("@builder")
    builder.ack(builder.inbox())
    swarm.client("@operator").answer(7, "Use eu-west.")
    text = prompt.render(builder.inbox())
    places = [
        text.index(part) for part in ("> Deploy the billing", "> Name the region.", "> Use eu-west.", "wakeline done")
    ]
    assert places == sorted(places)


def test_an_old_ping_does_not_show_the_brief_of_a_new_task_that_took_its_id(swarm):
    send(swarm, assign("42"), move("@builder", "completed", task={"id": "42"}))
    swarm.advance(days=31)
    send(swarm, assign("42", to="@qa", sender="@cfo") | {"body": "The secret merger."})
    digest = swarm.client("@lead").inbox()
    assert ([ping.task.id for ping in digest.pings], digest.briefs) == (["42"], {})
    assert swarm.client("@qa").inbox().briefs["42"].body == "The secret merger."


def test_a_block_comes_before_any_amount_of_urgent_mail_and_other_distress(swarm):
    mails = [mail(to="@operator", priority="high", body=f"Report {number}") for number in range(250)]
    failures = [
        move("@qa", "failed", task={"id": f"f{number}", "blocker": {"summary": "Full."}}) for number in range(250)
    ]
    send(swarm, *mails, *failures, block())
    assert [ping.kind for ping in select.collect(swarm.store, "@operator").pings[:2]] == ["blocked", "failed"]
