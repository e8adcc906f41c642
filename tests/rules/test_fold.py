import copy

import pytest

from tests.rules.memory import ABSENT, Memory
from tests.talk import assign, block, mail, move
from wakeline.rules.decision import Decision, Missing
from wakeline.rules.fold import fold
from wakeline.rules.inputs import Snapshot
from wakeline.rules.needs import foresee
from wakeline.rules.tasks import mail as mail_rules


def loaded(memory, needs):
    snapshot = Snapshot(memory.now, memory.now)
    for table, ids in needs.items():
        snapshot.tables[table] |= {name: memory.tables[table].get(name, ABSENT.get(table)) for name in ids}
    return snapshot


def test_a_fold_names_all_that_it_lacks_at_once_and_decides_nothing():
    memory = Memory()
    result = fold(memory.parsed(assign("1"), assign("2")), loaded(memory, {}), memory.policy)
    assert isinstance(result, Missing)
    assert result.needs["tasks"] == {"1", "2"}


def test_what_is_foreseen_is_enough_for_a_tasks_whole_life():
    memory = Memory()
    life = [assign(), block(to="@lead"), move("@lead", "working"), mail(priority="low"), move("@builder", "completed")]
    for envelope in life:
        entries = memory.parsed(envelope)
        assert isinstance(fold(entries, loaded(memory, foresee(entries, "@operator")), memory.policy), Decision)
        memory.send(envelope)


def test_a_fold_changes_none_of_its_arguments_and_repeats_itself():
    memory = Memory()
    memory.send(assign())
    entries = memory.parsed(block(to="@lead"), move("@lead", "working"))
    snapshot = loaded(memory, foresee(entries, "@operator"))
    before = copy.deepcopy(dict(snapshot.tables))
    first, second = (fold(entries, snapshot, memory.policy) for _ in range(2))
    assert (first.records, first.effects.pings) == (second.records, second.effects.pings)
    assert {table: ids for table, ids in snapshot.tables.items() if ids} == {t: i for t, i in before.items() if i}


def test_a_record_that_is_only_read_is_not_written():
    memory = Memory()
    memory.send(assign())
    assert memory.send(mail("@qa", "@lead", task={"id": "7"})).records["tasks"] == {}
    assert list(memory.send(move("@builder", "working")).records["tasks"]) == ["7"]


def test_a_block_that_is_answered_in_its_own_batch_is_never_written():
    effects = Memory().send(block(to="@lead"), move("@lead", "working")).effects
    assert ([ping.agent for ping in effects.pings.values()], effects.withdrawn) == (["@builder"], [])


def test_an_input_that_raises_leaves_no_trace_but_its_dead_letter(monkeypatch):
    def deliver(state, effects, message, *rest):
        real(state, effects, message, *rest)
        if message.body == "Boom.":
            raise KeyError

    real, memory = mail_rules.deliver, Memory()
    monkeypatch.setattr(mail_rules, "deliver", deliver)
    entries = memory.parsed(mail(to="@qa"), mail(body="Boom."), mail(to="@writer"))
    needs = foresee(entries, "@operator") | {"refusal_times": {"@lead"}, "storm": {"dead-letters"}}
    decision = fold(entries, loaded(memory, needs), memory.policy)
    assert [ping.agent for ping in decision.effects.pings.values()] == ["@qa", "@lead"]
    assert [letter.key.reason for letter in decision.effects.dead_letters] == ["internal-error"]
    assert (list(decision.bugs), len(decision.effects.consumed)) == ([entries[1].entry.id], 2)


@pytest.mark.parametrize(
    ("envelope", "fingerprint"),
    [
        (mail(messageId="m"), "e9ca1baac90ffcc6"),
        (block(to="@lead", messageId="m", blocker={"waitingOn": [8], "retry": "Soon."}, thread=3), "daf3a96b0d2f3ea0"),
        (move("@builder", "blocked", messageId="m"), "2c6ceda50329a9c4"),
        (assign(expiresAt="2031-01-01", assignee="@qa") | {"messageId": "m"}, "dbf6f61db2f97e33"),
    ],
)
def test_a_message_keeps_the_fingerprint_that_released_receipts_hold(envelope, fingerprint):
    assert Memory().parsed(envelope)[0].fingerprint == fingerprint
