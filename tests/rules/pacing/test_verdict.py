"""The one wake verdict, with no Redis."""

import pytest

from tests.rules.memory import Memory
from wakeline.rules import records
from wakeline.rules.inputs import AgentFacts, Lease
from wakeline.rules.pacing.schedule import verdict
from wakeline.rules.records import Episode, Pacing

NOW = Memory().now
LATER = NOW + 5_000
AT_DAILY_LIMIT = {"day_start": NOW, "day_count": 200}


@pytest.mark.parametrize(
    ("facts", "pacing", "standing"),
    [
        ({}, {}, "due"),
        ({"waking_since": None}, {}, "quiet"),
        ({"lease": Lease(LATER, Episode(NOW, 1, "host"))}, {}, "running"),
        ({"paused_until": LATER}, {}, "paused"),
        ({}, {"failures": 1, "retry_at": LATER}, "retrying"),
        ({}, {"failures": 5, "retry_at": LATER}, "held"),
        ({}, {"failures": 5, "retry_at": NOW}, "due"),
        ({}, AT_DAILY_LIMIT, "held"),
        ({"operator_mail_at": NOW}, AT_DAILY_LIMIT | {"last_start": NOW - 1}, "due"),
        ({"agent": "@operator"}, AT_DAILY_LIMIT, "due"),
        ({}, {"fruitless": 5, "last_end": NOW}, "spaced"),
    ],
)
def test_an_agent_gets_a_ticket_exactly_when_it_is_explained_as_due(facts, pacing, standing):
    memory, facts, pacing = (
        Memory(),
        AgentFacts(**{"agent": "@builder", "waking_since": NOW} | facts),
        Pacing(**{"last_start": NOW} | pacing),
    )
    memory.tables["pacing"][facts.agent] = records.encode(pacing)
    effects = memory.send(due_agents=[facts]).effects
    assert verdict(memory.policy, facts, pacing, NOW).standing == standing
    assert bool(effects.tickets[facts.agent]) == (standing == "due")
    assert (effects.next_looks[facts.agent] is None) == (standing == "quiet"), "a pending wake is never forgotten"
