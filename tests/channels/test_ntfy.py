"""The whole loop against a real ntfy server."""

import json

import pytest

from tests.channels.ntfy_server import Ntfy
from tests.processes import needs, until
from tests.talk import add, block, kinds, pings, wakeline
from wakeline.rules.records import ApprovalRequest
from wakeline.store import approvals

pytestmark = needs("ntfy")

REGION = {"requestedInput": "Which region?", "options": ["Europe", "Asia"]}


class Phone:
    def __init__(self, hosts, ntfy, *options):
        self.hosts, self.ntfy = hosts, ntfy
        hosts.start()
        self.connected = json.loads(
            wakeline(hosts.live, "connect", "ntfy", "--server", ntfy.url, "--json", *options).out
        )
        self.topic = self.connected["address"].rpartition("/")[2]

    def shown(self, words):
        def matching():
            return [each for each in self.ntfy.messages(self.topic) if words in each.get("title", "") + each["message"]]

        return until(matching)[-1]

    def answers(self):
        return [ping["choice"] for ping in pings(self.hosts.live, "@builder") if ping["kind"] == "resumed"]


def labels(message):
    return [action["label"] for action in message.get("actions", ())]


@pytest.fixture
def phone(make_hosts, tmp_path):
    with Ntfy(tmp_path) as ntfy:
        yield Phone(make_hosts(), ntfy)


def test_a_tap_answers_once_and_updates_the_message(phone):
    assert len(phone.topic) > 40 and "can answer" in phone.connected["notes"][1] and phone.shown("is connected")
    add(phone.hosts.live, block(blocker=REGION))
    message = phone.shown("Which region?")
    phone.ntfy.tap(message, "Asia")
    until(phone.answers)  # ntfy may swap two taps that come together
    phone.ntfy.tap(message, "Europe")
    assert phone.shown("Nothing was changed. Answered by someone on ntfy")
    until(lambda: labels(phone.shown("Which region?")) == [])
    assert phone.answers() == ["Asia"] and len(phone.ntfy.messages(phone.topic)) == 3


def test_past_three_options_it_lists_them_and_links_to_the_console(phone):
    add(phone.hosts.live, block(blocker={"options": ["Red", "Green", "Blue", "Black"]}))
    message = phone.shown("4. Black")
    assert labels(message) == [] and "http://console/task?id=7" in message["message"]


@pytest.mark.parametrize("filler", ['"', "\\\n", "𝄞"])
def test_a_long_question_fits_with_its_buttons(phone, filler):
    texts = dict.fromkeys(("summary", "requestedInput", "retry"), "x" + filler * 1_500)
    add(phone.hosts.live, block(blocker=REGION | texts | {"summary": "y" + filler * 1_500}, body=filler * 9_000))
    phone.ntfy.tap(phone.shown("To read it all: wakeline task 7"), "Asia")
    assert phone.shown("Answered by") and phone.answers() == ["Asia"]


def test_a_tap_made_while_wakeline_is_down_is_applied_once_through_two_restarts(phone):
    add(phone.hosts.live, block(blocker=REGION))
    message = phone.shown("Which region?")
    until(lambda: kinds(phone.hosts.live, "@operator") == [])
    phone.hosts.stop_first()
    phone.ntfy.tap(message, "Asia")
    phone.hosts.start()
    phone.shown("Answered by")
    phone.hosts.stop_first()
    phone.hosts.start()
    add(phone.hosts.live, block("8", blocker=REGION))
    phone.ntfy.tap(phone.shown("task '8'"), "Europe")
    until(lambda: phone.answers() == ["Asia", "Europe"])
    assert not any("Nothing was changed" in each["message"] for each in phone.ntfy.messages(phone.topic))


def test_a_server_that_is_down_is_shown_and_gets_the_question_when_it_is_back(phone):
    phone.ntfy.stop()
    add(phone.hosts.live, block(blocker=REGION))
    until(lambda: "cannot be reached" in (phone.hosts.problem() or ""))
    phone.ntfy.start()
    phone.ntfy.tap(phone.shown("Which region?"), "Asia")
    until(lambda: phone.answers() == ["Asia"] and phone.hosts.problem() is None)


@pytest.mark.parametrize(("private", "has_token"), [(True, True), (False, True), (False, False)])
def test_an_approval_is_shown_and_allowed_only_on_a_topic_that_needs_a_token(make_hosts, tmp_path, private, has_token):
    with Ntfy(tmp_path, private=private) as ntfy:
        phone = Phone(make_hosts(), ntfy, *(["--token", ntfy.token or "tk_ignored"] if has_token else []))
        approvals.ask(phone.hosts.live.store, "@builder", ApprovalRequest("ap-1", "git push", "/work", "print", []))
        message = phone.shown("asks for your approval")
        assert ("git push" in json.dumps(message), "Allow" in labels(message)) == (private, private)
        ntfy.tap(message, labels(message)[0])
        assert phone.shown("Allowed by" if private else "Denied by")


def test_a_server_that_wants_a_token_says_so(live, tmp_path):
    with Ntfy(tmp_path, private=True) as ntfy:
        done = wakeline(live, "connect", "ntfy", "--server", ntfy.url)
    assert done.returncode == 2 and "--token" in done.err
