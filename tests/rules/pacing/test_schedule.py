"""When episodes may start."""

import pytest

from tests.episodes import claim, episode, notices, standing, urgent
from tests.talk import add, assign, block, kinds, mail, move, pings, send
from wakeline.digests import select
from wakeline.engine.worker import Worker
from wakeline.rules.records import Episode
from wakeline.store import leases, meta


def test_mail_waits_for_a_lull_but_not_for_ever(make_swarm):
    swarm = make_swarm(timing={"settle": 200, "settle_limit": 1_000, "unhandled_ping": 10**6})
    for _ in range(6):
        send(swarm, mail())
        swarm.advance(seconds=150)
        assert not claim(swarm)
    send(swarm, mail())
    swarm.advance(seconds=101)
    assert episode(swarm)
    send(swarm, mail())
    swarm.advance(seconds=201)
    assert episode(swarm)


def test_a_block_and_its_answer_wake_at_once_and_quiet_pings_never(swarm):
    send(swarm, block(), mail(priority="low"))
    assert episode(swarm, agent="@operator")
    swarm.advance(seconds=30)
    assert not claim(swarm)
    send(swarm, move("@operator", "working"))
    assert claim(swarm)


def test_a_wake_is_one_json_job_on_the_agents_rq_queue_and_a_lost_one_is_replaced(swarm):
    redis, queue = swarm.store.redis, f"rq:queue:wakeline-{swarm.store.keys.swarm}-builder"
    send(swarm, urgent())
    swarm.advance(seconds=30)
    send(swarm, urgent())
    assert redis.llen(queue) == 1
    redis.delete(queue)
    swarm.advance(seconds=21)
    assert redis.llen(queue) == 1


def test_a_block_that_is_answered_before_the_claim_starts_nothing(swarm):
    send(swarm, block(to="@lead"))
    send(swarm, move("@lead", "working"))
    assert not claim(swarm, "@operator")
    send(swarm, block("8"))
    assert claim(swarm, "@operator")


def let_the_lease_run_out(swarm):
    """The worker looks on time, as one that is running does."""
    swarm.advance(seconds=4)
    until = int(swarm.store.redis.hget(swarm.store.keys.lease("@builder"), "until"))
    swarm.advance(milliseconds=until - meta.now(swarm.store))


def test_there_is_one_lease_and_a_dead_hosts_is_lost_to_the_next_claim(swarm):
    send(swarm, urgent())
    first = claim(swarm)
    send(swarm, urgent())
    swarm.advance(seconds=10)
    assert not claim(swarm)
    let_the_lease_run_out(swarm)
    assert standing(swarm) == "retrying"
    swarm.advance(seconds=5)
    assert claim(swarm).attempt == 2
    assert leases.renew(swarm.store, first) == "lost"


def test_a_worker_that_was_away_waits_for_the_host_before_it_counts_a_failure(swarm):
    send(swarm, urgent())
    held = claim(swarm)
    send(swarm, urgent(sender="@operator"))
    swarm.advance(hours=8)
    assert (standing(swarm), notices(swarm), claim(swarm)) == ("running", [], None)
    assert leases.renew(swarm.store, held) == "held"
    swarm.advance(seconds=10)
    assert (standing(swarm), swarm.operator_client().stats.status().episodes) == ("running", {})


def test_a_worker_that_was_away_waits_for_a_dead_host_only_once(swarm):
    send(swarm, urgent())
    claim(swarm)
    for _ in range(3):
        swarm.advance(minutes=1)
    assert claim(swarm).attempt == 2


def test_a_host_that_returns_before_a_later_claim_goes_on_and_its_failure_is_taken_back(swarm):
    send(swarm, urgent())
    held = claim(swarm, length=3_600_000)
    let_the_lease_run_out(swarm)
    swarm.advance(seconds=6)
    assert "failed after 1 h" in notices(swarm)[0]
    assert leases.renew(swarm.store, held) == "held"
    assert not claim(swarm)  # although its ticket was granted
    swarm.run()
    view = swarm.operator_client().agents.explain("@builder")
    assert (view.standing, view.episodes, view.episodes_today, notices(swarm)) == ("running", [], 0, [])


def test_a_result_that_comes_after_the_lease_ran_out_is_booked_as_what_it_was(swarm):
    send(swarm, assign() | {"priority": "high"})
    held = claim(swarm)
    let_the_lease_run_out(swarm)
    record = Episode(held.started_at, 1, "host", "succeeded", tasks_given=["7"])
    leases.finish(swarm.store, held, record, [ping.id for ping in select.collect(swarm.store, "@builder").pings])
    swarm.advance(seconds=1)
    view = swarm.operator_client().agents.explain("@builder")
    assert ([episode.ending for episode in view.episodes], view.episodes_today) == (["succeeded"], 1)
    assert "no word on task '7'" in notices(swarm)[0]


def test_an_episode_that_was_given_up_does_not_excuse_a_silent_task(swarm):
    send(swarm, assign() | {"priority": "high"})
    claim(swarm)
    let_the_lease_run_out(swarm)
    swarm.advance(hours=1)
    assert any("no word from @builder" in notice for notice in notices(swarm))


def test_failures_back_off_then_hold_then_retry_hourly(swarm):
    send(swarm, urgent())
    for attempt, delay in enumerate((5, 20, 60, 180, 3_600), start=1):
        assert episode(swarm, "failed", error="It exited with code 1.") == attempt
        swarm.advance(seconds=delay - 3)
        assert not claim(swarm)
        assert standing(swarm) == ("held" if attempt == 5 else "retrying")
        swarm.advance(seconds=3)
    (told,) = pings(swarm, "@operator")
    assert "held after 5" in told["subject"] and "code 1" in told["body"]
    assert episode(swarm) == 6
    assert kinds(swarm, "@builder") == notices(swarm) == []


def test_resume_lifts_a_hold(make_swarm):
    swarm = make_swarm(timing={"hold_after": 1})
    send(swarm, urgent())
    episode(swarm, "failed")
    swarm.operator_client().agents.resume("@builder")
    swarm.run()
    assert episode(swarm) == 2


def test_try_later_is_no_failure_but_its_delay_grows_and_the_operator_is_told(swarm):
    send(swarm, urgent())
    for minutes in (1, 2, 4, 8, 16, 32, 60, 60):
        assert episode(swarm, "later")
        assert len(notices(swarm)) == (minutes >= 16)
        swarm.advance(seconds=minutes * 60 - 5)
        assert not claim(swarm)
        swarm.advance(seconds=5)
    assert notices(swarm) == ["@builder has asked 5 times in a row to be tried later"]
    assert episode(swarm) and notices(swarm) == []


def test_the_operator_is_never_held_or_spaced_out(swarm):
    for ending in ["failed"] * 7 + ["succeeded"] * 7:
        send(swarm, urgent(to="@operator"))
        assert episode(swarm, ending, "@operator")
        swarm.advance(seconds=180 if ending == "failed" else 0)


@pytest.fixture
def spaced(swarm):
    send(swarm, assign())
    for _ in range(6):  # the first has something new in it
        send(swarm, urgent())
        assert episode(swarm)
    assert notices(swarm) == []  # no wake has been withheld yet
    send(swarm, urgent())
    return swarm


def test_fruitless_episodes_are_spaced_out_ever_further_and_reported_once(spaced):
    for minutes in (1, 2, 4, 8, 16):
        spaced.advance(seconds=minutes * 60 - 5)
        assert not claim(spaced)
        spaced.advance(seconds=5)
        assert episode(spaced, says=[urgent()])
    assert notices(spaced) == ["@builder is being slowed down: 6 episodes in a row moved no task on"]


def test_the_operators_mail_passes_the_spacing_and_progress_ends_it(spaced):
    send(spaced, urgent(sender="@operator"))
    assert episode(spaced, says=[move("@builder", "working"), urgent()])
    assert episode(spaced)
    assert notices(spaced) == []


def test_the_daily_limit_holds_all_but_the_operators_mail(make_swarm):
    swarm = make_swarm(agents={"lead": {}, "builder": {"max_episodes_per_day": 2}})
    send(swarm, urgent())
    assert [episode(swarm, says=[urgent()]) for _ in range(3)] == [1, 1, None]
    assert notices(swarm) == ["@builder is held at its limit of 2 episodes a day"]
    send(swarm, urgent(sender="@operator"))
    assert episode(swarm, says=[urgent()])
    assert not claim(swarm)
    swarm.advance(days=1)
    assert episode(swarm)


def test_a_pause_keeps_pings_ends_by_itself_and_spares_the_operator(swarm):
    send(swarm, urgent(), block("8", "@qa"))
    swarm.operator_client().agents.pause(None, 7_200)
    assert episode(swarm, agent="@operator")
    assert not claim(swarm)
    swarm.advance(hours=1)
    assert (standing(swarm), kinds(swarm, "@operator")) == ("paused", ["reminder"])
    swarm.advance(hours=1)
    assert episode(swarm)


def test_an_episode_that_says_nothing_of_its_task_is_reported_with_its_output(swarm):
    send(swarm, assign() | {"priority": "high"}, assign("8"))
    swarm.advance(milliseconds=5)
    episode(
        swarm,
        says=[move("@builder", "working", task={"id": 8}, body="Half way.")],
        tasks_given=["7", "8"],
        output="Which region?",
    )
    assert [(ping["task"]["id"], ping["body"]) for ping in pings(swarm, "@operator")] == [("7", "Which region?")]
    assert kinds(swarm, "@lead") == ["(stalled)"]


def test_nothing_stalls_while_an_episode_runs(swarm):
    send(swarm, assign() | {"priority": "high"})
    assert claim(swarm, length=10**8)
    swarm.advance(hours=3)
    assert notices(swarm) == []


def test_an_episode_is_judged_only_after_all_that_it_sent(swarm):
    send(swarm, assign() | {"priority": "high"})
    held = claim(swarm)
    meta.move_clock(swarm.store, 5_000)  # the worker is now due to look at the agent
    add(swarm, *[mail("@qa", "@writer")] * 20, move("@builder", "completed"))
    leases.finish(swarm.store, held, Episode(held.started_at, 1, "host", "succeeded", tasks_given=["7"]), [])
    Worker(swarm.store, swarm.settings.policy(), batch_size=1).drain()
    assert not swarm.store.redis.exists(swarm.store.keys.wake("@operator")), "not even a ping that was withdrawn"


def test_an_hours_rest_ends_the_spacing(spaced):
    spaced.advance(hours=1)
    assert [episode(spaced, says=[urgent()]) for _ in range(3)] == [1, 1, 1]


def test_the_gap_between_episodes_stops_growing_at_its_maximum(make_swarm):
    swarm = make_swarm(timing={"space_after": 1, "spacing_max": 100})
    send(swarm, urgent())
    episode(swarm, says=[urgent()])
    for _ in range(6):
        assert episode(swarm, says=[urgent()])
        swarm.advance(seconds=55)
        assert not claim(swarm)
        swarm.advance(seconds=45)
