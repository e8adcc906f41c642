from datetime import timedelta

import pytest

from tests.talk import assign, block, kinds, mail, move, pings, send
from wakeline import NotFound, UsageError


@pytest.fixture
def operator(swarm):
    return swarm.operator_client()


def waits(task_id, *others):
    return block(task_id, blocker={"waitingOn": others})


def test_it_speaks_and_reads_as_the_operator_whatever_the_name(make_swarm):
    swarm = make_swarm(operator="@dana", agent="@builder")
    operator = swarm.operator_client()
    send(swarm, block())
    assert operator.inbox().agent == "@dana"
    assert operator.answer("7", "Use eu-west.").woken == ["@builder"]
    assert pings(swarm, "@builder")[0]["from"] == "@dana"


def test_what_is_blocked_comes_in_pages_oldest_first_with_the_refused_distress(swarm, operator):
    for task_id in "cab":
        send(swarm, block(task_id))
        swarm.advance(seconds=1)
    send(swarm, move("@qa", "blocked"))
    first, second = (operator.tasks.blocked(page, size=2) for page in (1, 2))
    assert [[task.id for task in page.tasks] for page in (first, second)] == [["c", "a"], ["b"]]
    assert ([each.sender for each in first.distress], second.distress) == (["@qa"], [])
    assert (first.total_tasks, first.total_distress) == (3, 1)


def test_a_deadlock_names_its_tasks(swarm, operator):
    send(swarm, waits("a", "b"), waits("b", "a"))
    assert [sorted(deadlock.task_ids) for deadlock in operator.tasks.deadlocks()] == [["a", "b"]]


def test_the_wait_graph_reaches_both_ways_and_says_when_it_is_cut(swarm, operator):
    send(swarm, waits("middle", "unknown"), waits("top", "middle"))
    graph = operator.tasks.wait_graph("middle")
    assert [(node.id, node.state, node.level, node.waits_on) for node in graph.nodes] == [
        ("middle", "input-required", 0, ["unknown"]),
        ("unknown", None, 1, []),
        ("top", "input-required", -1, ["middle"]),
    ]
    cut = operator.tasks.wait_graph("middle", limit=1)
    assert (graph.complete, cut.complete, cut.nodes[0].waits_on) == (True, False, [])


def test_agents_are_listed_and_looked_into_without_taking_their_pings(swarm, operator):
    send(swarm, assign())
    found = operator.agents.list(size=1)
    assert (found.total, [(view.agent, view.pending) for view in found.agents]) == (2, [("@builder", 1)])
    assert [ping.kind for ping in operator.agents.inbox("Builder").pings] == kinds(swarm, "@builder") == ["assigned"]
    assert operator.tasks.open_ids("Builder") == ["7"]


def test_a_pause_ends_when_it_says(swarm, operator):
    until = operator.agents.pause("@builder", 3_600)
    assert timedelta(minutes=59) < until - swarm.now <= timedelta(hours=1)
    assert operator.agents.explain("@builder").standing == "paused"
    swarm.advance(minutes=61)
    assert operator.agents.explain("@builder").standing == "quiet"


def test_resuming_one_agent_does_not_lift_a_pause_of_everyone(operator):
    assert operator.agents.pause() is None
    assert operator.agents.resume("@builder") and operator.agents.everyone_paused()
    operator.agents.resume()
    assert not operator.agents.everyone_paused()


def test_a_message_id_that_two_agents_used_has_a_receipt_for_each(swarm, operator):
    send(swarm, mail("@lead", messageId="m"), mail("@qa", messageId="m"))
    assert sorted(receipt.sender for receipt in operator.messages.explain("m")) == ["@lead", "@qa"]
    assert [receipt.sender for receipt in operator.messages.explain("m", "QA")] == ["@qa"]
    with pytest.raises(NotFound):
        operator.messages.explain("other")


def test_a_token_is_found_by_its_secret_until_it_is_revoked(operator):
    new = operator.tokens.create("Builder", "laptop")
    (listed,) = operator.tokens.list()
    assert (listed.agent, listed.label) == ("@builder", "laptop")
    assert operator.tokens.find(new.token) == listed
    assert new.token not in repr(new) + listed.model_dump_json()
    assert (operator.tokens.revoke("@builder"), operator.tokens.find(new.token)) == ([new.id], None)
    with pytest.raises(NotFound):
        operator.tokens.revoke(new.id)


def test_status_hourly_counts_and_metrics_agree_and_only_metrics_keep_zeros(swarm, operator):
    send(swarm, block(), mail(to="@all"))
    counted = {"delivered": 1, "dead-lettered": 1}
    hours, metrics = operator.stats.hourly(), operator.stats.metrics()
    assert operator.stats.status().outcomes == counted
    assert (len(hours), [hour.outcomes for hour in hours if hour.outcomes]) == (24, [counted])
    assert metrics.outcomes == counted | {"duplicate": 0, "dropped": 0}
    assert (metrics.waiting_tasks, metrics.operator_pings, metrics.latency[-1].messages) == (1, 1, 2)


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda operator: operator.agents.pause("@builder", 0), "`seconds`"),
        (lambda operator: operator.agents.pause("@builder", seconds="2h"), "`seconds`"),
        (lambda operator: operator.tasks.blocked(0), "`page`"),
        (lambda operator: operator.dead_letters.list(since="2h"), "`since`"),
        (lambda operator: operator.dead_letters.find("1-1"), "`ids`"),
        (lambda operator: operator.dead_letters.discard(["1-1"]), "`keys`"),
    ],
)
def test_a_wrong_argument_is_a_usage_error_that_names_it(swarm, mistake, named):
    with pytest.raises(UsageError, match=named):
        mistake(swarm.operator_client())


def test_an_empty_name_never_means_everyone(swarm):
    send(swarm, mail(to="@all"), b"?")
    operator = swarm.operator_client()
    assert [key.reason for key in operator.dead_letters.select(sender="")] == ["malformed"]
    with pytest.raises(NotFound):
        operator.agents.pause("")
