import pytest

from tests.episodes import claim, episode, notices, standing, urgent
from tests.talk import assign, send, task
from wakeline.rules.pacing.spending import day_of
from wakeline.rules.records import Spent
from wakeline.store import meta

DOLLAR = Spent(600, {"USD": 1.0})


def at_dawn(swarm):
    now = meta.now(swarm.store)
    swarm.advance(milliseconds=day_of(now) - now, days=1, hours=5)


def spend(swarm, spent=DOLLAR, ending="succeeded", **fields):
    send(swarm, urgent())
    return episode(swarm, ending, spent=spent, **fields)


def test_cost_is_kept_for_the_agent_the_day_the_task_and_the_metrics_also_for_a_failure(swarm):
    send(swarm, assign("7"), assign("8"))
    for ending, tasks in (("succeeded", ["7", "8"]), ("failed", ["7"])):
        at_dawn(swarm)
        spend(swarm, ending=ending, tasks_worked=tasks)
    swarm.operator_client().agents.resume("@builder")
    swarm.run()
    view, metrics = swarm.operator_client().agents.explain("@builder"), swarm.operator_client().stats.metrics()
    assert (str(view.spent), str(view.spent_today)) == ("1,200 tokens, 2.00 USD", "600 tokens, 1.00 USD")
    assert [str(task(swarm, name).spent) for name in "78"] == ["900 tokens, 1.50 USD", "300 tokens, 0.50 USD"]
    assert (len(view.spent_by_day), metrics.tokens, metrics.money) == (2, 1_200, {"USD": 2.0})


@pytest.mark.parametrize("limit", [{"max_tokens_per_day": 1_200}, {"max_cost_per_day": 1.5}])
@pytest.mark.parametrize("remedy", ["midnight", "resume"])
def test_a_budget_holds_the_agent_and_tells_the_operator_once(make_swarm, limit, remedy):
    swarm = make_swarm(agents={"builder": limit, "lead": {}})
    at_dawn(swarm)
    assert [spend(swarm) for _ in range(4)] == [1, 1, None, None]
    swarm.advance(hours=18)
    assert (standing(swarm), len(notices(swarm)), " a day" in notices(swarm)[0]) == ("held", 1, True)
    if remedy == "resume":
        swarm.operator_client().agents.resume("@builder")
    swarm.advance(hours=1 if remedy == "midnight" else 0, seconds=1)
    assert (spend(swarm), notices(swarm)) == (1, [])


def test_not_even_the_operators_work_gets_past_a_budget(make_swarm):
    swarm = make_swarm(agents={"builder": {"max_tokens_per_day": 1_200}, "lead": {}})
    at_dawn(swarm)
    assert [spend(swarm) for _ in range(2)] == [1, 1]
    assert swarm.operator_client().assign("8", "@builder", "Do more.").held == ["@builder"]
    assert spend(swarm) is None


def test_a_usage_limit_with_no_known_reset_is_retried_ever_later_with_one_notice_and_no_hold(swarm):
    send(swarm, urgent())
    for minutes in (1, 2, 4, 8, 16, 32, 60):
        assert episode(swarm, "limited")
        swarm.advance(minutes=minutes, seconds=-3)
        assert (claim(swarm), standing(swarm), len(notices(swarm))) == (None, "retrying", 1)
        swarm.advance(seconds=4)
    assert episode(swarm) and notices(swarm) == []


def test_a_usage_limit_is_retried_at_its_reset(swarm):
    send(swarm, urgent())
    episode(swarm, "limited", limit_resets_at=meta.now(swarm.store) + 5 * 3_600_000)
    swarm.advance(hours=4.99)
    assert not claim(swarm) and "at the reset, in 5 h" in "".join(notices(swarm))
    swarm.advance(minutes=1)
    assert claim(swarm) and len(notices(swarm)) == 1


def test_a_refused_key_is_tried_hourly_with_one_notice(swarm):
    send(swarm, urgent())
    for _ in range(3):
        assert episode(swarm, "signed-out")
        swarm.advance(minutes=59)
        assert (claim(swarm), standing(swarm), len(notices(swarm))) == (None, "held", 1)
        swarm.advance(minutes=2)
    assert episode(swarm) and notices(swarm) == []
