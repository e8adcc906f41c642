import json

from standardwebhooks import Webhook

from tests.processes import WAKELINE, environment, free_port, running, until
from tests.talk import add, kinds, mail, pings
from wakeline.engine.heartbeat import Heartbeat
from wakeline.store import leases, tokens


def test_a_webhook_is_signed_follows_no_redirect_times_out_and_keeps_its_id(hosted, receiver):
    receiver.replies += [307, None]
    live = hosted(builder={"webhook": f"http://{receiver.address}/hook", "timeout": 1})
    add(live, mail())
    until(lambda: len(leases.episodes(live.store, ["@builder"], 5)[0]) == 3)
    verify = Webhook(tokens.webhook_secret(live.store)).verify
    assert [(path, verify(body, headers)["attempt"]) for path, headers, body in receiver.requests] == [
        ("/hook", n) for n in (1, 2, 3)
    ]
    assert len({headers["webhook-id"] for _, headers, _ in receiver.requests}) == 1
    assert kinds(live, "@builder") == []


def test_an_unreachable_webhook_reaches_the_operator_without_its_secret_path(hosted):
    live = hosted({"retries": [1_000]}, builder={"webhook": f"http://127.0.0.1:{free_port()}/s3cret"})
    add(live, mail())
    (told,) = until(lambda: pings(live, "@operator"))
    assert "refused" in told["body"] and "s3cret" not in json.dumps(told)
    assert kinds(live, "@builder") == ["message"]


def test_a_webhooks_429_means_later_and_is_no_failure(hosted, receiver):
    receiver.replies += [429]
    live = hosted(builder={"webhook": f"http://{receiver.address}/hook"})
    add(live, mail())
    assert until(lambda: leases.episodes(live.store, ["@builder"], 1)[0])[0].ending == "later"
    assert kinds(live, "@builder") == ["message"]


def test_the_heartbeat_calls_its_url_and_rations_itself(live, receiver):
    heartbeat = Heartbeat(live.store, f"http://{receiver.address}/alive")
    for _ in range(100):
        heartbeat.beat(live.policy)
    assert [path for path, _, _ in until(lambda: receiver.requests)] == ["/alive"]


def test_the_worker_calls_the_heartbeat_url(own_server, receiver):
    with running(WAKELINE, "worker", env=environment(own_server.url, heartbeat_url=f"http://{receiver.address}/alive")):
        assert until(lambda: receiver.requests)[0][0] == "/alive"
