import pytest

from tests.talk import assign, block, move
from wakeline import Client


def test_a_token_lists_and_counts_only_the_tasks_that_its_agent_is_a_party_to(site):
    ended = [assign("9"), move("@lead", "canceled", task={"id": "9"})]
    Client(swarm=site.live).send_many([assign("7"), assign("8", "@qa"), block("8", "@qa", to="@docs"), *ended])

    def seen(agent, query=""):
        page = site.caller(agent).get(f"/v1/tasks?{query}").json()
        assert page["total"] == len(page["tasks"])
        return sorted(task["id"] for task in page["tasks"])

    agents = ("@operator", "@lead", "@builder", "@docs", "@stranger")
    assert [seen(agent) for agent in agents] == [["7", "8"], ["7", "8"], ["7"], ["8"], []]
    assert seen("@builder", "state=all&agent=@qa&party=@qa") == []
    assert seen("@builder", "state=open&state=cancelled&search=BILLING&since=1h") == ["7", "9"]
    assert seen("@operator", "olderThan=1h") == []
    second = site.caller("@lead").get("/v1/tasks?state=all&limit=2&page=2").json()
    assert (second["total"], len(second["tasks"])) == (3, 1)


def test_a_token_gets_no_task_by_a_prefix(site):
    Client(swarm=site.live).send(assign("deploy-billing-eu"))
    assert site.caller("@builder").get("/v1/tasks/deploy-billing").status_code == 404


@pytest.mark.parametrize(("query", "status"), [("state=finished", 400), ("since=soon", 400), ("limit=0", 422)])
def test_a_wrong_filter_is_a_bad_request(site, query, status):
    reply = site.caller("@builder").get(f"/v1/tasks?{query}")
    assert (reply.status_code, reply.json()["reason"]) == (status, "bad-request")
