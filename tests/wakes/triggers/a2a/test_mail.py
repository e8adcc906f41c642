from tests.processes import until
from tests.talk import kinds, pings
from wakeline import Client


def test_a_reply_comes_back_to_the_sender_and_a_reply_to_a_reply_is_quiet(team):
    sent = team.lead.send(to="@researcher", body="Hello there.")
    reply = team.ping("@lead", "message")
    assert (reply["body"], reply["wake"]) == ("You said: Hello there.", True)
    assert reply["extra"]["inReplyTo"] == sent.message_id

    team.lead.send(to="@researcher", body="One more thing.", inReplyTo=reply["messageId"])
    until(lambda: kinds(team.live, "@lead") == ["message", "(message)"])
    first, second = team.agent.messages
    assert first["contextId"] == second["contextId"]
    assert team.operator.tasks.list(state=["all"]).tasks == []


def test_two_a2a_agents_do_not_wake_each_other_for_ever(make_team, make_agent):
    other = make_agent()
    team = make_team(more_agents={"critic": {"a2a": other.url}})
    Client("@critic", swarm=team.live).send(to="@researcher", body="Hello there.")
    until(lambda: kinds(team.live, "@researcher") == ["(message)"] and not pings(team.live, "@critic"))
    assert (len(team.agent.messages), len(other.messages)) == (1, 1)


def test_mail_that_the_agent_makes_a_task_of_is_answered_with_that_tasks_result(team):
    team.agent.executor.may_go_on.set()
    team.lead.send(to="@researcher", body="Wait a moment.")
    assert team.ping("@lead", "message")["body"] == "Done waiting."
    assert team.operator.tasks.list(state=["all"]).tasks == []


def test_a_question_on_the_way_to_a_reply_is_a_block_that_can_be_answered(team):
    team.lead.send(to="@researcher", body="Research the market.")
    task_id = team.ping("@operator", "blocked")["task"]["id"]
    team.lead.answer(task_id, "2026")
    assert "The report for 2026" in team.ping("@lead", "closed")["body"]


def test_mail_about_a_waiting_task_does_not_answer_it(team):
    team.assign("Research the market.")
    task = team.reaches("input-required")
    team.lead.send(task={"id": "7", "state": "input-required"}, subject="Hello", to="@researcher")
    until(lambda: len(team.agent.messages) == 2)
    mail = team.agent.messages[1]
    assert mail["taskId"] != task.remote.task_id and mail["referenceTaskIds"] == [task.remote.task_id]
    assert team.lead.task("7").block_id == task.block_id


def test_the_reply_of_an_agent_that_was_asked_answers_the_block(team):
    Client("@builder", swarm=team.live).block("9", "The region is not stated.", "Name the region.", to="@researcher")
    assert "Name the region." in team.ping("@builder", "resumed")["body"]


def test_quiet_mail_waits_for_a_message_that_can_carry_it(team):
    team.assign("Research the market.")
    team.reaches("input-required")
    team.lead.send(to="@researcher", body="The budget is frozen.", wakeSuppressed=True)
    team.lead.answer("7", "2026")
    team.reaches("completed")
    until(lambda: kinds(team.live, "@researcher") == ["(message)"])
    team.assign("Hello again.", "8")
    until(lambda: not pings(team.live, "@researcher"))
    assert "The budget is frozen." in team.agent.messages[-1]["parts"][1]["text"]
