"""Each row of the transition table, with no Redis."""

import pytest

from tests.rules.memory import Memory
from tests.talk import BLOCKER, assign, block, move
from wakeline.rules import records
from wakeline.rules.tasks import move as move_rules
from wakeline_contracts.transitions import TRANSITIONS


def test_every_row_has_its_function():
    assert set(move_rules._MOVES) == {row.name for row in TRANSITIONS}


@pytest.mark.parametrize(
    ("before", "envelope", "woken", "quiet"),
    [
        ([], assign(), ["@builder"], []),
        ([], move("@builder", "completed", "@qa"), ["@qa"], []),
        ([assign()], move("@builder", "working", "@qa"), [], ["@qa"]),
        ([assign()], block(to="@qa"), ["@operator", "@qa"], ["@builder"]),
        ([assign()], block(sender="@operator"), ["@builder"], []),
        ([assign(), block()], move("@lead", "working"), ["@builder"], []),
        ([assign()], move("@builder", "completed"), ["@lead"], []),
        ([assign()], move("@builder", "completed", priority="low"), [], ["@lead"]),
        ([assign()], move("@builder", "failed", task={"blocker": BLOCKER}), ["@lead", "@operator"], ["@builder"]),
        ([assign()], move("@operator", "canceled"), ["@lead"], ["@builder"]),
        ([assign()], assign(to="@qa", sender="@operator", assignee="@qa"), ["@qa"], ["@builder", "@lead"]),
    ],
)
def test_a_move_wakes_only_those_who_can_act(before, envelope, woken, quiet):
    memory = Memory()
    memory.send(*before)
    receipt = memory.receipt(envelope)
    assert (sorted(receipt.woken), sorted(receipt.quiet)) == (woken, quiet)


def test_a_refused_move_changes_no_task():
    memory = Memory()
    memory.send(assign())
    decision = memory.send(move("@stranger", "completed"))
    assert (decision.records["tasks"], decision.records["history"]) == ({}, {})


def test_a_tasks_one_timer_follows_its_state():
    memory = Memory(silent_task=100, reminders=[10], keep_tasks=1_000)
    delays = []
    for envelope in (assign(), block(), move("@lead", "working"), move("@builder", "completed")):
        memory.send(envelope)
        delays.append((memory.timers["7"] - memory.now) // 1000)
    memory.advance(1_000)
    assert (delays, memory.timers["7"], memory.tables["tasks"]["7"]) == ([100, 10, 100, 1_000], None, None)


def test_a_timer_that_is_out_of_date_does_nothing():
    memory = Memory()
    memory.send(block())
    memory.timers["7"] = memory.now
    assert memory.send().effects.pings == {}
    assert memory.timers["7"] == memory.now + 900_000


def test_a_hand_over_finds_answers_that_only_the_history_has():
    memory = Memory()
    memory.send(assign(), block(), move("@lead", "working", body="eu-west"))
    stored = memory.task()
    stored.questions = []  # as format 1 first stored it
    memory.tables["tasks"]["7"] = records.encode(stored)
    memory.send(assign(to="@qa", assignee="@qa"))
    assert [question["answer"] for question in memory.queue("@qa")[0]["earlier"]] == ["eu-west"]
