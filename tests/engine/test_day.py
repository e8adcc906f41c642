"""Spacing brakes a loop and nothing else. The agents are those of the simulated day."""

import pytest

from tests.benchmarks import conversations
from tests.benchmarks.day import Simulation, total
from wakeline import defaults
from wakeline.testing import TestSwarm


@pytest.mark.parametrize("make", [conversations.pipeline, conversations.review])
def test_work_goes_to_its_end_and_no_wake_of_it_is_delayed(make):
    work = make()
    episodes = conversations.episodes_under_a_mailbox(make(), defaults.DAY)
    lived = Simulation(TestSwarm(), [], [work]).run(episodes * (conversations.TURN + 3))

    assert total(lived.spaced, work.agents) == 0
    assert max(lived.longest_wait.values()) < defaults.SETTLE + 1
    assert total(lived.episodes, work.agents) == episodes
    assert lived.episodes["@operator"] == 0


def test_an_acknowledgement_loop_is_slowed_and_the_operator_is_told():
    loop = conversations.acknowledgement_loop()
    lived = Simulation(TestSwarm(), [], [loop]).run(defaults.HOUR)

    assert total(lived.spaced, loop.agents) > 0
    assert total(lived.episodes, loop.agents) < conversations.episodes_under_a_mailbox(loop, defaults.HOUR) / 2
    assert lived.episodes["@operator"] > 0
