import json

from tests.processes import until
from tests.talk import add, block, kinds, mail
from wakeline import Client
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


def test_a_phone_gets_a_smaller_digest_than_a_model(hosted, receiver):
    live = hosted(operator={"notify": [f"json://{receiver.address}/"]})
    Client(swarm=live).send_many([mail(to="@operator", body=f"{number} " + "word " * 500) for number in range(6)])
    until(lambda: sum(episode.pings for episode in leases.episodes(live.store, ["@operator"], 9)[0]) == 6)
    assert max(episode.pings for episode in leases.episodes(live.store, ["@operator"], 9)[0]) == 2
