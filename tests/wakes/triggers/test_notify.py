import json
import re

import pytest

from tests.processes import free_port, until
from tests.talk import add, block, kinds, mail, wakeline
from wakeline.store import leases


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
    assert until(lambda: leases.episodes(live.store, ["@operator"], 1)[0])[0].ending == "failed"
    assert kinds(live, "@operator") == ["blocked"]


def test_a_notification_succeeds_if_any_service_takes_it(hosted, receiver):
    receiver.replies += [500]
    live = hosted(operator={"notify": [f"json://{receiver.address}/first", f"json://{receiver.address}/second"]})
    add(live, block())
    assert until(lambda: leases.episodes(live.store, ["@operator"], 1)[0])[0].ending == "succeeded"
    assert ([path for path, _, _ in receiver.requests], kinds(live, "@operator")) == (["/first", "/second"], [])


def pushes(live, receiver):
    until(lambda: receiver.requests and not kinds(live, "@operator"))
    return [json.loads(body) for _, _, body in receiver.requests]


def ntfy(receiver, options=""):
    return {"notify": [f"ntfy://{receiver.address}/s3cret-topic?mode=private{options}"]}


@pytest.mark.parametrize("options", ["", "&overflow=truncate"])
def test_a_huge_mail_is_one_push_that_says_where_the_rest_is(hosted, receiver, options):
    live = hosted(operator=ntfy(receiver, options))
    add(live, mail(to="@operator", body="wörd " * 75_000 + "The end."))
    (push,) = pushes(live, receiver)
    assert len(push["message"].encode()) < 4_096
    command = push["message"].rpartition("wakeline ")[2]
    shown = wakeline(live, *command.split()).out
    assert shown.count("wörd") == 75_000 and "The end." in shown


def test_a_url_that_asks_for_parts_gets_a_few(hosted, receiver):
    live = hosted(operator=ntfy(receiver, "&overflow=split"))
    add(live, mail(to="@operator", body="word " * 90_000))
    assert 1 < len(pushes(live, receiver)) <= 5


def test_a_service_that_takes_less_than_apprise_believes_gets_a_shorter_push(hosted, receiver):
    receiver.refuses = lambda body: len(body) > 1_000 and 413
    live = hosted({"retries": [1_000]}, operator=ntfy(receiver))
    add(live, mail(to="@operator", body="word " * 600))
    assert "wakeline logs --episode" in pushes(live, receiver)[-1]["message"]


@pytest.mark.parametrize("status", [400, 401, 429])
def test_a_failure_gives_the_cause_without_the_secret(hosted, receiver, status):
    receiver.refuses = lambda body: status
    live = hosted({"retries": [1_000]}, operator=ntfy(receiver, "&token=tk_abcdefgh&to=hush1%20hush2"))
    add(live, block())
    error = until(lambda: leases.episodes(live.store, ["@operator"], 1)[0])[0].error
    assert str(status) in error and not re.search("s3cret|tk_|hush", error)


def test_a_service_that_is_down_is_named_as_such(hosted):
    live = hosted({"retries": [1_000]}, operator={"notify": [f"json://127.0.0.1:{free_port()}/s3cret"]})
    add(live, block())
    error = until(lambda: leases.episodes(live.store, ["@operator"], 1)[0])[0].error
    assert "Connection error" in error and "s3cret" not in error
