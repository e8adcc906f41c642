import json

from tests.talk import assign, block, mail, move, send, wakeline
from wakeline import Client, Operator
from wakeline.store import Store, meta
from wakeline.testing import TestSwarm

LONG_ID = "deploy-billing-eu"


def test_asking_why_an_agent_sleeps_names_a_missing_worker(own_server):
    swarm = TestSwarm(Store.open(own_server.url, "default"))
    send(swarm, assign())
    questions = [("explain", "@builder"), ("explain", "--task", "7"), ("agents",)]
    own_server.redis.hset(swarm.store.keys.meta, "worker-seen", meta.now(swarm.store) + 3_600_000)
    assert [wakeline(None, *words, redis_url=own_server.url).err for words in questions] == [""] * 3
    own_server.redis.hset(swarm.store.keys.meta, "worker-seen", 1)
    for words in questions:
        assert "No worker is running" in wakeline(None, *words, redis_url=own_server.url).err


def test_a_search_that_stopped_counting_does_not_claim_a_total(live):
    Client(swarm=live).send_many([assign(str(number)) for number in range(1_002)])
    assert "More than 1,000 match; see more with --page 2" in wakeline(live, "tasks", "--search", "billing").out
    assert "1,002 in all." in wakeline(live, "tasks", "--search", "billing", "--page", "21").out


def test_tasks_and_agents_are_listed_for_the_swarm_named_after_the_command(live):
    hostile = assign("8", "@qa") | {"subject": "\x1b]0;owned\x07"}
    Client(swarm=live).send_many([assign(), block(), hostile, assign("9"), move("@lead", "canceled", task={"id": 9})])
    where = ("--swarm", live.name, "--redis-url", live.settings.redis_url)
    out = wakeline(None, "tasks", *where).out
    assert sorted(line.split()[:2] for line in out.splitlines()[1:3]) == [["7", "input-required"], ["8", "submitted"]]
    assert "2 in all." in out and "owned" in out and "\x1b" not in out

    filters = ("--state", "all", "--agent", "builder", "--since", "1h", "--search", "BILLING", "--limit", "1")
    found = json.loads(wakeline(live, "tasks", *filters, "--json").out)
    assert (found["total"], len(found["tasks"])) == (2, 1)
    assert "No open task matches" in wakeline(live, "tasks", "--older-than", "1h").out

    Operator(swarm=live).agents.pause("@qa")
    (row,) = [line for line in wakeline(live, "agents").out.splitlines() if line.startswith("@qa")]
    assert " ".join(row.split()) == "@qa paused 1 (8) 1 0 It is paused."


def test_explain_takes_a_message_then_a_task_then_an_agent_and_names_the_others(live):
    Client(swarm=live).send_many([assign("qa", "@qa"), mail(messageId="qa"), assign(), block(to="@lead")])
    several = wakeline(live, "explain", "qa", "--json")
    assert json.loads(several.out)["messageId"] == "qa"
    assert "explain --task qa" in several.err and "explain @qa" in several.err
    assert json.loads(wakeline(live, "explain", "--task", "qa", "--json").out)["waitsFor"] == ["@qa"]
    assert wakeline(live, "explain", "Builder").out.startswith("@builder is due")
    out = wakeline(live, "explain", "7").out
    assert all(part in out for part in ("is input-required", "from @lead or @operator", "assignee @builder is due"))
    assert wakeline(live, "explain", "nobody").returncode == 1


def test_a_prefix_will_do_for_looking_and_not_for_acting(live):
    Client(swarm=live).send_many([assign(LONG_ID), block(LONG_ID, messageId="dep-0123456789ab")])
    for command in ("task", "explain"):
        assert wakeline(live, command, "deploy").out.startswith(f"Task {LONG_ID} is input-required")
    assert "delivered dep-0123456789ab" in wakeline(live, "explain", "dep-01").out
    assert [wakeline(live, verb, "deploy", "Go.").returncode for verb in ("answer", "done", "cancel")] == [1, 1, 1]
    assert Client(swarm=live).task(LONG_ID).state == "input-required"

    Client(swarm=live).send(assign("deploy-docs-site"))
    refused = wakeline(live, "explain", "deploy")
    assert refused.returncode == 1 and f"task '{LONG_ID}', task 'deploy-docs-site'" in refused.err
