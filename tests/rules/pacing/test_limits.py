"""The limits stop loops and failures, and nothing else. Receipts say when they do."""

import re

import pytest

from tests.episodes import claim, episode, notices, standing, urgent
from tests.talk import add, assign, block, kinds, mail, move, pings, send
from wakeline.engine import backlog
from wakeline.engine.loop import Loop
from wakeline.rules.records import Episode
from wakeline.store import leases, meta


@pytest.fixture
def swarm(make_swarm):
    return make_swarm(timing={"settle": 0})


def hold(swarm):
    send(swarm, urgent())
    for _ in range(5):
        swarm.advance(minutes=3)
        assert episode(swarm, "failed")


def space_out(swarm):
    while episode(swarm) or not notices(swarm):
        send(swarm, urgent(sender="@watchdog", body=f"The disk is filling at {swarm.now.isoformat()}."))
    assert standing(swarm) == "spaced"


def test_an_agent_that_finishes_and_then_fails_is_not_woken_for_that_task_again(swarm):
    send(swarm, assign())
    assert episode(swarm, "failed", says=[move("@builder", "completed")])
    swarm.advance(minutes=10)
    assert not claim(swarm)


def test_nor_is_one_that_blocks_and_then_fails_unless_its_answer_has_come(swarm):
    send(swarm, assign(), assign("8"))
    swarm.advance(milliseconds=5)
    held = claim(swarm)
    swarm.advance(milliseconds=5)
    send(swarm, block(), block("8"), move("@lead", "working", task={"id": 8}), block("8", blocker={"retry": "No."}))
    leases.finish(swarm.store, held, Episode(held.started_at, 1, "host", "failed", tasks_given=["7", "8"]), [])
    swarm.advance(milliseconds=5)
    assert [(ping["kind"], ping["task"]["id"]) for ping in pings(swarm, "@builder") if ping["wake"]] == [
        ("resumed", "8")
    ]


def test_a_new_task_after_a_failing_one_was_canceled_is_a_first_attempt(swarm):
    send(swarm, assign())
    for _ in range(5):
        swarm.advance(minutes=3)
        assert episode(swarm, "failed")
    send(swarm, move("@lead", "canceled"), assign("8"))
    assert episode(swarm) == 1


def test_the_operator_hears_of_the_first_timeout_and_no_more_once_it_is_over(swarm):
    send(swarm, urgent())
    episode(swarm, "failed", timed_out=True, error="It ran past its timeout.")
    assert [(ping["extra"]["topic"], ping["body"]) for ping in pings(swarm, "@operator")] == [
        ("slow-failure", "It ran past its timeout.")
    ]
    swarm.advance(seconds=5)
    assert episode(swarm) and notices(swarm) == []


def test_a_lead_that_hands_out_work_is_not_slowed(swarm):
    for number in range(30):
        send(swarm, assign(str(number)), move("@builder", "completed", task={"id": number}))
        assert episode(swarm, agent="@lead", says=[assign(f"next-{number}")])


def test_a_long_review_is_not_slowed_though_one_side_always_says_the_same(swarm):
    send(swarm, mail("@builder", "@qa", "Please review the importer."))
    for number in range(30):
        assert episode(swarm, agent="@qa", says=[mail("@qa", "@builder", f"Line {number} has no null check.")])
        assert episode(swarm, says=[mail("@builder", "@qa", "Fixed.")])


def test_endless_new_words_are_slowed_in_the_end(swarm):
    rounds = 0
    send(swarm, urgent())
    while episode(swarm, says=[urgent(body=f"Thought {rounds}.")]):
        rounds += 1
    assert rounds == 50


@pytest.mark.parametrize(
    "work", [[assign()], [block("8", "@qa", "@builder")], [block("8"), move("@qa", "working"), assign("9")]]
)
def test_spacing_never_delays_a_tasks_move(swarm, work):
    space_out(swarm)
    send(swarm, *work)
    assert episode(swarm)


def test_a_program_that_answers_as_the_operator_does_not_pass_the_daily_limit(make_swarm):
    swarm = make_swarm(agents={"lead": {}, "builder": {"max_episodes_per_day": 3}})
    send(swarm, assign() | {"priority": "high"})
    episodes = 0
    while episode(swarm, says=[block()]):
        episodes += 1
        assert episode(swarm, agent="@operator", says=[move("@operator", "working")])
    assert episodes == 3
    assert swarm.operator_client().send(urgent(sender=None)).held == []
    assert episode(swarm)


def test_nor_for_long_does_one_that_answers_outside_any_episode(make_swarm):
    swarm = make_swarm(agents={"builder": {"max_episodes_per_day": 3}})
    send(swarm, block(), move("@operator", "working"))
    episodes = 0
    while episode(swarm, says=[block()]):
        episodes += 1
        swarm.advance(seconds=1)
        send(swarm, move("@operator", "working"))
        swarm.advance(seconds=1)
    assert episodes == 3 + 10


def test_the_operators_mail_earns_a_held_agent_one_try(swarm):
    hold(swarm)
    assert swarm.operator_client().send(urgent(sender=None)).held == []
    assert (episode(swarm, "failed"), episode(swarm)) == (6, None)


@pytest.mark.parametrize(
    ("restrain", "said"),
    [
        (hold, "held after 5 failed episodes in a row.*`wakeline resume @builder` lifts"),
        (space_out, "slowed down.*`wakeline resume @builder` lifts"),
        (lambda swarm: swarm.operator_client().agents.pause("@builder"), "paused.*`wakeline resume @builder` lifts"),
        (lambda swarm: swarm.operator_client().agents.pause(), "paused.*`wakeline resume` lifts"),
    ],
)
def test_a_receipt_says_what_holds_an_agent_and_how_to_lift_that(swarm, restrain, said):
    restrain(swarm)
    receipt = swarm.client("@lead").send(urgent(to=["@builder", "@operator"], messageId="m"))
    assert receipt.held == ["@builder"] and re.search(said, receipt.warning)
    assert swarm.operator_client().messages.explain("m") == [receipt]
    swarm.operator_client().agents.resume("@builder" if "resume @builder" in said else None)
    assert swarm.client("@lead").send(urgent()).held == []


def test_a_backlog_holds_up_no_episode_whose_ping_is_written(swarm):
    send(swarm, block())
    held = claim(swarm, "@operator")
    first = swarm.operator_client().inbox().pings
    send(swarm, block("8", "@qa"))
    long_ago = meta.now(swarm.store) - 5_000
    swarm.store.redis.delete(swarm.store.keys.intake)
    for number in range(20):
        add(swarm, mail(priority="low"), at=long_ago + number)
    leases.finish(swarm.store, held, Episode(held.started_at, 1, "host", "succeeded"), [ping.id for ping in first])

    with swarm.store.link() as link:
        backlog.catch_up(Loop(link, swarm.settings.policy(), 1, quiet=True), lambda: True)
    assert swarm.store.redis.xlen(swarm.store.keys.intake) > 10
    assert claim(swarm, "@operator") and kinds(swarm, "@operator") == ["blocked"]


@pytest.mark.parametrize(
    "finding",
    [lambda text: mail("@qa", body="See the subject.", subject=text), lambda text: move("@qa", "working", body=text)],
)
def test_new_words_count_in_a_subject_and_in_a_progress_note_too(swarm, finding):
    for number in range(20):
        send(swarm, urgent(to="@qa"))
        assert episode(swarm, agent="@qa", says=[finding(f"Line {number} has no null check.")])


def test_one_mail_from_the_operator_passes_the_daily_limit_once(make_swarm):
    swarm = make_swarm(agents={"builder": {"max_episodes_per_day": 1}})
    send(swarm, urgent(sender="@operator"))
    assert episode(swarm, "failed")
    swarm.advance(hours=2)
    assert not claim(swarm)


def test_a_receipt_counts_the_running_episode_toward_the_daily_limit(make_swarm):
    swarm = make_swarm(agents={"builder": {"max_episodes_per_day": 1}, "lead": {}}, timing={"settle": 0})
    send(swarm, urgent())
    assert claim(swarm)
    swarm.advance(seconds=2)
    assert swarm.client("@lead").send(urgent(body="One more thing.")).held == ["@builder"]
