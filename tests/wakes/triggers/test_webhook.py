import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook

from tests.processes import WAKELINE, environment, free_port, running, until
from tests.talk import add, block, kinds, mail, pings, wakeline
from wakeline.engine.heartbeat import Heartbeat
from wakeline.settings import AgentSettings
from wakeline.store import agents, leases, tokens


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


@pytest.mark.parametrize("status", [413, 500])
@pytest.mark.parametrize("agent", ["operator", "lead"])
def test_a_ping_that_is_too_large_goes_clipped_and_says_where_the_rest_is(hosted, receiver, agent, status):
    receiver.refuses = lambda body: len(body) > 100_000 and status
    live = hosted(**{agent: {"webhook": f"http://{receiver.address}/hook"}})
    add(live, block(to=f"@{agent}", body="log line\n" * 15_000 + "The end."))
    until(lambda: receiver.requests and not kinds(live, f"@{agent}"))
    taken = json.loads(receiver.requests[-1][2])
    assert taken["pings"][0]["blocker"]["requestedInput"] == "Name the region."
    assert "The end." in wakeline(live, *taken["clipped"].rpartition("wakeline ")[2].split()).out


def test_a_ping_that_is_always_refused_keeps_back_no_other(hosted, receiver):
    receiver.refuses = lambda body: b"poison" in body and 400
    live = hosted({"retries": [1_000], "flood_gap": 0}, operator={"webhook": f"http://{receiver.address}/hook"})
    add(live, block("1", body="poison"))
    until(lambda: leases.episodes(live.store, ["@operator"], 1)[0])
    add(live, block("2"), block("3"))
    until(lambda: len(leases.episodes(live.store, ["@operator"], 2)[0]) == 2)
    assert [ping["task"]["id"] for ping in pings(live, "@operator")] == ["1"]


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True)])
def test_retry_after_is_obeyed_and_the_operator_hears_of_a_long_one(hosted, receiver, status, as_date):
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    receiver.replies, receiver.headers = [status], {"Retry-After": in_an_hour if as_date else "3600"}
    live = hosted(builder={"webhook": f"http://{receiver.address}/hook"})
    add(live, mail())
    assert until(lambda: pings(live, "@operator"))[0]["extra"]["topic"] == "postponed"
    ((_, pacing, now),) = agents.states(live.store, ["@builder"])
    assert (pacing.retry_at - now) / 1_000 == pytest.approx(3_600, abs=30)


def test_any_agents_text_is_inert_but_its_code_and_its_pings_are_untouched(hosted, receiver):
    live = hosted(builder={"webhook": f"http://{receiver.address}/hook"})
    markup = ["<!channel>", "<@U123>", "<users/all>", "@everyone", "<https://a.example|b>", "[b](https://a.example)"]
    code = "<!DOCTYPE html> handlers[0](event)"
    add(live, mail(body=" ".join([*markup, code])))
    posted = json.loads(until(lambda: receiver.requests)[0][2])
    assert [each for each in markup if each in posted["text"]] == [] and code in posted["text"]
    assert posted["pings"][0]["body"] == " ".join([*markup, code])


@pytest.mark.parametrize("secret", ["whsec_" + "a" * 17, "whsec_not base64 at all!", "a" * 24])
def test_a_secret_that_cannot_sign_is_refused_with_the_settings(secret):
    with pytest.raises(ValidationError, match="base64"):
        AgentSettings(webhook_secret=secret)


def test_the_heartbeat_calls_its_url_and_rations_itself(live, receiver):
    heartbeat = Heartbeat(live.store, f"http://{receiver.address}/alive")
    for _ in range(100):
        heartbeat.beat(live.policy)
    assert [path for path, _, _ in until(lambda: receiver.requests)] == ["/alive"]


def test_the_worker_calls_the_heartbeat_url(own_server, receiver):
    with running(WAKELINE, "worker", env=environment(own_server.url, heartbeat_url=f"http://{receiver.address}/alive")):
        assert until(lambda: receiver.requests)[0][0] == "/alive"
