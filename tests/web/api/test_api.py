import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.processes import until
from tests.talk import assign, block, kinds, mail, move, queues
from wakeline import Client, Operator
from wakeline.web.rate import RateLimiter


def test_an_agent_sends_waits_acknowledges_and_reads_its_task(site):
    builder, lead = site.caller("@builder"), site.caller("@lead")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(lead.get, "/v1/inbox?wait=20")
        assert builder.post("/v1/messages", json=block("a/b", None, "@lead")).json()["woken"] == ["@lead", "@operator"]
        (ping,) = waiting.result().json()["pings"]
    assert lead.post("/v1/inbox/ack", json={"ids": [ping["id"]]}).json() == {"acknowledged": 1}
    assert lead.get("/v1/tasks/a/b").json()["state"] == "input-required"
    assert builder.post("/v1/messages?wait=0", json=mail(None)).status_code == 202


def test_one_agents_token_cannot_send_as_read_or_acknowledge_for_another(site):
    Client(swarm=site.live).send(assign())
    (ping,) = site.caller("@builder").get("/v1/inbox").json()["pings"]
    other = site.caller("@qa")
    assert other.post("/v1/messages", json=mail("@lead")).status_code == 403
    assert other.get("/v1/inbox?agent=@builder").json()["pings"] == []
    assert other.post("/v1/inbox/ack", json={"ids": [ping["id"]]}).json() == {"acknowledged": 0}
    assert other.get("/v1/tasks/7").json()["detail"] == other.get("/v1/tasks/8").json()["detail"].replace("8", "7")
    assert other.get("/").status_code == 403
    assert queues(site.live) == {"@builder": ["assigned"]}


def test_nothing_but_health_is_open_and_a_revoked_token_stops_at_once(site):
    builder = site.caller("@builder")
    paths = {re.sub("{.*}", "1", path) for path in builder.get("/openapi.json").json()["paths"]}
    assert {"/v1/messages", "/v1/inbox", "/v1/a2a"} < paths
    Operator(swarm=site.live).tokens.revoke("@builder")
    for caller in (builder, site.caller()):
        every = paths | {"/", "/dead", "/login", "/mcp", "/metrics", "/openapi.json", "/docs"}
        assert {path for path in every if caller.get(path).status_code != 401} == {"/healthz", "/readyz"}


@pytest.mark.parametrize(
    ("path", "request_keys", "status", "reason"),
    [
        ("/v1/messages", {"content": b"{oops"}, 400, "malformed"),
        ("/v1/messages", {"json": mail(None, "@all")}, 422, "broadcast"),
        ("/v1/messages", {"json": move(None, "canceled")}, 404, "unknown-task"),
        ("/v1/messages", {"content": iter([b"x" * 600_000] * 2)}, 413, "too-large"),
        ("/v1/messages?wait=soon", {}, 422, "bad-request"),
        ("/v1/inbox/ack", {"json": {"ids": ["+"]}}, 400, "bad-request"),
        ("/v1/inbox/ack", {"content": b"\xff"}, 422, "bad-request"),
        ("/v1/a2a", {"content": b"[]"}, 400, "malformed"),
    ],
)
def test_a_bad_request_gets_a_4xx_that_names_the_cause(site, path, request_keys, status, reason):
    reply = site.caller("@builder").post(path, **request_keys)
    assert (reply.status_code, reply.json()["reason"]) == (status, reason)
    assert reply.json()["detail"]


def test_an_oversized_body_is_refused_before_it_is_sent(site):
    lines = ["POST /v1/messages HTTP/1.1", "Host: x", f"Authorization: Bearer {site.token('@a')}"]
    head = "\r\n".join([*lines, "Content-Length: 99999999", "", ""])
    with socket.create_connection(("127.0.0.1", httpx.URL(site.url).port), timeout=20) as connection:
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_one_tokens_flood_is_limited_and_spares_the_others(make_site):
    site = make_site(http_rate=0.01)
    flooder = site.caller("@a")
    replies = [flooder.get("/v1/inbox") for _ in range(2)]
    assert [reply.status_code for reply in replies] == [200, 429] and int(replies[1].headers["retry-after"]) > 0
    assert site.caller("@b").get("/v1/inbox").status_code == 200


def test_the_bucket_allows_a_burst_and_refills():
    now = [0.0]
    limiter = RateLimiter(2, lambda: now[0])
    assert sum(limiter.reserve("a", 0) == 0 for _ in range(50)) == 11
    now[0] += 1
    assert sum(limiter.reserve("a", 0) == 0 for _ in range(50)) == 2


def test_an_a2a_task_with_a_huge_history_still_gets_its_block_through(site):
    status = {"state": "input-required", "message": {"parts": [{"text": "Which branch?"}]}}
    event = {"kind": "task", "id": "t", "status": status, "history": [{"parts": [{"text": "x" * 3_000_000}]}]}
    assert site.caller("@builder").post("/v1/a2a?to=@lead", json=event).status_code == 200
    assert kinds(site.live, "@operator") == kinds(site.live, "@lead") == ["blocked"]


def test_metrics_count_what_happened_name_no_agent_and_feed_every_alert(site):
    Client(swarm=site.live).send_many([block(), mail(to="@all")])
    text = site.caller("@metrics").get("/metrics").text
    samples = {
        (s.name, *s.labels.values()): s.value for family in text_string_to_metric_families(text) for s in family.samples
    }
    for name in (
        ("wakeline_messages_total", "dead-lettered", "broadcast"),
        ("wakeline_waiting_tasks",),
        ("wakeline_pending_pings", "operator"),
        ("wakeline_worker_up",),
    ):
        assert samples[name] == 1
    assert samples["wakeline_latency_seconds_count",] == 2 and "@" not in text
    alerts = (Path(__file__).parents[3] / "deploy/alerts.yml").read_text()
    families = {family.name for family in text_string_to_metric_families(text)}  # one may have no sample yet
    assert set(re.findall(r"wakeline_\w+", alerts)) <= {name[0] for name in samples} | families


def test_an_a2a_push_past_the_rate_is_delayed_where_another_request_is_refused(make_site):
    builder = make_site(http_rate=1).caller("@builder")
    until(lambda: builder.get("/v1/inbox").status_code == 429, every=0)
    assert builder.post("/v1/a2a", json={"id": "t", "status": {"state": "working"}}).status_code == 200


def test_an_answer_that_could_mean_two_tasks_is_a_conflict(site):
    Client(swarm=site.live).send_many([block(name, to="@lead", messageId="same") for name in "78"])
    reply = site.caller("@lead").post("/v1/messages", json={"inReplyTo": "same", "task": {"state": "working"}})
    assert (reply.status_code, reply.json()["reason"]) == (409, "ambiguous")


def test_the_openapi_description_has_options_and_the_keys_of_an_answer(site):
    described = site.caller("@lead").get("/openapi.json").json()
    sent = str(described["paths"]["/v1/messages"]["post"]["requestBody"])
    assert all(f"'{key}'" in sent for key in ("options", "option", "expectedBlock"))
    schemas = described["components"]["schemas"]
    assert "options" in schemas["Blocker"]["properties"] and "held" in schemas["Receipt"]["properties"]
