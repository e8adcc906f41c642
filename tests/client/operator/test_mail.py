import pytest

from tests.talk import add, assign, block, kinds, mail, move, pings, reasons, send
from wakeline import NotFound, Operator


def bodies(swarm):
    return [each.body for each in swarm.operator_client().mail.list().mail]


def test_mail_and_alarms_outlast_their_pings_and_blocks_and_progress_are_no_mail(swarm):
    operator = swarm.operator_client()
    send(swarm, assign(sender="@operator"), move("@builder", "working", body="Half done."), block())
    send(swarm, mail(to="@operator", body="First."), mail(subject="[blocked] No key", body="Second."))
    operator.ack(operator.inbox())
    assert bodies(swarm) == ["Second.", "First."]


def test_a_reply_takes_out_only_its_own_mail_and_ping_even_if_the_sender_reuses_its_id(swarm):
    operator = swarm.operator_client()
    send(
        swarm, *(mail(to="@operator", body=body, messageId="same") for body in ("Ship it?", "Also, the disk is full."))
    )
    operator.mail.reply(operator.mail.list().mail[-1].id, "Yes.")
    operator.send(to="@lead", body="Well done on that.", inReplyTo="same")
    assert bodies(swarm) == [ping["body"] for ping in pings(swarm, "@operator")] == ["Also, the disk is full."]
    assert pings(swarm, "@lead")[0]["extra"]["youWrote"] == "Ship it?"


def test_a_reply_from_the_shell_takes_its_mail_out(swarm):
    send(swarm, mail(to="@operator", messageId="m1"))
    swarm.operator_client().send(to="@lead", body="I have read them.", inReplyTo="m1")
    assert bodies(swarm) == []


@pytest.mark.parametrize("second_id", [None, "no id at all"])
def test_of_two_replies_that_are_queued_together_only_the_first_is_sent(swarm, second_id):
    send(swarm, mail(to="@operator"))
    mail_id = swarm.operator_client().mail.list().mail[0].id
    add(swarm, mail("@operator", "@lead", "Ship it.", answersMail=mail_id))
    send(swarm, mail("@operator", "@lead", "Wait.", answersMail=second_id or mail_id))
    assert ([ping["body"] for ping in pings(swarm, "@lead")], reasons(swarm)) == (["Ship it."], ["stale-state"])
    with pytest.raises(NotFound):
        Operator(swarm=swarm).mail.reply(mail_id, "Again.")


def test_dismissing_takes_the_older_mail_and_its_pings_and_leaves_the_newer(swarm):
    operator = swarm.operator_client()
    send(swarm, block(), *(mail(to="@operator", body=f"Note {number}.") for number in range(120)))
    newest, second = operator.mail.list(2).mail
    assert operator.mail.list(1, before=newest.id).mail == [second]
    assert [operator.mail.dismiss(second.id, older_too=True) for _ in range(2)] == [119, 0]
    assert (bodies(swarm), kinds(swarm, "@operator")) == (["Note 119."], ["blocked", "message"])
