import json
from datetime import timedelta

import pytest

from tests.store.sample import DATA, TASKS, restore
from tests.talk import assign, block, mail, move, send
from wakeline.client import task_filter
from wakeline.errors import NotFound, UsageError
from wakeline.store import task_search
from wakeline.store.search_words import SearchWords
from wakeline.testing import TestSwarm, fake_store


def listed(swarm, *page, **filters):
    return [task.id for task in swarm.operator_client().tasks.list(*page, **filters).tasks]


@pytest.fixture
def busy(swarm):
    """Four tasks, which moved an hour apart."""
    for envelopes in (
        [assign("old")],
        [assign("stuck", "@qa"), block("stuck", "@qa", to="@docs")],
        [assign("done"), move("@builder", "completed", task={"id": "done"})],
        [assign("off", "@qa", "@web"), move("@web", "canceled", task={"id": "off"})],
    ):
        send(swarm, *envelopes)
        swarm.advance(hours=1)
    return swarm


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({}, ["stuck", "old"]),
        ({"state": "ALL"}, ["off", "done", "stuck", "old"]),
        ({"state": "waiting"}, ["stuck"]),
        ({"state": ["TASK_STATE_INPUT_REQUIRED", "Cancelled"]}, ["off", "stuck"]),
        ({"state": "completed, submitted"}, ["done", "old"]),
        ({"state": "all", "agent": "QA"}, ["off", "stuck"]),
        ({"state": "all", "older_than": timedelta(minutes=150)}, ["stuck", "old"]),
        ({"state": "all", "since": timedelta(minutes=150)}, ["off", "done"]),
        ({"state": "all", "since": timedelta(minutes=150), "older_than": timedelta(minutes=90)}, ["done"]),
        ({"state": "all", "party": "@docs"}, ["stuck"]),
        ({"state": "all", "party": "@web"}, ["off"]),
        ({"party": "@operator"}, ["stuck", "old"]),
    ],
)
def test_each_filter_admits_what_it_names_and_the_latest_to_move_is_first(busy, filters, ids):
    assert listed(busy, **filters) == ids
    assert busy.operator_client().tasks.list(size=1, **filters).total == len(ids)


def test_a_time_with_no_offset_is_utc(busy):
    assert listed(busy, since=(busy.now - timedelta(minutes=210)).replace(tzinfo=None)) == ["stuck"]


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        ("STRASSE über", ["a"]),
        ("cafe\u0301", ["a"]),
        ("istanbul", ["a"]),
        ("отчёт", ["b"]),
        ('"q3" billing', ["b"]),
        ("billing über", []),
        ("@lead", []),
        ("assigned", []),
        ('n"q3', []),
        ("c:\\TEMP", ["b"]),
        ("R\u00c9SUM\u00c9 →", ["c", "d"]),
    ],
)
def test_words_are_found_in_the_brief_alone_in_any_case(swarm, words, ids):
    lead = swarm.client("@lead")
    lead.assign("a", "@builder", "Über die Straße, zum CAFÉ in İstanbul.")
    lead.assign("b", "@builder", 'ОТЧЁТ for\n"Q3", in C:\\Temp.', subject="Billing")
    lead.assign("c", "@builder", "R\u00e9sum\u00e9 → PDF")
    lead.assign("d", "@builder", "Re\u0301sume\u0301 → PDF")
    swarm.client("@builder").start("a", "Billing comes later.")
    assert sorted(listed(swarm, search=words)) == ids


@pytest.mark.parametrize("most_are_open", [True, False])
def test_pages_hold_each_of_many_tasks_once_however_they_are_read(swarm, monkeypatch, most_are_open):
    monkeypatch.setattr(task_search, "most_are_open", lambda _store: most_are_open)
    ids = [f"task {number}" for number in range(1_100)]
    send(swarm, *map(assign, ids))
    pages = [listed(swarm, page, 500, search="billing") for page in range(1, 5)]
    assert list(map(len, pages)) == [500, 500, 100, 0]
    assert sorted(task_id for page in pages for task_id in page) == sorted(ids)


@pytest.mark.parametrize(
    ("most_counted", "page", "total", "is_exact"),
    [(3, 1, 4, False), (3, 2, 5, False), (3, 3, 7, False), (3, 4, 7, True), (6, 1, 7, False), (7, 1, 7, True)],
)
def test_a_wide_search_stops_counting_and_says_so_but_its_pages_stay_in_order(
    swarm, monkeypatch, most_counted, page, total, is_exact
):
    monkeypatch.setattr(task_filter, "MOST_MATCHES_COUNTED", most_counted)
    for task_ids in ("gef", "da", "cb"):
        send(swarm, *map(assign, task_ids), assign(f"not {task_ids}") | {"subject": "", "body": "Other work."})
        swarm.advance(minutes=1)
    in_order = [task_id for task_id in listed(swarm) if len(task_id) == 1]
    found = swarm.operator_client().tasks.list(page, 2, search="billing")
    assert (found.total, found.total_is_exact) == (total, is_exact)
    assert [task.id for task in found.tasks] == in_order[2 * page - 2 : 2 * page]


def test_a_task_that_has_ended_is_left_out_when_nearly_all_are_open(swarm):
    send(swarm, *map(assign, "abcd"), move("@builder", "completed", task={"id": "b"}))
    assert task_search.most_are_open(swarm.store) and sorted(listed(swarm)) == ["a", "c", "d"]


def test_tasks_that_moved_together_are_listed_by_id(swarm):
    for task_id, to in zip("cadb", ("@a", "@b", "@c", "@d"), strict=True):
        swarm.store.redis.xadd(swarm.store.keys.intake, {"envelope": json.dumps(assign(task_id, to))}, id="1000-*")
    swarm.run()
    assert listed(swarm) == listed(swarm, state="all", search="billing") == ["a", "b", "c", "d"]


def test_a_wide_search_looks_at_no_more_briefs_than_it_counts(swarm, monkeypatch):
    looked_at = []
    monkeypatch.setattr(task_filter, "MOST_MATCHES_COUNTED", 3)
    monkeypatch.setattr(SearchWords, "may_be_in", lambda _words, record: not looked_at.append(record))
    send(swarm, *(assign(str(number)) for number in range(200)))
    assert len(listed(swarm, 1, 2, search="billing")) == 2
    assert len(looked_at) == 4


def test_a_damaged_record_does_not_hide_the_rest(busy):
    busy.store.redis.hset(busy.store.keys.table("tasks"), "old", "{")
    assert listed(busy, state="all") == ["off", "done", "stuck"]


def test_a_wrong_state_or_agent_is_an_error_and_not_an_empty_list(make_swarm):
    swarm = make_swarm(agents={"builder": {}})
    with pytest.raises(UsageError, match=r"'finished' is no state.*completed"):
        listed(swarm, state="finished")
    with pytest.raises(NotFound, match="did you mean @builder"):
        listed(swarm, agent="bulder")


def test_all_that_format_1_stored_is_listed():
    store = fake_store()
    restore(store, json.loads((DATA / "format-1.json").read_text()))
    swarm = TestSwarm(store)
    assert set(listed(swarm, state="all")) == set(TASKS)
    assert set(listed(swarm)) == set(TASKS) - {"done"}
    assert set(listed(swarm, state="all", search="BILLING")) == {"waits", "open", "done"}


def test_agents_are_listed_with_their_open_tasks_even_if_never_pinged(busy):
    busy.client("@solo").start("own")
    agents = {agent.agent: agent for agent in busy.operator_client().agents.list().agents}
    assert {name: (agent.open_tasks, agent.open_task_ids) for name, agent in agents.items() if agent.open_tasks} == {
        "@builder": (1, ["old"]),
        "@qa": (1, ["stuck"]),
        "@solo": (1, ["own"]),
    }


def test_a_tasks_explanation_says_whose_turn_it_is(busy):
    operator = busy.operator_client()
    send(busy, block("waits", blocker={"waitingOn": ["old"]}), block("free", blocker={"waitingOn": ["done"]}))
    operator.agents.pause("@builder")
    found = {name: operator.tasks.explain(name) for name in ("old", "stuck", "done", "waits", "free")}
    assert [each.waits_for for each in found.values()] == [["@builder"], ["@docs", "@operator"], [], [], ["@builder"]]
    assert "task 'old' to end" in found["waits"].why
    assert found["old"].assignee.standing == "paused"


def test_a_prefix_stands_only_for_one_long_id_and_an_exact_id_wins(swarm):
    ids = ["42", "12345", "deploy", "deploy-billing-eu", "deploy-billing-us", "fix-2", "fix-the-login-test"]
    send(swarm, *map(assign, [*ids, "a[1]*-long-enough", "a1xx-long-enough"]), mail())
    full_id = swarm.operator_client().tasks.full_id
    assert [full_id(word) for word in ("deploy", "#deploy-billing-e", "a[1]")] == [
        "deploy",
        "deploy-billing-eu",
        "a[1]*-long-enough",
    ]
    for word in ("4", "1234", "fix", "****"):
        with pytest.raises(NotFound, match="There is no task"):
            full_id(word)
    with pytest.raises(NotFound, match="'fix-2', 'fix-the-login-test'"):
        full_id("fix-")
