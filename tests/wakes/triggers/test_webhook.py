import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from tests.processes import WAKELINE, environment, free_port, running, until
from tests.talk import add, block, kinds, mail, pings
from wakeline import Client
from wakeline.engine.heartbeat import Heartbeat
from wakeline.store import lookups, tokens


@pytest.fixture
def receiver():
    """Answers with the statuses in `replies`, then with 200. A status of None never answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.requests.append((self.path, dict(self.headers), body))
            if status := server.replies.pop(0) if server.replies else 200:
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
            else:
                self.rfile.read()

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies, server.address = [], [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_webhook_is_signed_follows_no_redirect_times_out_and_keeps_its_id(hosted, receiver):
    receiver.replies += [307, None]
    live = hosted(builder={"webhook": f"http://{receiver.address}/hook", "timeout": 1})
    add(live, mail())
    until(lambda: len(lookups.episodes(live.store, ["@builder"], 5)[0]) == 3)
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


def test_the_operators_phone_gets_the_question_and_a_link_but_no_mentions(hosted, receiver):
    live = hosted(operator={"notify": [f"ntfy://{receiver.address}/ops?mode=private"]})
    add(live, block("a b", blocker={"summary": "<!channel> @everyone"}))
    text = json.loads(until(lambda: receiver.requests)[0][2])["message"]
    assert "Name the region." in text and "http://console/task?id=a+b" in text
    assert "<!channel>" not in text and "@everyone" not in text
    until(lambda: not kinds(live, "@operator"))


def test_a_notification_that_fails_is_not_acknowledged(hosted, receiver):
    receiver.replies += [500]
    live = hosted({"retries": [1_000]}, operator={"notify": [f"json://{receiver.address}/"]})
    add(live, block())
    assert until(lambda: lookups.episodes(live.store, ["@operator"], 1)[0])[0].ending == "failed"
    assert kinds(live, "@operator") == ["blocked"]


def test_the_heartbeat_calls_its_url_and_rations_itself(receiver):
    heartbeat = Heartbeat(f"http://{receiver.address}/alive")
    for _ in range(100):
        heartbeat.beat()
    assert [path for path, _, _ in until(lambda: receiver.requests)] == ["/alive"]


def test_the_worker_calls_the_heartbeat_url(own_server, receiver):
    with running(WAKELINE, "worker", env=environment(own_server.url, heartbeat_url=f"http://{receiver.address}/alive")):
        assert until(lambda: receiver.requests)[0][0] == "/alive"


def test_a_webhooks_429_means_later_and_is_no_failure(hosted, receiver):
    receiver.replies += [429]
    live = hosted(builder={"webhook": f"http://{receiver.address}/hook"})
    add(live, mail())
    assert until(lambda: lookups.episodes(live.store, ["@builder"], 1)[0])[0].ending == "later"
    assert kinds(live, "@builder") == ["message"]


def test_a_notification_succeeds_if_any_service_takes_it(hosted, receiver):
    receiver.replies += [500]
    live = hosted(operator={"notify": [f"json://{receiver.address}/first", f"json://{receiver.address}/second"]})
    add(live, block())
    assert until(lambda: lookups.episodes(live.store, ["@operator"], 1)[0])[0].ending == "succeeded"
    assert ([path for path, _, _ in receiver.requests], kinds(live, "@operator")) == (["/first", "/second"], [])


def test_a_phone_gets_a_smaller_digest_than_a_model(hosted, receiver):
    live = hosted(operator={"notify": [f"json://{receiver.address}/"]})
    Client(swarm=live).send_many([mail(to="@operator", body=f"{number} " + "word " * 500) for number in range(6)])
    until(lambda: sum(episode.pings for episode in lookups.episodes(live.store, ["@operator"], 9)[0]) == 6)
    assert max(episode.pings for episode in lookups.episodes(live.store, ["@operator"], 9)[0]) == 2
