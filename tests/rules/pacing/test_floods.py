import pytest

from tests.episodes import episode, standing, urgent
from tests.talk import block, kinds, mail, send


@pytest.fixture
def swarm(make_swarm):
    return make_swarm(agents={"operator": {"notify": ["json://phone.example"]}, "builder": {}, "lead": {}})


def push(swarm, ending="succeeded", **fields):
    return episode(swarm, ending, "@operator", **fields)


def test_an_outage_costs_at_most_ten_pushes_and_the_first_three_are_at_once(swarm):
    pushed_after = []
    for number in range(100):
        send(swarm, block(str(number)))
        if push(swarm):
            pushed_after.append(number)
        swarm.advance(milliseconds=150)
    swarm.advance(seconds=4)
    push(swarm)
    assert pushed_after[:3] == [0, 1, 2] and len(pushed_after) < 10
    assert kinds(swarm, "@operator") == []


def test_a_flood_of_mail_holds_back_mail_but_not_the_first_blocks(swarm):
    for number in range(4):
        send(swarm, urgent(to="@operator", body=f"Report {number}"))
        assert bool(push(swarm)) == (number < 3)
    assert standing(swarm, "@operator") == "spaced"
    for number in range(3):
        send(swarm, block(str(number)))
        assert push(swarm)


def test_a_rest_ends_the_flood(swarm):
    for number in range(9):
        send(swarm, block(str(number)))
        assert push(swarm)
        swarm.advance(seconds=12 if number % 3 == 2 else 0)


@pytest.mark.parametrize("ending", ["failed", "later"])
@pytest.mark.parametrize("distress", [block("8"), mail("@builder", "@lead", subject="[blocked] No key")])
def test_new_distress_skips_the_retry_delay_once_and_mail_does_not(swarm, ending, distress):
    send(swarm, block())
    assert push(swarm, ending)
    send(swarm, urgent(to="@operator"))
    assert not push(swarm)
    send(swarm, distress)
    assert push(swarm, ending)
    assert not push(swarm)


def test_a_flood_does_not_hammer_a_service_that_is_down(swarm):
    tries = 0
    for number in range(10):
        send(swarm, block(str(number)))
        tries += bool(push(swarm, "failed"))
    assert tries == 3
